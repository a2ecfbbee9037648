-- Layer, RMS and batch normalization, which differ in their axes and in whether they centre.
local arguments = require "cuda.nn.arguments"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"
local tape = require "cuda.autograd.tape"

local cast, widen = dtypes.cast, dtypes.widen

---@class (private) cuda.Normalization
---@field along { axis: integer[], keep: true }
---@field eps number
---@field is_centred boolean

---@class (private) cuda.Statistics
---@field mean any unless it does not centre
---@field variance any
---@field scale any

---@param how cuda.Normalization
---@return cuda.Statistics
local function measure(x, how)
  local mean = how.is_centred and x:mean(how.along)
  local deviation = mean and x - mean or x
  local variance = (deviation * deviation):mean(how.along)
  return { mean = mean, variance = variance, scale = 1 / (variance + how.eps):sqrt() }
end

---@return any
local function standardize(x, mean, scale)
  x = dtypes.as_float(x)
  return (mean and x - mean or x) * scale
end

---@return any
local function finish(standard, weight, bias, dtype)
  standard = weight and standard * weight or standard
  return cast(bias and standard + bias or standard, dtypes.fractional(dtype))
end

---@param how cuda.Normalization
---@return any, cuda.Statistics
local function compute(x, weight, bias, how)
  local s = measure(dtypes.as_float(x), how)
  return finish(standardize(x, s.mean, s.scale), weight, bias, x.dtype), s
end

-- The saved statistics are constants, so for a higher derivative they are computed again. The
-- weight's sum goes the other way, in a pass of its own, and so shares no value that would be stored.
---@param how cuda.Normalization
local function pull(gs, how, x, weight, mean, scale)
  if tape.tracks(x) then
    local s = measure(widen(x), how)
    mean, scale = s.mean, s.scale
  end
  local g, standard = gs[1], standardize(x, mean, scale)
  local weighted = weight and widen(g) * weight or widen(g)
  local rest = mean and weighted - weighted:mean(how.along) or weighted
  return {
    (rest - standard * (weighted * standard):mean(how.along)) * scale,
    weight and g * standardize(x, mean, scale), g,
  }
end

---@param how cuda.Normalization
---@return any, cuda.Statistics
local function normalize(x, weight, bias, how)
  local y, s = core.untracked(compute, x, weight, bias, how)
  tape.link_all({ y }, { x, weight or false, bias or false }, pull, how, x, weight or false, s.mean,
    s.scale)
  return y, s
end

---@return any
local function normalize_vectors(x, weight, bias, eps, is_centred)
  local vectors, shaped = arguments.vectors(1, x)
  arguments.check_vector(2, weight, x, vectors.shape[2], "along the last axis")
  arguments.check_vector(3, bias, x, vectors.shape[2], "along the last axis")
  local how = { along = { axis = { 2 }, keep = true }, eps = eps, is_centred = is_centred }
  return shaped((normalize(vectors, weight, bias, how)))
end

local LAYER_NORM =
  "nn.layer_norm(x: real array, weight?: real vector, bias?: real vector, {eps: number})"

define.composed(LAYER_NORM, function(x, weight, bias, eps)
  return normalize_vectors(x, weight, bias, arguments.not_negative(4, eps, 1e-5), true)
end)

local RMS_NORM = "nn.rms_norm(x: real array, weight?: real vector, {eps: number})"

define.composed(RMS_NORM, function(x, weight, eps)
  local native = dtypes.facts[dtypes.fractional(x.dtype)].native
  eps = arguments.not_negative(3, eps, 2.0 ^ (1 - dtypes.facts[native].digits))
  return normalize_vectors(x, weight, nil, eps, false)
end)

---@param slot integer
local function check_running(slot, running)
  check.that(not tape.tracks(running), slot,
    "training writes to it, so it cannot be tracked; keep it out of grad's first argument")
  check.that(dtypes.kind(running) == "float" and not select(2, core.layout(running)), slot,
    "training writes to it, so it must be of floats and not read-only")
end

local function move_towards(running, value, momentum)
  running:set(widen(running) * (1 - momentum) + shapes.flat(value) * momentum)
end

local BATCH_NORM = "nn.batch_norm(x: real dense, mean?: real vector, var?: real vector, "
  .. "weight?: real vector, bias?: real vector, {training: boolean, momentum: number, eps: number})"

define.composed(BATCH_NORM, function(x, mean, var, weight, bias, training, momentum, eps)
  check.that(x.ndim >= 2, 1, "{batch, channels, ...} expected, got shape %s", shapes.text(x.shape))
  check.that(mean and var or training and not (mean or var), mean and 3 or 2,
    "only training can do without the mean and the variance, and then without both")
  momentum, eps = momentum or 0.1, arguments.not_negative(8, eps, 1e-5)
  check.that(momentum >= 0 and momentum <= 1, 7, "it must be from 0 to 1")
  local channels, by_channel, axes = x.shape[2], {}, { 1 }
  for slot, vector in pairs { nil, mean, var, weight, bias } do
    arguments.check_vector(slot, vector, x, channels, "channel")
    by_channel[slot] = shapes.along(vector, 2, x.ndim)
  end
  if not training then
    local scale = 1 / (dtypes.as_float(by_channel[3]) + eps):sqrt()
    local standard = standardize(x, by_channel[2], scale)
    return finish(standard, by_channel[4], by_channel[5], x.dtype)
  end
  for d = 3, x.ndim do
    axes[#axes + 1] = d
  end
  local count = x.size // math.max(channels, 1)
  check.that(count ~= 1, 1, "training needs more than one value in each channel")
  if mean then
    check_running(2, mean)
    check_running(3, var)
  end
  local how = { along = { axis = axes, keep = true }, eps = eps, is_centred = true }
  local y, s = normalize(x, by_channel[4], by_channel[5], how)
  if mean and count > 0 then
    move_towards(mean, s.mean, momentum)
    move_towards(var, s.variance * (count / (count - 1)), momentum)
  end
  return y
end)
