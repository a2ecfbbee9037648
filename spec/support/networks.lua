-- What the specs of cuda.nn share.
local cuda = require "cuda"

local networks = {}

-- Multiples of 1/64 from -1 to 1, which halves hold exactly.
function networks.numbers(shape, seed, dtype)
  local i = cuda.range(1, cuda.alloc(shape, "bool").size)
  local whole = (i * i * 31 + i * (17 + 2 * seed) + seed * 59) % 509 % 129
  return ((whole - 64) / 64):astype(dtype or "float64"):reshape(shape)
end

networks.TOLERANCES = { float64 = 1e-11, float32 = 2e-5, float16 = 4e-3, bfloat16 = 3e-2 }

-- As a share of the largest value that is expected.
function networks.assert_close(expected, got, tolerance, label)
  expected, got = (expected.values or expected):to "cpu", (got.values or got):to "cpu"
  assert(table.concat(expected.shape, "x") == table.concat(got.shape, "x"), "the shapes differ")
  if got.size > 0 then
    local wrong = (got:astype "float64" - expected):abs():max() / (expected:abs():max() + 1e-30)
    assert(wrong <= (tolerance or networks.TOLERANCES[got.dtype]),
      ("%s is wrong by %s in %s"):format(label or "it", wrong, got.dtype))
  end
end

-- The function's result, and then the gradient of each of its arguments.
function networks.differentiate(fn, ...)
  local pull, y = cuda.vjp(function(arrays) return fn(table.unpack(arrays)) end, { ... })
  local g = networks.numbers((y.values or y).shape, 9, y.dtype):to(y.device)
  return { y, table.unpack(pull(y.values and cuda.from_offsets(g, y.offsets) or g)) }
end

-- Whether this device has kernels for convolution and attention, as cuDNN's or in their place.
networks.has_library = cuda.device():find "^delayed"
  or cuda.device():find "^cuda" and cuda.info():find "cuDNN: found"

return networks
