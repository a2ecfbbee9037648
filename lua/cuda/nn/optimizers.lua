-- nn.adam and nn.sgd.
local arguments = require "cuda.nn.arguments"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local new_state = require "cuda.nn.optimizer_state"
local parameters = require "cuda.nn.parameters"
local parts = require "cuda.complex.parts"
local tables = require "cuda.internal.tables"

local cuda = core.public
local cast, not_negative = dtypes.cast, arguments.not_negative

---@class (private) cuda.Optimization
---@field params any
---@field list cuda.Parameter[]
---@field state table<string, any>
---@field has_changed fun(): boolean the table of parameters
---@field has_other_state fun(): boolean
---@field steps any
---@field rate any
---@field moment_count integer
---@field prepare fun(steps: any, rate: any, dtype: cuda.Dtype): any factors, in a column for each
---@field update fun(p: any, g: any, factors: any, ...): ... the next `p` and moments
---@field fuse fun(factors: any, arrays: any[], first: integer)? the same for many, in one launch

local optimizations = tables.private --[[@as table<table, cuda.Optimization>]]

local function step(self, grads, options, ...)
  if options ~= nil and type(options) ~= "table" then
    error("bad argument #2 to 'step' (table of options expected; to pass only a call's first "
      .. "result, write o:step((gradient(params))))", 2)
  end
  return core.step(self, grads, options, ...)
end

local Optimizer = { __name = "cuda.optimizer" }

function Optimizer:__index(key)
  return key == "step" and step or key == "state" and optimizations[self].state or nil
end

function Optimizer.__newindex()
  error("an optimizer's fields are read-only; give rate to step, and state to a new optimizer", 2)
end

---@param slot integer
---@return any
local function checked_rate(slot, rate, model)
  if not dtypes.is_array(rate) then
    return not_negative(slot, rate, 1e-3)
  end
  check.that(rate.ndim == 0 and dtypes.kind(rate) == "float", slot,
    "a number or floats of shape {} expected")
  check.same_device(slot, model, rate)
  check.untracked(slot, rate)
  return rate
end

