local cuda = require "cuda"
local pin, _, _, roughly = ...

local v, m = cuda.array { 3, 1, 2 }, cuda.array { { 4, 0, 6 }, { 1, 5, 3 } }
local out = cuda.zeros({ 2, 1 }, "int64")
pin("take", m:take({ 3, 1 }, { axis = 2 }), m:take({ 2 }, { axis = -1, out = out }) == out, out)
pin("take_along_axis", m:take_along_axis(m:argsort()), cuda.take_along_axis(m, m:argsort(1), 1))
pin("filter", v:filter(v:gt(1)), cuda.filter(m, cuda.array { false, true }), v:filter(v:gt(9)))
for _, mode in ipairs { "add", "min", "max" } do
  pin("put " .. mode, v:copy():put({ 1, 1, 3 }, cuda.array { 5, 0, 4 }, mode),
    cuda.ones(2, "float16"):put({ 2, 2 }, 0.5, mode))
end
pin("nonzero", m:gt(3):nonzero { split = true })

local cube = cuda.range(1, 12):reshape { 2, 3, 2 }
pin("matmul of integers", m:matmul(v), v:matmul(v), m:matmul(cube))
roughly("matmul of a batch", cuda.matmul(cube:astype "float32", m:astype "float32"))
pin("vecdot", m:vecdot(v), cuda.vecdot(m, m, 1), m:vecdot(m, { axis = 2 }))
roughly("vecdot conjugates", cuda.complex(v, 1):vecdot(cuda.complex(1, v)))
pin("tensordot", cube:tensordot(m:transpose()), cuda.tensordot(m, v, 1), v:tensordot(v, 0),
  m:tensordot(cube, { { 1, 2 }, { 3, 2 } }))
for _, name in ipairs { "convolve", "correlate" } do
  local kernel = cuda.array { 1, -2 }
  pin(name, v[name](v, kernel), cuda[name](m, cuda.array { { 1, 2 }, { 0, -1 } }))
  for _, mode in ipairs { "full", "same", "valid" } do
    pin(name .. " " .. mode, cuda[name](v / 2, kernel, { mode = mode }))
  end
  roughly(name .. " complex", cuda[name](cuda.complex(v, 1), cuda.complex(1, kernel)))
  roughly(name .. " long", cuda[name](cuda.ones(603), cuda.linspace(0, 1, 601), { mode = "valid" }))
end

pin("broadcast_to", v:broadcast_to { 2, 3 }, cuda.broadcast_to(cuda.array(1), 2))
pin("broadcast_arrays", cuda.broadcast_arrays(v, out))
pin("expand_dims", v:expand_dims().shape, v:expand_dims(-1).shape, m:expand_dims({ 1, 4 }).shape)
local thin = cuda.zeros { 1, 2, 1 }
pin("squeeze", thin:squeeze().shape, cuda.squeeze(thin, 3).shape, thin:squeeze({ axis = 1 }).shape)
pin("flip", m:flip(), cuda.flip(m, 2), m:flip { axis = 1 }, cube:flip { 1, 3 })
pin("moveaxis", cube:moveaxis(1, -1), cuda.moveaxis(cube, { 1, 2 }, { 2, 1 }))
pin("matrix_transpose", cube:matrix_transpose())
pin("unstack", m:unstack(), cuda.unstack(m, 2))
pin("windows", v:windows(2), cuda.windows(m, 2, 1))
local shared = m:copy()
shared:flip()[1][1] = 10
shared:expand_dims():squeeze():matrix_transpose():moveaxis(1, 2):unstack()[1][2] = 20
pin("views share", shared)

pin("tile", v:tile(2), cuda.tile(m, { 2, 1 }), v:tile { 2, 1 })
pin("repeat_each", m:repeat_each(2), cuda.repeat_each(m, 2, 1), m:repeat_each({ 0, 2, 1 }, 2),
  v:repeat_each(v))
pin("roll", m:roll(1), cuda.roll(m, -1, 2), m:roll(1, { axis = 1 }), m:roll({ 1, 1 }, { 1, 2 }))
pin("border", v:border(1), cuda.border(m, { 0, { 2, 1 } }, { value = 9 }))
for _, mode in ipairs { "constant", "edge", "reflect", "wrap" } do
  pin("border " .. mode, v:border(4, { mode = mode }))
end
pin("tril", m:tril(), cuda.tril(m, { k = 1 }), cube:tril { k = -1 })
pin("triu", m:triu(), cuda.triu(m, { k = 1 }), cube:triu { k = -1 })

local copies = { v:tile(1), v:repeat_each(1), v:roll(0), v:border(0), cuda.stack({ v })[1] }
for _, copy in ipairs(copies) do copy[1] = 0 end
pin("copies can be written to", copies, v)
