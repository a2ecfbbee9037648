-- basics/rows.lua, with the rows printed by the device. Needs a GPU.
-- An `int **` does not know how long its rows are, so the kernel is given the lengths too.
local cuda = require "cuda"

local show <close> = cuda.kernel [[
__global__ void show(int **rows, const long long *lengths, int count) {
  for (int i = 0; i < count; i++) {
    printf("row %d:", i);
    for (int k = 0; k < lengths[i]; k++) printf(" %d", rows[i][k]);
    printf("\n");
  }
}
]]

-- One thread does all the printing, which keeps it in order.
local one_thread = { grid = 1, block = 1 }

local matrix = cuda.range(0, 19, 1, "int32"):reshape { 5, 4 }
show:launch(one_thread, matrix, cuda.full(#matrix, 4), #matrix)

local uneven = cuda.jagged({ { 0, 1, 2 }, { 3 }, {}, { 4, 5, 6, 7, 8 } }, "int32")
show:launch(one_thread, uneven, uneven:lengths(), #uneven)

-- What a kernel prints appears when the host waits for it.
cuda.synchronize()