-- A master copy gives way wherever it no longer rounds to its half.
---@param o cuda.Optimization
local function update_reals(o, factors, p, g, ...)
  local master, wide = select(o.moment_count + 1, ...), dtypes.widen(p)
  local start = master and cuda.where(master:astype(p.dtype):eq(p), master, wide) or wide
  local results = { o.update(start, cast(g, wide.dtype), factors, ...) }
  results[#results + 1] = master and results[1]
  parts.all:into({ p, ... }, table.unpack(results))
end

-- A complex number is two parameters.
---@param o cuda.Optimization
local function update(o, factors, ...)
  if dtypes.kind((...)) ~= "complex" then
    return update_reals(o, factors, ...)
  end
  for _, is_imaginary in ipairs { false, true } do
    local reals = {}
    for i, array in ipairs { ... } do
      reals[i] = core.part(array, is_imaginary)
    end
    update_reals(o, factors, table.unpack(reals))
  end
end

---@param layout cuda.ViewLayout
---@param own cuda.ViewLayout of the gradient
---@return boolean
local function is_plain(layout, own)
  return layout.is_contiguous and own.is_contiguous and own.dtype == layout.dtype
    and layout.part == layout.dtype and layout.size > 0
end

-- Updates the parameters from `first` on that one launch can take, and gives the next.
---@param o cuda.Optimization
---@param gs any[]
---@param given cuda.ViewLayout[]
---@param first integer
---@return integer
local function update_together(o, factors, gs, given, first)
  local list, dtype, width = o.list, o.list[first].layout.dtype, 2 + #o.list[first].state
  local arrays, count = {}, 0
  for i = first, #list do
    local each, g = list[i], gs[i]
    local layout, p, state = each.layout, each.array, each.state
    if not (g and layout.dtype == dtype and is_plain(layout, given[i])) then
      break
    elseif layout.has_rows then
      p, g = p.values, g.values
    end
    -- Adam has two or three arrays of state, and a call of table.move would show in its time.
    arrays[count + 1], arrays[count + 2] = p, g
    arrays[count + 3], arrays[count + 4], arrays[count + 5] = state[1], state[2], state[3]
    count = count + width
  end
  if count > 0 then
    o.fuse(factors, arrays, first - 1)
  end
  return first + count // width
end

---@param o cuda.Optimization
---@param gs any[]
---@param given cuda.ViewLayout[] their layouts
local function update_all(o, gs, given, rate)
  local fuses, in_dtype, i = o.fuse and core.runs_networks(o.steps), {}, 1
  while i <= #o.list do
    local each, g = o.list[i], gs[i]
    local native, has_rows = dtypes.facts[each.layout.part].native, each.layout.has_rows
    local factors = in_dtype[native] or o.prepare(o.steps, rate, native)
    local after = fuses and update_together(o, factors, gs, given, i) or i
    if after == i and g then
      update(o, factors:transpose()[i], has_rows and each.array.values or each.array,
        has_rows and g.values or g, table.unpack(each.state))
    end
    in_dtype[native], i = factors, math.max(after, i + 1)
  end
end

---@param gs any[]
local function count_steps(steps, gs)
  local first = 1
  for i = 1, #gs + 1 do
    if not gs[i] then
      local run = i > first and steps:slice(first, i - 1)
      first = i + 1
      if run then
        run:add(1, run)
      end
    end
  end
end

local STEP = "core.step(optimizer: table, grads: any, {rate: number|dense})"

define.composed(STEP, function(self, grads, rate)
  local o = optimizations[self]
  check.that(o, 1, "optimizer expected; write o:step(grads)")
  check.that(not o.has_other_state(), 0,
    "the state's table has changed; write to its arrays with set, or give it to a new optimizer")
  if o.has_changed() then
    parameters.renew(o.list, o.params)
    o.has_changed = tables.watch(o.params)
  end
  local gs, given = parameters.match(o.list, grads)
  update_all(o, gs, given, cast(checked_rate(3, rate or o.rate, o.steps), "float64"))
  count_steps(o.steps, gs)
end)

---@param o table the functions of a cuda.Optimization
---@param moments string[]
---@return table
local function new_optimizer(o, params, rate, moments, state)
  o.params, o.list, o.moment_count = params, parameters.list(params), #moments
  o.rate = checked_rate(2, rate, o.list[1].array)
  o.state = new_state(o.list, moments, state)
  o.steps = o.state.steps
  o.has_changed, o.has_other_state = tables.watch(params), tables.watch(o.state)
  local optimizer = setmetatable({}, Optimizer)
  optimizations[optimizer] = o
  return optimizer
end

local adam_factors = define.private(
  "adam_factors(steps: dense, rate: number|dense, dtype: dtype, "
    .. "first: number, second: number, decay: number)",
  function(steps, rate, dtype, first, second, decay)
    steps = steps:reshape { 1, -1 }:astype "float64" + 1
    return cast(steps * 0 + (1 - rate * decay), dtype), cast(rate / (1 - first ^ steps), dtype),
      cast((1 - second ^ steps):sqrt(), dtype)
  end)

local ADAM = "nn.adam(params: array|table, "
  .. "{rate: number|dense, betas: list, eps: number, decay: number, state: table})"

define.plain(ADAM, function(params, rate, betas, eps, decay, state)
  betas = check.list(3, betas or { 0.9, 0.999 })
  local first, second = table.unpack(betas)
  check.that(#betas == 2 and math.type(first) and math.type(second)
    and first >= 0 and first < 1 and second >= 0 and second < 1, 3,
    "two numbers expected, from 0 and less than 1")
  eps, decay = not_negative(4, eps, 1e-8), not_negative(5, decay, 0)
  local o = {}
  function o.prepare(steps, own_rate, dtype)
    return cuda.concat { adam_factors(steps, own_rate, dtype, first, second, decay) }
  end
  function o.update(p, g, factors, mean, square)
    local kept, size, correction = table.unpack(factors:unstack())
    mean, square = mean * first + g * (1 - first), square * second + g * g * (1 - second)
    return p * kept - mean * size / (square:sqrt() / correction + eps), mean, square
  end
  function o.fuse(factors, arrays, column)
    core.adam(factors, arrays, column, first, second, eps)
  end
  return new_optimizer(o, params, rate, { "mean", "square" }, state)
end)

local SGD = "nn.sgd(params: array|table, "
  .. "{rate: number|dense, momentum: number, decay: number, state: table})"

define.plain(SGD, function(params, rate, momentum, decay, state)
  momentum, decay = not_negative(3, momentum, 0), not_negative(4, decay, 0)
  local o = {}
  function o.prepare(steps, own_rate, dtype)
    return steps:reshape({ 1, -1 }):alloc_like(dtype):set(cast(own_rate, dtype))
  end
  function o.update(p, g, factors, velocity)
    g = decay > 0 and g + p * decay or g
    g = momentum > 0 and velocity * momentum + g or g
    return p - g * factors:reshape {}, momentum > 0 and g or nil
  end
  return new_optimizer(o, params, rate, { momentum > 0 and "velocity" or nil }, state)
end)
