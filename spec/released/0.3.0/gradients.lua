local cuda = require "cuda"
local pin, _, _, roughly = ...

local x = cuda.array { 1.0, -2, 3 }
local function cubes(a) return (a * a * a):sum() end
pin("grad", cuda.grad(cubes)(x))
pin("further arguments and results", cuda.grad(function(a, k) return (a * k):sum {}, k end)(x, 2))
pin("of a number", cuda.grad(function(s) return s * s end)(3.0))
pin("nested", cuda.grad(function(a) return cuda.grad(cubes)(a):sum() end)(x))

local params = { layers = { { w = x } }, tied = x, scale = 0.5, unused = cuda.ones(2, "float32"),
  ids = cuda.array { 1 }, name = "skipped" }
local g = cuda.grad(function(p) return (p.layers[1].w * p.tied):sum() * p.scale end)(params)
pin("of a table", g, rawequal(g.tied, g.layers[1].w))
pin("of rows", (cuda.grad(function(j) return j:mean(2):slice(2):sum() end)(
  cuda.jagged({ { 1, 2, 3 }, { 4, 5 }, { 6 } }, "float32"))))
pin("of complex numbers",
  cuda.grad(function(z) return (z * z:conj()):real():sum() end)(cuda.complex(x, 1)))

pin("tracked numbers", cuda.grad(function(a)
  local total = a:sum()
  return total > 1 and total * a[3] or total, cuda.type(total), total.shape
end)(x))
local one, two = cuda.array(1), cuda.array(2.0)
pin("shape {} compares", one < two, one <= 1, two > 2, 3 >= two)
pin("writes", cuda.grad(function(a)
  local b = a * 1
  b[1] = 0
  b:slice(2):mul(a:slice(2), b:slice(2))
  return b:sum()
end)(x))

local tied = cuda.array { 0.0, 2, 2 }
pin("kinks", cuda.grad(function(a) return a:abs():sum() end)(tied), (cuda.grad(cuda.max)(tied)))
roughly("the branch not taken",
  (cuda.grad(function(a) return cuda.where(a:gt(0), a:log(), 0):sum() end)(tied)))
roughly("solve", (cuda.grad(function(m) return cuda.linalg.solve(m, x:slice(2)):sum() end)(
  cuda.array { { 2.0, 1 }, { 1, 3 } })))

pin("detach", cuda.grad(function(a) return (a * a:detach()):sum() end)(x))
pin("detach outside grad", cuda.detach(x), cuda.detach(2), cuda.jagged({ { 1.0 }, {} }):detach())

local pull, squares, extra = cuda.vjp(function(a, k) return a * a, k end, x, "extra")
roughly("vjp", squares, extra, pull(cuda.array { 1.0, 0, 0 }), pull(cuda.array { 0.0, 1, 10 }))

local rounded = cuda.custom_grad(function(a, step) return (a / step):round() * step end,
  function(cotangent, result, a) return cotangent * (result - a), nil end)
roughly("custom_grad", rounded(x, 4), cuda.grad(function(a) return rounded(a, 4):sum() end)(x))
