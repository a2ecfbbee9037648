-- Between complex arrays and their parts, which is all that the back ends compute on.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local deliver = require "cuda.internal.deliver"
local dtypes = require "cuda.internal.dtypes"

local cuda = core.public

local parts = {}

---The parts of an array or a Lua value. A real one has no second.
---@param slot integer
---@param z any
---@return any re, any im
function parts.of(slot, z)
  if dtypes.is_complex_value(z) then
    for key, part in next, z do
      local is_sound = (key == "re" or key == "im")
        and (math.type(part) or select(2, core.dtype_of(part)))
      check.that(is_sound, slot, "a complex number is { re = number, im = number }")
    end
    return (rawget(z, "re") or 0) * 1.0, (rawget(z, "im") or 0) * 1.0
  elseif dtypes.kind(z) == "complex" then
    return core.part(z, false), core.part(z, true)
  end
  return z
end

---Its `into` writes several arrays with one program.
parts.all = cuda.fuse(function(...)
  return ...
end)

---Writes both parts with one program, and returns `out`.
---@param out any
---@return any
function parts.store(out, re, im)
  parts.all:into({ core.part(out, false), core.part(out, true) }, re, im)
  return out
end

---A complex array, or from two numbers a complex value.
---@return any
function parts.join(re, im)
  if not dtypes.is_array(re) and not dtypes.is_array(im) then
    return { re = cuda.mul(re, 1.0), im = cuda.mul(im, 1.0) }
  end
  local dtype = dtypes.facts[dtypes.fractional(dtypes.common(re, im))].native
  return core.complex(dtypes.cast(re, dtype), dtypes.cast(im, dtype))
end

---The complex form of a reduction. `reducer` gets a complex array, and the options that have the
---axis, or nil for a Lua value.
---@param reducer fun(z: any, along: table?): any
---@return function
function parts.reduction(reducer)
  return function(z, axes, keep, out)
    local along = { axis = axes and (axes[2] and axes or axes[1]) or nil, keep = keep }
    local gives_array = axes ~= nil or keep ~= nil or out ~= nil
    z = dtypes.cast(z, core.promote(deliver.dtype_for(z.dtype, out), "complex64"))
    return deliver.exactly(4, out, reducer(z, gives_array and along or nil))
  end
end

---Complex values, from nested lists of their parts. The lists of real parts are reused.
---@return table
function parts.to_table(re, im)
  if type(re) ~= "table" then
    return { re = re, im = im }
  end
  for i, item in ipairs(re) do
    re[i] = parts.to_table(item, im[i])
  end
  return re
end

return parts
