-- cuda.fft. The back ends transform up to three last axes at once, and do not scale.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

local MOST_AXES = 3

-- Cuts each axis to its length, or extends it with zeros.
---@param lengths table<integer, integer> by axis
---@return any
local function resize(a, lengths)
  local widths, grows = {}, false
  for d, length in ipairs(a.shape) do
    local wanted = lengths[d] or length
    a = wanted < length and shapes.slice(a, d, 1, wanted) or a
    widths[d], grows = { 0, math.max(wanted - length, 0) }, grows or wanted > length
  end
  return grows and a:border(widths) or a
end

-- The first and the middle frequency of real values mirror themselves. Where they do not, NumPy
-- takes the part that does, and cuFFT gives anything.
---@param spectra any
---@param rank integer
---@param length integer
local function make_symmetric(spectra, rank, length)
  local others = table.move({ -2, -3 }, 1, rank - 1, 1, {})
  local ends = spectra:slice(1, -1, { axis = -1, step = (length + 1) // 2 })
  if rank == 1 then
    ends:imag():fill(0)
  else
    ends:set((ends + ends:flip(others):roll(1, others):conj()) * 0.5)
  end
end

---@param axes integer[]
---@param direction string
---@param length integer? of the last axis, in real values
---@param scale number
---@return any
local function transform_once(a, axes, direction, length, scale)
  local last, moves = {}, false
  for i, d in ipairs(axes) do
    last[i] = a.ndim - #axes + i
    moves = moves or d ~= last[i]
  end
  local source = moves and a:moveaxis(axes, last) or a
  length = length or source.shape[a.ndim]
  if direction == "to real" then
    source = source:copy()
    make_symmetric(source, #axes, length)
  end
  local result = core.fourier(source, direction, #axes, length)
  if scale ~= 1 then
    local parts = result:reinterpret(dtypes.facts[result.dtype].native)
    parts:mul(scale, parts)
  end
  return moves and result:moveaxis(last, axes):copy() or result
end

---@class (private) cuda.Pass
---@field axes integer[]
---@field direction string?
---@field length integer?

-- Axes of length 1 need no transform. The real one goes with the last of the others.
---@param lengths table<integer, integer>
---@param real_axis integer?
---@return cuda.Pass[] in the order for the way from real values
local function plan_passes(lengths, ndim, real_axis)
  local passes = { real_axis and { axes = { real_axis }, length = lengths[real_axis] } }
  for d = ndim, 1, -1 do
    if d ~= real_axis and (lengths[d] or 1) > 1 then
      if not passes[1] or #passes[#passes].axes == MOST_AXES then
        passes[#passes + 1] = { axes = {} }
      end
      table.insert(passes[#passes].axes, 1, d)
    end
  end
  return passes
end

---@class (private) cuda.FourierKind
---@field backward boolean? the sign of the exponent is positive
---@field real boolean? one side is real: the input, unless it goes backward
---@field hermitian boolean? the spectrum is conjugated, and the norm is the other direction's

local POWERS = { backward = 0, ortho = 0.5, forward = 1 }

---@param kind cuda.FourierKind
---@param axes integer[]
---@param given integer[] lengths, with -1 for the whole axis
---@param norm string?
---@return any
local function transform(kind, a, axes, given, norm)
  local power = POWERS[norm or "backward"]
  local shape, lengths, size = a.shape, {}, 1.0
  local halved = kind.real and axes[#axes]
  for i, d in ipairs(axes) do
    local whole = d == halved and kind.backward and 2 * (shape[d] - 1) or shape[d]
    lengths[d] = (given[i] or -1) == -1 and whole or given[i]
    check.that(lengths[d] >= 1, given[i] and 2 or 1, "cannot transform %d values along axis %d",
      lengths[d], d)
    size = size * lengths[d]
  end
  local scale = size ^ -(kind.backward ~= kind.hermitian and 1 - power or power)
  local real_axis = halved and lengths[halved] > 1 and halved or nil
  local passes = plan_passes(lengths, a.ndim, real_axis)
  if real_axis and kind.backward then
    lengths[real_axis] = lengths[real_axis] // 2 + 1
    table.insert(passes, table.remove(passes, 1))
  end

  local result = dtypes.as_float(resize(a, lengths))
  if kind.backward or not real_axis then
    result = dtypes.cast(result, core.promote(result.dtype, "complex64"))
  end
  result = kind.hermitian and kind.backward and result:conj() or result
  for i, pass in ipairs(passes) do
    local direction = pass.length and (kind.backward and "to real" or "from real")
      or kind.backward and "backward" or "forward"
    result = transform_once(result, pass.axes, direction, pass.length, i == #passes and scale or 1)
  end
  if halved and kind.backward and not real_axis then
    return result:real():copy()
  end
  return kind.hermitian and not kind.backward and result:conj() or passes[1] and result
    or result:copy()
end

---@type table<string, cuda.FourierKind>
local KINDS = {
  fft = {},
  ifft = { backward = true },
  rfft = { real = true },
  irfft = { real = true, backward = true },
  hfft = { real = true, backward = true, hermitian = true },
  ihfft = { real = true, hermitian = true },
}

local NORM = "norm: 'backward'|'ortho'|'forward'"

for name, kind in pairs(KINDS) do
  local input = kind.real and not kind.backward and "real dense" or "dense"
  local along_one = ("fft.%s(a: %s, {n: count, axis: integer, %s})"):format(name, input, NORM)
  define.composed(along_one, function(a, n, axis, norm)
    return transform(kind, a, { check.axis(3, axis or -1, a.ndim) }, { n }, norm)
  end)
  if not kind.hermitian then
    local signature =
      ("fft.%sn(a: %s, {s: integers, axes: integers, %s})"):format(name, input, NORM)
    define.composed(signature, function(a, lengths, given, norm)
      local last = {}
      for i = 1, lengths and #lengths or a.ndim do
        table.insert(last, 1, -i)
      end
      local axes = check.axes(3, given or last, a.ndim)
      check.that(not lengths or #lengths == #axes, 2, "a length for each axis expected")
      check.that(axes[1] or not kind.real, 3, "there is no axis to transform")
      return transform(kind, a, axes, lengths or {}, norm)
    end)
  end
end

for name, sign in pairs { fftshift = 1, ifftshift = -1 } do
  define.composed(("fft.%s(a: dense, axes?: integers, {axes})"):format(name), function(a, given)
    local axes = check.axes(2, given, a.ndim)
    local shifts = {}
    for i, d in ipairs(axes) do
      shifts[i] = sign * (a.shape[d] // 2)
    end
    return axes[1] and a:roll(shifts, axes) or a:copy()
  end)
end

---@param name string
---@param steps fun(n: integer): any
local function frequencies(name, steps)
  local signature = ("fft.%s(n: count, dtype?: dtype, {d: number})"):format(name)
  define.composed(signature, function(n, dtype, d)
    dtype = dtype or "float64"
    check.that(n > 0, 1, "cannot transform 0 values")
    check.that(dtypes.facts[dtype].kind == "float", 2, "float dtype expected, got %s", dtype)
    return (steps(n) / (n * 1.0 * (d or 1))):astype(dtype)
  end)
end

frequencies("fftfreq", function(n)
  return (cuda.range(0, n - 1) + n // 2) % n - n // 2
end)

frequencies("rfftfreq", function(n)
  return cuda.range(0, n // 2)
end)
