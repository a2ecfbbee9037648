-- Convolution and correlation: tap by tap, or for many taps by Fourier transforms.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local shapes = require "cuda.ops.shapes"

local cuda = core.public

-- About where three transforms cost less, on both back ends.
local MOST_TAPS = 512

-- Each gives the part of the full result that it keeps along an axis: its offset and length.
local MODES = {
  full = function(length, taps)
    return 0, length + taps - 1
  end,
  same = function(length, taps)
    return (taps - 1) // 2, length
  end,
  valid = function(length, taps)
    return math.min(length, taps) - 1, math.abs(length - taps) + 1
  end,
}

-- The least length from `least` on with no prime factor above 5, which transforms are quick on.
---@param least integer
---@return integer
local function smooth_length(least)
  local best, fives = math.maxinteger, 1
  while fives < 2 * least do
    local odd = fives
    while odd < 2 * least do
      local length = odd
      while length < least do
        length = 2 * length
      end
      best, odd = math.min(best, length), 3 * odd
    end
    fives = 5 * fives
  end
  return best
end

---@return any
local function by_transforms(a, kernel, offsets, shape)
  local options, is_real = { s = {} }, dtypes.kind(a) ~= "complex"
  for d, length in ipairs(a.shape) do
    options.s[d] = smooth_length(length + kernel.shape[d] - 1)
  end
  local forth, back = cuda.fft[is_real and "rfftn" or "fftn"],
    cuda.fft[is_real and "irfftn" or "ifftn"]
  local result = back(forth(a, options) * forth(kernel, options), options)
  for d, offset in ipairs(offsets) do
    result = shapes.slice(result, d, offset + 1, offset + shape[d])
  end
  return result:copy()
end

---@return any
local function directly(a, kernel, offsets, shape)
  local starts = {}
  for d, taps in ipairs(kernel.shape) do
    starts[d] = offsets[d] - (taps - 1)
  end
  local function of(values, taps)
    return core.correlate(values, taps:flip(), shape, starts)
  end
  if dtypes.kind(a) ~= "complex" then
    return of(a, kernel)
  end
  local re, im, tap_re, tap_im = a:real():copy(), a:imag():copy(), kernel:real(), kernel:imag()
  return cuda.complex(of(re, tap_re) - of(im, tap_im), of(re, tap_im) + of(im, tap_re))
end

---@return integer[] offsets, integer[] shape
local function kept_part(a, kernel, mode)
  local keep = arguments.choice(3, MODES, mode, "mode 'full', 'same' or 'valid'")
  local offsets, shape, wider, narrower = {}, {}, false, false
  for d, length in ipairs(a.shape) do
    local taps = kernel.shape[d]
    offsets[d], shape[d] = keep(length, taps)
    wider, narrower = wider or taps > length, narrower or taps < length
  end
  arguments.that(mode ~= "valid" or not (wider and narrower), 2,
    "in mode 'valid', one of the shapes %s and %s has to cover the other",
    shapes.text(a.shape), shapes.text(kernel.shape))
  return offsets, shape
end

---@return any
local function convolve(a, kernel, options)
  arguments.that(1 <= a.ndim and a.ndim <= 3, 1, "1 to 3 dimensions expected, got %d", a.ndim)
  arguments.that(kernel.ndim == a.ndim, 2, "%d dimensions expected, got %d", a.ndim, kernel.ndim)
  arguments.that(a.size > 0 and kernel.size > 0, a.size > 0 and 2 or 1, "the array is empty")
  arguments.same_device(2, a, kernel)
  local mode = arguments.options(3, options, { mode = "string" }).mode or "full"
  local offsets, shape = kept_part(a, kernel, mode)
  local dtype = dtypes.common(a, kernel)
  local is_whole = dtypes.fractional(dtype) ~= dtype
  local wide = is_whole and "int64" or dtypes.is_half(dtype) and "float32" or dtype
  if kernel.size > a.size then
    a, kernel = kernel, a
  end
  local method = (is_whole or kernel.size <= MOST_TAPS) and directly or by_transforms
  return dtypes.cast(method(dtypes.cast(a, wide), dtypes.cast(kernel, wide), offsets, shape), dtype)
end

define.dense("convolve", function(a, kernel, options)
  arguments.dense(2, kernel)
  return convolve(a, kernel, options)
end)

define.dense("correlate", function(a, kernel, options)
  arguments.dense(2, kernel)
  return convolve(a, dtypes.conjugate(kernel):flip(), options)
end)
