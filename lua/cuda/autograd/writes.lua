-- The gradients of writes. Each makes a new version of its array.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local numbers = require "cuda.autograd.numbers"
local shapes = require "cuda.internal.shapes"
local tape = require "cuda.autograd.tape"

local cuda = core.public
local untracked, where = core.untracked, cuda.where

local set = core.methods.array.set

local function clear_all(g)
  g:fill(0)
end

-- A list is made an array here, since it may have tracked numbers.
---@param source any
---@param model any
---@return any
local function as_source(source, model)
  if not dtypes.is_list(source) then
    return numbers.operand(source)
  end
  return (cuda.type(model) == "jagged" and cuda.jagged or cuda.array)(source, model.dtype)
end

local function assign(a, source)
  source = as_source(source, a)
  local function write()
    set(a, source)
  end
  tape.rewrite(a, source,
    { write = write, pull = tape.identity, clear = clear_all, hides_all = true })
  return a
end

define.rule("set", assign)
define.rule("fill", assign)

define.rule("set_entry", function(a, index, source)
  assign(core.select(a, index), source)
  return a
end)

-- The results may be views of what is written, so all are copied first. That finds any misfit too.
core.define(core.methods.fused.into, "rule", function(_, outs, ...)
  local targets, sources = type(outs) == "table" and outs or { outs }, { ... }
  for i = 1, #targets do
    check.that(dtypes.of(sources[i]), 0, "the function's result %d is %s, not an array", i,
      cuda.type(sources[i]) or type(sources[i]))
    check.that(not select(2, core.layout(targets[i])), 0, "an array for the results is read-only")
    sources[i] = targets[i]:alloc_like():set(sources[i])
  end
  for i, target in ipairs(targets) do
    target:set(sources[i])
  end
  return outs
end)

-- The indices as a vector, and one item of `a`'s dtype for each.
---@return any indices, any values
local function one_for_each(a, indices, values)
  local flat = indices.values or indices
  local shape = shapes.replace(a.shape, 1, table.unpack(flat.shape))
  if indices.values then
    values = core.with_rows(cuda.alloc(shape, a.dtype), indices):set(values).values
  elseif dtypes.is_value(values) or values.dtype ~= a.dtype
    or not shapes.same(values.shape, shape) then
    values = cuda.alloc(shape, a.dtype):set(values)
  end
  return shapes.flat(flat), values:reshape(shapes.replace(a.shape, 1, flat.size))
end

local function take_added(g, indices)
  return g:take(indices)
end

local function take_written(g, indices, wins)
  return wins and where(wins, g:take(indices), 0) or g:take(indices)
end

local function clear_written(g, indices)
  g:put(indices, 0)
end

-- Of equal indices the last wins, so that the gradient is known to be its own.
local function replace(a, indices, values)
  indices, values = one_for_each(a, indices, values)
  local winners, wins = nil, false
  if #indices > 1 then
    local order = indices:argsort()
    winners = order:take(core.search(indices:take(order), indices, true) - 1)
    wins = shapes.along(winners:eq(cuda.range(1, #indices)), 1, a.ndim)
  end
  local function write()
    a:put(indices, winners and values:take(winners) or values)
  end
  tape.rewrite(a, values, { write = write, pull = take_written, clear = clear_written }, indices,
    wins)
end

-- The old value and the new ones share equally where they tie.
local function share_extreme(gs, y, old, indices, values)
  local keeps, wins = old:eq(y) | old:isnan(), values:eq(y:take(indices)) | values:isnan()
  local g = dtypes.widen(gs[1])
  local share = g / keeps:astype(g.dtype):put(indices, wins, "add")
  return { where(keeps, share, 0), where(wins, share:take(indices), 0) }
end

-- It is done in a table of the entries that are picked, in which equal indices share a place.
local function keep_extreme(a, indices, values, mode)
  indices, values = one_for_each(a, indices, values)
  local sorted = indices:sort()
  local old, places = a:take(sorted), core.search(sorted, indices)
  local y = untracked(cuda.put, untracked(old.copy, old), places, values, mode)
  tape.link_all({ y }, { old, values }, share_extreme, y, old, places, values)
  a:put(indices, y:take(places))
end

define.rule("put", function(a, indices, values, mode, axis)
  if axis then
    core.put_along(a, indices, values, mode, check.axis(5, axis, a.ndim))
    return a
  end
  indices = dtypes.is_array(indices) and indices or check.indices(2, indices)
  check.that(dtypes.kind(indices) == "integer", 2, "integers expected, got %s", indices.dtype)
  values = as_source(values, a)
  check.that(a.ndim > 0, 1, "an array of shape {} has no axis to index")
  if mode == "add" then
    local function write()
      a:put(indices, values, mode)
    end
    tape.rewrite(a, values, { write = write, pull = take_added }, indices)
  else
    (mode and keep_extreme or replace)(a, indices, values, mode)
  end
  return a
end)
