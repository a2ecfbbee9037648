-- The steps around a reduction that is written in Lua: its axes, its `out`, and giving a Lua value.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"
local merge_axes = require "cuda.internal.merge_axes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

local reduce = {}

reduce.AXES = "axis?: reduced, {axis, keep: boolean, out: out"

---@alias (private) cuda.Reducer fun(x: any, along: table, ...): any, boolean?

---The primitives take any axes of a dense array, so those need not be made one.
---@param slot integer
---@return any, any, fun(result: any): any
function reduce.keep_axes(slot, a, given, keep)
  if cuda.type(a) == "jagged" or a.ndim == 0 or given and not given[1] then
    return merge_axes(slot, a, given, keep)
  end
  local axes, chosen = check.axes(slot, given, a.ndim)
  local shape = {}
  for d, length in ipairs(a.shape) do
    shape[#shape + 1] = not chosen[d] and length or keep and 1 or nil
  end
  return a, axes[2] and axes or axes[1], function(result)
    return result:reshape(shape)
  end
end

---`reducer` keeps the axes, and gets the further options. With no axis, `keep` or `out`, and no
---table in the place of the axis, this gives a Lua value.
---@param slot integer that of the axis
---@param prepare function keep_axes, or merge_axes if the reducer needs a single one
---@param reducer cuda.Reducer
---@return any
function reduce.call(slot, prepare, reducer, a, axes, keep, out, ...)
  local x, merged, shaped = prepare(slot, a, axes, keep)
  local is_half = dtypes.is_half(x.dtype)
  if out and dtypes.fractional(x.dtype) == x.dtype then
    x = dtypes.cast(x, deliver.dtype_for(x.dtype, out))
  end
  local result, has_dtype = reducer(x, { axis = merged, keep = true }, ...)
  result = shaped(result)
  if axes == nil and keep == nil and out == nil then
    return core.to_value(result)
  end
  local is_rounded = is_half and result.dtype == "float32" and not has_dtype and not out
  return deliver.exactly(slot + 2, out, is_rounded and result:astype(a.dtype) or result)
end

---@param x any
---@param along table
---@return integer? count of the values in each result, which jagged rows have none of
function reduce.count_along(x, along)
  local shape, axis = x.shape, along.axis
  if math.type(axis) then
    return shape[axis]
  end
  local count = 1
  for _, d in ipairs(axis) do
    count = count * shape[d]
  end
  return count
end

---@param x any
---@param along table
---@return any count the same, or an array with one for each jagged row
function reduce.counts_along(x, along)
  return cuda.type(x) == "jagged" and shapes.along(x:lengths(), 1, x.ndim)
    or reduce.count_along(x, along)
end

return reduce
