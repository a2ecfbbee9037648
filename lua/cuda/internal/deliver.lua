-- How a composed operation treats its `out`.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local deliver = {}

---What to compute in, so that nothing which `out` holds is lost on the way to it.
---@param dtype cuda.Dtype
---@param out any
---@return cuda.Dtype
function deliver.dtype_for(dtype, out)
  return out and core.widen_for(dtype, out.dtype) or dtype
end

---Gives the result, or if there is an `out`, that with the result in it.
---@param slot integer
---@param out any
---@param result any
---@return any
function deliver.to(slot, out, result)
  if out and dtypes.is_array(result) then
    check.same_device(slot, result, out)
  end
  return out and out:set(result) or result
end

---The same, where `out` must have the result's own shape.
---@param slot integer
---@param out any
---@param result any
---@return any
function deliver.exactly(slot, out, result)
  if out then
    local wanted, given = shapes.text(result.shape), shapes.text(out.shape)
    check.that(wanted == given, slot, "the result has shape %s, not %s", wanted, given)
  end
  return deliver.to(slot, out, result)
end

return deliver
