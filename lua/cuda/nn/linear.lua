-- nn.linear.
local arguments = require "cuda.nn.arguments"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cast = dtypes.cast

-- Halves are rounded once, with the bias in them.
define.fallback("affine", function(a, b, bias)
  return cast(a:matmul(b, { dtype = dtypes.facts[a.dtype].native }) + bias, a.dtype)
end)

local LINEAR = "nn.linear(x: real array, weight: real matrix, bias?: real vector)"

define.composed(LINEAR, function(x, weight, bias)
  local dtype, vectors, shaped = arguments.common_float(x, weight, bias), arguments.vectors(1, x)
  local width = vectors.shape[2]
  check.same_device(2, x, weight)
  check.that(weight.ndim == 2 and weight.shape[2] == width, 2, "shape {out, %d} expected, got %s",
    width, shapes.text(weight.shape))
  arguments.check_vector(3, bias, x, #weight, "row of the weight")
  vectors, weight = cast(vectors, dtype), cast(weight, dtype):transpose()
  return shaped(bias and core.affine(vectors, weight, cast(bias, dtype)) or vectors:matmul(weight))
end)
