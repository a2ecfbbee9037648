-- What a small operation costs the host, by callgrind on the CPU back end. Counts repeat where
-- times do not. The difference between two lengths of a loop leaves out the start, and keeps the
-- share of planning, running and collecting.
local measure = require "bench.harness.measure"
local work = require "bench.workloads.work"

local FEW, MANY = 5000, 15000
local CALLS = {
  { "x + y, chained", 3000, "x = x + y" },
  { "x + y, dropped", 3000, "local _ = x + y" },
  { "slice", 2000, "local _ = x:slice(2, 5)" },
  { "reshape", 2000, "local _ = x:reshape(shape)" },
  { "matrix_transpose", 2000, "local _ = m:matrix_transpose()" },
  { "sum with options", 4500, "local _ = m:sum(options)" },
  { "softmax", 15000, "local _ = m:softmax()" },
  { "var", 15000, "local _ = m:var(options)" },
}
local LOOP = [[
  local cuda = require "cuda"
  local x, y, m = cuda.ones(8, "float32"), cuda.ones(8, "float32"), cuda.ones({ 4, 4 }, "float32")
  local shape, options = { 2, 4 }, { axis = 2, keep = true }
  for _ = 1, %d do %s end
  cuda.synchronize()]]

local function count(calls, statement)
  local output, ok = measure.run {
    "env", "LUA_CUDA_DEVICE=cpu", "valgrind", "--tool=callgrind",
    "--callgrind-out-file=" .. work.directory .. "/callgrind.out",
    os.getenv "LUA" or "lua5.4", "-e", LOOP:format(calls, statement),
  }
  return assert(ok and tonumber(output:match "Collected : (%d+)"), output)
end

---@param results bench.Results
return function(results)
  for _, call in ipairs(CALLS) do
    local name, limit, statement = table.unpack(call)
    local each = (count(MANY, statement) - count(FEW, statement)) / (MANY - FEW)
    results:under("instructions: " .. name, limit, each, "count")
  end
end
