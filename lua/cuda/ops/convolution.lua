-- Convolution and correlation: tap by tap, or for many taps by Fourier transforms where those are
-- as accurate.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

-- About where transforms cost less, on both back ends.
local MOST_TAPS = 512
-- How far below the largest a result's terms may be, for a transform's error to be small beside
-- them.
local MOST_SPREAD = 64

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
local function part_of(full, offsets, shape)
  for d, offset in ipairs(offsets) do
    full = shapes.slice(full, d, offset + 1, offset + shape[d])
  end
  return full
end

---@return any
local function by_transforms(a, kernel, offsets, shape)
  local options, is_real = { s = {} }, dtypes.kind(a) ~= "complex"
  for d, length in ipairs(a.shape) do
    options.s[d] = smooth_length(length + kernel.shape[d] - 1)
  end
  local forth, back = cuda.fft[is_real and "rfftn" or "fftn"],
    cuda.fft[is_real and "irfftn" or "ifftn"]
  return part_of(back(forth(a, options) * forth(kernel, options), options), offsets, shape)
end

---@param wanted any a mask of the results to find, if not all; the others are 0
---@return any
local function directly(a, kernel, offsets, shape, wanted)
  local starts = {}
  for d, taps in ipairs(kernel.shape) do
    starts[d] = offsets[d] - (taps - 1)
  end
  local function of(values, taps)
    return core.correlate(values, taps:flip(), shape, starts, wanted)
  end
  if dtypes.kind(a) ~= "complex" then
    return of(a, kernel)
  end
  local re, im, tap_re, tap_im = a:real():copy(), a:imag():copy(), kernel:real(), kernel:imag()
  return cuda.complex(of(re, tap_re) - of(im, tap_im), of(re, tap_im) + of(im, tap_re))
end

-- Which results of the full convolution cover a value other than 0.
---@return any
local function reached(a, kernel)
  local counts = a:ne(0)
  for d, taps in ipairs(kernel.shape) do
    local widths = {}
    for axis = 1, a.ndim do
      widths[axis] = axis == d and { taps, taps - 1 } or 0
    end
    local running = counts:border(widths):cumsum(d)
    counts = shapes.slice(running, d, taps + 1):gt(shapes.slice(running, d, 1, -taps - 1))
  end
  return counts
end

-- A transform spreads its error evenly, in proportion to the largest sum of magnitudes. So results
-- whose own terms are far smaller, or that something infinite has reached, are found tap by tap.
---@return any
local function by_transforms_where_accurate(a, kernel, offsets, shape)
  local origin, whole = {}, {}
  for d, length in ipairs(a.shape) do
    origin[d], whole[d] = 0, length + kernel.shape[d] - 1
  end
  local sizes, weights, limits = a:abs(), kernel:abs(), cuda.finfo(a)
  local terms = by_transforms(sizes, weights, origin, whole)
  local most, heaviest = terms:max {}, weights:max {}
  local underflows =
    most:minimum(heaviest):minimum(sizes:max {}):lt(limits.smallest_normal / limits.eps)
  local least = cuda.where(underflows, math.huge, most / MOST_SPREAD)
  local result = by_transforms(a, kernel, offsets, shape)
  local is_doubtful = ~(part_of(terms, offsets, shape):gt(least) & result:isfinite())
  local wanted = is_doubtful & (part_of(reached(a, kernel), offsets, shape) | ~heaviest:isfinite())
  return cuda.where(is_doubtful, directly(a, kernel, offsets, shape, wanted), result)
end

---@return integer[] offsets, integer[] shape
local function kept_part(a, kernel, mode)
  local offsets, shape, wider, narrower = {}, {}, false, false
  for d, length in ipairs(a.shape) do
    local taps = kernel.shape[d]
    offsets[d], shape[d] = MODES[mode](length, taps)
    wider, narrower = wider or taps > length, narrower or taps < length
  end
  check.that(mode ~= "valid" or not (wider and narrower), 2,
    "in mode 'valid', one of the shapes %s and %s has to cover the other",
    a.shape, kernel.shape)
  return offsets, shape
end

---@return any
local function convolve(a, kernel, mode, method)
  check.that(1 <= a.ndim and a.ndim <= 3, 1, "1 to 3 dimensions expected, got %d", a.ndim)
  check.that(kernel.ndim == a.ndim, 2, "%d dimensions expected, got %d", a.ndim, kernel.ndim)
  check.that(a.size > 0 and kernel.size > 0, a.size > 0 and 2 or 1, "the array is empty")
  check.same_device(2, a, kernel)
  local offsets, shape = kept_part(a, kernel, mode or "full")
  local dtype = dtypes.common(a, kernel)
  local is_whole = dtypes.fractional(dtype) ~= dtype
  local wide = is_whole and "int64" or dtypes.is_half(dtype) and "float32" or dtype
  if kernel.size > a.size then
    a, kernel = kernel, a
  end
  a, kernel = dtypes.cast(a, wide), dtypes.cast(kernel, wide)
  if method == "fft" then
    check.that(not is_whole, 4, "transforms would round integers; convert with astype")
    return by_transforms(a, kernel, offsets, shape):astype(dtype)
  end
  local is_direct = method == "direct" or is_whole or kernel.size <= MOST_TAPS
  local find = is_direct and directly or by_transforms_where_accurate
  return dtypes.cast(find(a, kernel, offsets, shape), dtype)
end

local PARAMETERS =
  "(a: dense, kernel: dense, {mode: 'full'|'same'|'valid', method: 'direct'|'fft'})"

define.composed("convolve" .. PARAMETERS, convolve)

define.composed("correlate" .. PARAMETERS, function(a, kernel, mode, method)
  return cuda.convolve(a, dtypes.conjugate(kernel):flip(), { mode = mode, method = method })
end)

return { kept_part = kept_part, MOST_TAPS = MOST_TAPS }
