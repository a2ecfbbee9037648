-- Layer, RMS and batch normalization, which differ in their axes and in whether they centre.
local arguments = require "cuda.nn.arguments"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"
local tape = require "cuda.autograd.tape"

local nn = core.public.nn
local cast, widen = dtypes.cast, dtypes.widen

-- The mean is false unless it centres.
---@return any mean, any scale, any variance
local function measure(x, along, eps, is_centred)
  local mean = is_centred and x:mean(along)
  local deviation = mean and x - mean or x
  local variance = (deviation * deviation):mean(along)
  return mean, 1 / (variance + eps):sqrt(), variance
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

local SETTINGS = "axes: integers, eps: number, is_centred: boolean)"

---Gives the result, and then what `measure` does.
local normalize = define.private("normalize(x: dense, weight?: dense, bias?: dense, " .. SETTINGS,
  function(x, weight, bias, axes, ...)
    local mean, scale, variance = measure(dtypes.as_float(x), { axis = axes, keep = true }, ...)
    return finish(standardize(x, mean, scale), weight, bias, x.dtype), mean, scale, variance
  end)

-- The weight's sum goes the other way, in a pass of its own, and so shares no value that would be
-- stored.
local pull_normalized = define.private(
  "pull_normalized(g: dense, x: dense, weight?: dense, mean?: dense, scale: dense, axes: integers)",
  function(g, x, weight, mean, scale, axes)
    local standard, along = standardize(x, mean, scale), { axis = axes, keep = true }
    local weighted = weight and widen(g) * weight or widen(g)
    local rest = mean and weighted - weighted:mean(along) or weighted
    return cast((rest - standard * (weighted * standard):mean(along)) * scale, g.dtype),
      weight and g * standardize(x, mean, scale) or false
  end)

-- The saved statistics are constants, so for a higher derivative they are computed again.
local function pull(gs, x, weight, mean, scale, axes, eps)
  if tape.tracks(x) then
    mean, scale = measure(widen(x), { axis = axes, keep = true }, eps, mean and true)
  end
  local to_x, to_weight = pull_normalized(gs[1], x, weight or nil, mean or nil, scale, axes)
  return { to_x, to_weight, gs[1] }
end

define.rule(normalize, function(x, weight, bias, axes, eps, is_centred)
  local y, mean, scale, variance = core.untracked(normalize, x, weight, bias, axes, eps, is_centred)
  tape.link_all({ y }, { x, weight or false, bias or false }, pull, x, weight or false, mean, scale,
    axes, eps)
  return y, mean, scale, variance
end)

---@return any
local function normalize_vectors(x, weight, bias, eps, is_centred)
  local shape = x.shape
  check.that(shape[1], 1, "vectors expected, got shape {}")
  arguments.check_vector(2, weight, x, shape[#shape], "along the last axis")
  arguments.check_vector(3, bias, x, shape[#shape], "along the last axis")
  return (normalize(x, weight, bias, #shape, eps, is_centred))
end

local LAYER_NORM =
  "nn.layer_norm(x: real array, weight?: real vector, bias?: real vector, {eps: number})"

define.composed(LAYER_NORM, function(x, weight, bias, eps)
  return normalize_vectors(x, weight, bias, arguments.not_negative(4, eps, 1e-5), true)
end)

define.jagged(nn.layer_norm, function(j, weight, bias, eps)
  local y = nn.layer_norm(arguments.values_of_vectors(j), weight, bias, { eps = eps })
  return core.with_rows(y, j)
end)

local RMS_NORM = "nn.rms_norm(x: real array, weight?: real vector, {eps: number})"

define.composed(RMS_NORM, function(x, weight, eps)
  local native = dtypes.facts[dtypes.fractional(x.dtype)].native
  eps = arguments.not_negative(3, eps, 2.0 ^ (1 - dtypes.facts[native].digits))
  return normalize_vectors(x, weight, nil, eps, false)
end)

define.jagged(nn.rms_norm, function(j, weight, eps)
  return core.with_rows(nn.rms_norm(arguments.values_of_vectors(j), weight, { eps = eps }), j)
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
  check.that(x.ndim >= 2, 1, "{batch, channels, ...} expected, got shape %s", x.shape)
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
  local y, own_mean, _, variance = normalize(x, by_channel[4], by_channel[5], axes, eps, true)
  if mean and count > 0 then
    move_towards(mean, own_mean, momentum)
    move_towards(var, variance * (count / (count - 1)), momentum)
  end
  return y
end)
