-- nn.linear.
local arguments = require "cuda.nn.arguments"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"
local tape = require "cuda.autograd.tape"

local nn = core.public.nn
local cast, vectors_of = dtypes.cast, arguments.vectors

-- Halves are rounded once, with the bias in them.
define.fallback("affine", function(a, b, bias)
  return cast(a:matmul(b, { dtype = dtypes.facts[a.dtype].native }) + bias, a.dtype)
end)

local LINEAR = "nn.linear(x: real array, weight: real matrix, bias?: real vector)"

define.composed(LINEAR, function(x, weight, bias)
  local dtype, vectors = arguments.common_float(x, weight, bias), vectors_of(x)
  local width = vectors.shape[2]
  check.same_device(2, x, weight)
  check.that(weight.ndim == 2 and weight.shape[2] == width, 2, "shape {out, %d} expected, got %s",
    width, weight.shape)
  arguments.check_vector(3, bias, x, #weight, "row of the weight")
  vectors, weight = cast(vectors, dtype), cast(weight, dtype):transpose()
  local y = bias and core.affine(vectors, weight, cast(bias, dtype)) or vectors:matmul(weight)
  return x.ndim == 2 and y or y:reshape(shapes.replace(x.shape, x.ndim, weight.shape[2]))
end)

define.jagged(nn.linear, function(j, weight, bias)
  return core.with_rows(nn.linear(arguments.values_of_vectors(j), weight, bias), j)
end)

local pull_x = define.private("pull_linear_x(g: dense, weight: dense)", function(g, weight)
  return vectors_of(g):matmul(weight):reshape(shapes.replace(g.shape, g.ndim, weight.shape[2]))
end)

local pull_weight = define.private("pull_linear_weight(g: dense, x: dense)", function(g, x)
  return vectors_of(g):transpose():matmul(vectors_of(x))
end)

local pull_bias = define.private("pull_linear_bias(g: dense)", function(g)
  return vectors_of(g):sum(1)
end)

define.rule(nn.linear, function(x, weight, bias)
  local y = core.untracked(nn.linear, x, weight, bias)
  tape.link(y, x, pull_x, weight)
  tape.link(y, weight, pull_weight, x)
  tape.link(y, bias, pull_bias)
  return y
end)
