-- The gradients of reductions, scans and sorts, dense and jagged alike.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local merge_axes = require "cuda.internal.merge_axes"
local numbers = require "cuda.autograd.numbers"
local operands = require "cuda.autograd.operands"
local rows = require "cuda.jagged.rows"
local reductions = require "cuda.internal.reduce"
local shapes = require "cuda.internal.shapes"
local tape = require "cuda.autograd.tape"
local without_nan = require "cuda.ops.without_nan"

local cuda = core.public
local call, keep_axes = reductions.call, reductions.keep_axes
local chain, divisor, link, untracked = core.chain, operands.divisor, tape.link, core.untracked
local conjugate, where, widen = dtypes.conjugate, cuda.where, dtypes.widen

---What a reduction went over.
---@class (private) cuda.Reduced
---@field shape integer[] of its input
---@field along { axis: integer[]?, keep: true } options that do the same, but keep the axes
---@field correction number?
---@field skipnan boolean?

---@param over cuda.Reduced
---@return table<integer, true>
local function chosen_axes(over)
  return select(2, check.axes(2, over.along.axis, #over.shape))
end

-- A result or its cotangent with the axes back, so that it broadcasts against the input.
---@param y any
---@param over cuda.Reduced
---@return any
local function kept(y, over)
  local chosen, shape = chosen_axes(over), {}
  for d, length in ipairs(over.shape) do
    shape[d] = chosen[d] and 1 or length
  end
  if cuda.type(y) == "jagged" then
    return core.with_rows(y.values:reshape { #y.values, table.unpack(shape, 3) }, y)
  end
  return y:reshape(shape)
end

-- How many values went into each result, less the correction.
---@param g any
---@param over cuda.Reduced
---@param j any the input or its outline, if that has rows
---@return any
local function count_of(g, over, j)
  local chosen, count = chosen_axes(over), 1
  local has_rows = cuda.type(j) == "jagged"
  for d, length in ipairs(over.shape) do
    count = count * (chosen[d] and not (has_rows and d <= 2) and length or 1)
  end
  if has_rows and chosen[2] then
    local real = dtypes.facts[g.dtype].native
    count = count * (chosen[1] and #j.values or shapes.along(j:lengths(), 1, j.ndim):astype(real))
  end
  return over.correction and count - over.correction or count
end

---@param g any with the axes back
---@param over cuda.Reduced
---@param outline any
---@return any
local function spread(g, over, outline)
  return outline and where(outline, 0, g) or g:broadcast_to(over.shape)
end

---@param x any
---@return any
local function outline_of(x)
  return cuda.type(x) == "jagged" and core.outline(x)
end

---@alias (private) cuda.TrackedReduction fun(x: any, options: table): any

---@param name string
---@param reduce cuda.TrackedReduction? none for a result that is constant
---@param option string? the name of one more
local function define_rule(name, reduce, option)
  local fn = define.named(name)
  define.rule(name, function(a, axes, keep, out, value, skipnan)
    if not option then
      value, skipnan = nil, value
    end
    if skipnan and option ~= "correction" then
      return call(2, keep_axes, without_nan[name], a, axes, keep, out, value)
    end
    local gives_value = axes == nil and keep == nil and out == nil
    local options = { axis = axes or nil, keep = keep, [option or "out"] = value }
    options.skipnan = skipnan or nil
    local y
    if reduce and tape.tracks(a) then
      a = (out or gives_value) and widen(a) or a
      y = reduce(dtypes.cast(a, deliver.dtype_for(a.dtype, out)), options)
    else
      options.out = out and out:alloc_like()
      y = untracked(fn, a, options)
    end
    if gives_value then
      return numbers.from(y)
    end
    return deliver.exactly(4, out, y)
  end)
end

---@param name string
---@param pull fun(g: any, over: cuda.Reduced, ...): any
---@param needs fun(x: any, y: any): ... what it gets besides
---@param option string?
local function define_reduction(name, pull, needs, option)
  local fn = define.named(name)
  local function record(y, x, axes, correction, skipnan)
    local over = {
      shape = x.shape, along = { axis = axes or nil, keep = true }, correction = correction,
      skipnan = skipnan,
    }
    link(y, x, pull, over, needs(x, y))
    return y
  end
  define_rule(name, function(x, options)
    return record(untracked(fn, x, options), x, options.axis, options.correction, options.skipnan)
  end, option)
  if core.primitive_kind(fn) then
    define.link(name, function(y, x, axes)
      record(y, x, axes)
    end)
  end
end

for name in ("argmin argmax any all"):gmatch "%S+" do
  define_rule(name)
end

local function both(x, y)
  return x, y
end

define_reduction("sum", function(g, over, outline)
  return spread(kept(g, over), over, outline)
end, outline_of, "dtype")

define_reduction("mean", function(g, over, outline)
  return spread(kept(widen(g), over) / count_of(g, over, outline), over, outline)
end, outline_of)

-- Ties share equally. A NaN always wins.
for _, name in ipairs { "min", "max" } do
  define_reduction(name, function(g, over, x, y)
    local wins = x:eq(kept(y, over)) | x:isnan()
    g = kept(widen(g), over)
    return where(wins, g / wins:sum(over.along):astype(g.dtype), 0)
  end, both)
end

define_reduction("norm", function(g, over, x, y)
  return chain(kept(g, over), x / divisor(kept(y, over)))
end, both)

-- The weights are summed again, since a large result has lost the digits that tell them apart.
define_reduction("logsumexp", function(g, over, x, y)
  local weights = (widen(x) - kept(y, over)):exp()
  return chain(kept(g, over), weights / weights:sum(over.along))
end, both)

-- Half the variance's slope, over a divisor and times a cotangent that has its axes back.
---@param over cuda.Reduced
---@return any
local function pull_variance(g, over, x, below)
  local along = { axis = over.along.axis, keep = true, skipnan = over.skipnan }
  local centred = widen(x) - widen(x):mean(along)
  local counts = over.skipnan and x:eq(x)
  local real = dtypes.facts[g.dtype].native
  local freedom = counts and counts:sum(over.along):astype(real) - (over.correction or 0)
    or count_of(g, over, x)
  -- The second mean makes up for the rounding of the first.
  local slope = conjugate(centred - centred:mean(along))
  slope = (counts and where(counts, slope, 0) or slope) / where(cuda.gt(freedom, 0), freedom, 0 / 0)
  local result = chain(g, below and slope / below or slope)
  return counts and where(counts, result, 0) or result
end

define_reduction("var", function(g, over, x)
  return pull_variance(kept(widen(g) * 2, over), over, x)
end, tape.identity, "correction")

define_reduction("std", function(g, over, x, y)
  return pull_variance(kept(g, over), over, x, divisor(kept(y, over)))
end, both, "correction")

-- Each value gives way to the one so many before it along the axis, or to the filler.
---@param x any
---@param axis integer
---@param distance integer
---@param filler number
---@return any
local function shift(x, axis, distance, filler)
  if cuda.type(x) == "jagged" and axis == 2 then
    local reaches = rows.positions(x):gt(distance)
    return where(reaches, rows.earlier(x, distance), filler)
  elseif cuda.type(x) == "jagged" then
    return rows.on_values(x, shift, axis - 1, distance, filler)
  end
  return where(shapes.places(x.shape, axis):ge(distance), x:roll(distance, axis), filler)
end

---@param x any
---@param axis integer
---@return any
local function products_before(x, axis)
  return shift(x:cumprod(axis), axis, 1, 1)
end

-- The product of all the other factors, with no division, so that zeros do no harm.
local function pull_prod(g, axis, x)
  x = widen(x)
  return chain(g, products_before(x, axis) * products_before(x:flip(axis), axis):flip(axis))
end

define_rule("prod", function(a, options)
  local dtype = options.dtype
  local x, axis, shaped =
    merge_axes(2, dtypes.cast(a, dtype or a.dtype), options.axis, options.keep)
  local y = untracked(cuda.prod, x, { axis = axis, keep = true, dtype = dtype })
  link(y, x, pull_prod, axis, x)
  return shaped(y)
end, "dtype")

local function pull_cumsum(g, axis)
  return g:flip(axis):cumsum(axis):flip(axis)
end

define.link("cumsum", function(y, a, axis)
  link(y, a, pull_cumsum, check.axis_along(2, axis, a))
end)

-- From the far end, each total is its cotangent plus the next factor times the total before. Each
-- round doubles how many terms the totals have.
local function pull_cumprod(g, axis, x)
  x = conjugate(widen(x))
  local totals, factors = widen(g):flip(axis), shift(x:flip(axis), axis, 1, 0)
  local reach, longest = 1, x.shape[axis] < 0 and #x.values or x.shape[axis]
  while reach < longest do
    totals = totals + chain(factors, conjugate(shift(totals, axis, reach, 0)))
    factors, reach = chain(factors, conjugate(shift(factors, axis, reach, 0))), 2 * reach
  end
  return totals:flip(axis) * products_before(x, axis)
end

define.rule("running_product", function(a, axis)
  local y = untracked(core.running_product, a, axis)
  link(y, a, pull_cumprod, axis, a)
  return y
end)

local function pull_softmax(g, along, y)
  local weighted = widen(g) * y
  return weighted - y * weighted:sum(along)
end

define.rule("softmax", function(a, axis)
  local y = untracked(cuda.softmax, a, axis)
  link(y, a, pull_softmax, { axis = check.axis_along(2, axis, a), keep = true }, y)
  return y
end)

define.rule("sort", function(a, axis, descending)
  local order = untracked(cuda.argsort, a, { axis = axis, descending = descending })
  return a:take_along_axis(order, check.axis_along(2, axis, a))
end)

define.link("argsort", tape.identity)

local function pull_weights(g, x, edges)
  x = dtypes.cast(x, edges.dtype)
  local bins = (edges:searchsorted(x, { side = "right" }) - 1):clamp(1, #g)
  return cuda.where(x:ge(edges:min {}) & x:le(edges:max {}), g:take(bins), 0)
end

local function pull_end(g, first_share, last_share)
  return g * cuda.linspace(first_share, last_share, #g, g.dtype)
end

-- The edges move with the least and the greatest value, unless those are given.
define.rule("histogram", function(a, bins, low, high, weights)
  local counts, edges =
    untracked(cuda.histogram, a, bins, { low = low, high = high, weights = weights })
  link(counts, weights, pull_weights, weights and a:detach(), weights and edges:detach())
  local least = low == nil and a.size > 0 and a:min {}
  local greatest = high == nil and a.size > 0 and a:max {}
  link(edges, least, pull_end, 1, 0)
  link(edges, greatest, pull_end, 0, 1)
  return counts, edges
end)
