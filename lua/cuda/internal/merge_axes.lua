-- Turns a reduction over any axes into one over a single axis.
local check = require "cuda.internal.check"
local core = require "cuda.core"

---@param a any
---@param axes integer[]
---@param keep boolean?
---@return any merged, integer axis, integer[] shape of the result
local function merge(a, axes, keep)
  local chosen = {}
  for _, d in ipairs(axes) do
    chosen[d] = true
  end
  table.sort(axes)
  local place, length, order, merged, result = axes[1] or 1, 1, {}, {}, {}
  for d, size in ipairs(a.shape) do
    if chosen[d] then
      length = length * size
    else
      order[#order + 1], merged[#merged + 1] = d, size
    end
    result[#result + 1] = not chosen[d] and size or keep and 1 or nil
  end
  for i, d in ipairs(axes) do
    table.insert(order, place + i - 1, d)
  end
  table.insert(merged, place, length)
  a = axes[2] and a:transpose(order):reshape(merged) or axes[1] and a or a:reshape(merged)
  return a, place, result
end

---Gives an array in which the chosen axes are one, that axis, and what shapes the result.
---@param slot integer
---@param a any
---@param given integer[]|false|nil
---@param keep boolean?
---@return any, integer, fun(result: any): any
return function(slot, a, given, keep)
  local axes, chosen = check.axes(slot, given, a.ndim)
  local has_rows, own = core.public.type(a) == "jagged", {}
  for _, d in ipairs(axes) do
    own[#own + 1] = not has_rows and d or d > 1 and d - 1 or nil
  end
  check.that(
    not has_rows or chosen[2] or not chosen[1],
    slot,
    "jagged arrays reduce along axis 2 only, or inner axes"
  )
  local x, axis, shape = merge(has_rows and a.values or a, own, keep)
  if has_rows and chosen[2] and (keep or not chosen[1]) then
    table.insert(shape, 1, chosen[1] and 1 or #a)
  end
  if has_rows and chosen[2] and not chosen[1] then
    local scale = #x // math.max(#a.values, 1)
    x, axis = #x == #a.values and core.with_rows(x, a) or core.with_offsets(x, a.offsets * scale), 2
  end
  return x,
    axis,
    function(result)
      return has_rows and not chosen[2] and core.with_rows(result:reshape(shape), a)
        or result:reshape(shape)
    end
end
