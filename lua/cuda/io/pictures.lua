-- PNG and JPEG: what lies between their pixels and an array.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local orientation_of = require "cuda.io.exif"
local shapes = require "cuda.internal.shapes"
local source = require "cuda.io.source"

local cuda = core.public

local pictures = {}

local MOST_PIXELS = 1 << 28

-- The axes to flip for each of EXIF's orientations. From 5 on, the axes are exchanged first.
local FLIPS = { [2] = 2, [3] = { 1, 2 }, [4] = 1, [6] = 2, [7] = { 1, 2 }, [8] = 1 }

-- Black, purple, red, orange, pale yellow: each is brighter than the last.
local HEAT = { { 0, 0, 0 }, { 84, 20, 112 }, { 190, 55, 80 }, { 248, 145, 20 }, { 255, 255, 190 } }
local FOR_NAN = 128

---@param file file*
---@param options { format: string }
---@return any
function pictures.read(file, options)
  local pixels, has_inks = source.checked("", core.read_picture(file, options.format))
  if has_inks then
    local inks = pixels:astype "int32"
    pixels =
      ((shapes.slice(inks, 3, 1, 3) * shapes.slice(inks, 3, 4, 4) + 127) // 255):astype "uint8"
  end
  local orientation = orientation_of(file, options.format)
  if orientation > 1 then
    pixels = orientation > 4 and pixels:transpose { 2, 1, 3 } or pixels
    pixels = (FLIPS[orientation] and pixels:flip(FLIPS[orientation]) or pixels):copy()
  end
  return pixels.shape[3] == 1 and pixels:squeeze(3) or pixels
end

---@param file file*
---@param options { format: string }
---@return table[], table
function pictures.list(file, options)
  local pixels = pictures.read(file, options)
  return { { dtype = pixels.dtype, shape = pixels.shape } }, {}
end

-- From 0 to 1. Halving keeps the widest range from overflowing.
---@return any
local function shares(a, low, high)
  check.that(math.abs(low) < math.huge and math.abs(high) < math.huge and low ~= high, 10,
    "low and high must be finite, and differ")
  return ((a:astype "float64" / 2 - low / 2) / (high / 2 - low / 2)):clamp(0, 1)
end

---@return any
local function heat_map(a, low, high)
  check.that(a.ndim == 2, 12, "it takes a matrix, got shape %s", a.shape)
  a = dtypes.as_float(a)
  local least = low or cuda.where(a:isfinite(), a, math.huge):min()
  local most = high or cuda.where(a:isfinite(), a, -math.huge):max()
  if not (low and high) and least >= most then -- there is one value, or none
    local only = low or high or least < math.huge and least or 0
    local reach = math.max(math.abs(only), 1)
    least, most = low or only - reach, high or only + reach
  end
  local stops = cuda.array(HEAT, "float32")
  local place = shares(a, least, most):astype "float32" * (#HEAT - 1)
  local below = place:astype("int32"):minimum(#HEAT - 2)
  local from, weight = stops:take(below + 1), (place - below):expand_dims(3)
  local colours = from + (stops:take(below + 2) - from) * weight + 0.5
  return cuda.where(a:isnan():expand_dims(3), FOR_NAN, colours):astype "uint8"
end

---@return any
local function levels(a, options)
  local low, high, is_png = options.low, options.high, options.format == "png"
  if options.heat then
    return heat_map(a, low, high)
  elseif not (low or high) and (a.dtype == "uint8" or a.dtype == "uint16" and is_png) then
    return a
  end
  check.that(low or high or dtypes.kind(a) ~= "integer", 2,
    "for %s, give the values of black and white as low and high", a.dtype)
  a = dtypes.as_float(a)
  local least, most = a:min(), a:max()
  check.that(least == least, 2, "NaN has no brightness; { heat = true } draws it grey")
  check.that((low or least >= 0) and (high or most <= 1), 2,
    "values from 0 to 1 expected, got %g to %g; give the values of black and white as low and high",
    least, most)
  return (shares(a, low or 0, high or 1) * 255 + 0.5):astype "uint8"
end

---Checks the value, and gives what writes it.
---@param options table
---@return fun(file: file*)
function pictures.prepare(a, options)
  check.value(2, a, "dense")
  check.untracked(2, a)
  check.that(dtypes.kind(a) ~= "complex", 2, "real numbers expected, got %s", a.dtype)
  local shape, quality = a.shape, options.quality or 90
  local height, width, channels = shape[1], shape[2], shape[3] or 1
  check.that(width and #shape <= 3 and channels <= 4 and a.size > 0, 2, "{height, width} or "
    .. "{height, width, channels} with 1 to 4 channels expected, got shape %s", shape)
  check.that(options.format == "png" or channels % 2 == 1, 2, "JPEG has no alpha; use PNG")
  check.that(quality >= 1 and quality <= 100, 13, "it must be from 1 to 100")
  source.require(height * width <= MOST_PIXELS, "it has more than %d pixels", MOST_PIXELS)
  local pixels = levels(a, options):reshape { height, width, -1 }
  return function(file)
    source.checked("", core.write_picture(file, options.format, pixels, quality))
  end
end

return pictures
