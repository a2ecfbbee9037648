-- Between complex arrays and their parts, which is all that the back ends compute on.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local dtypes = require "cuda.dtypes"

local cuda = core.public

local parts = {}

---The parts of an array or a Lua value. A real one has no second.
---@param position integer
---@param z any
---@return any re, any im
function parts.of(position, z)
  if dtypes.is_complex_value(z) then
    for key, part in next, z do
      local is_sound = (key == "re" or key == "im") and math.type(part)
      arguments.that(is_sound, position, "a complex number is { re = number, im = number }")
    end
    return (rawget(z, "re") or 0) * 1.0, (rawget(z, "im") or 0) * 1.0
  elseif dtypes.kind(z) == "complex" then
    return core.part(z, false), core.part(z, true)
  end
  arguments.operand(position, z)
  return z
end

local both = cuda.fuse(function(...)
  return ...
end)

---Writes both parts with one program, and returns `out`.
---@param out any
---@return any
function parts.store(out, re, im)
  both:into({ core.part(out, false), core.part(out, true) }, re, im)
  return out
end

---A complex array, or from two numbers a complex value.
---@return any
function parts.join(re, im)
  if not dtypes.is_array(re) and not dtypes.is_array(im) then
    return { re = cuda.mul(re, 1.0), im = cuda.mul(im, 1.0) }
  end
  local dtype = core.promote(dtypes.fractional(dtypes.common(re, im)), "complex64")
  return parts.store(core.alloc_like(cuda.eq(re, im), dtype), re, im)
end

local DEEPEST = 9

---Two nested lists, from one in which complex values may stand for numbers.
---@param position integer
---@param list any
---@param depth integer?
---@return any re, any im
function parts.of_table(position, list, depth)
  if type(list) ~= "table" or dtypes.is_complex_value(list) then
    arguments.expect(math.type(list) or type(list) == "table", position, list, "number")
    local re, im = parts.of(position, list)
    return re, im or 0.0
  end
  depth = (depth or 0) + 1
  arguments.that(depth < DEEPEST, position, "a cycle, or too many dimensions")
  local re, im = arguments.list(position, list), {}
  for i, item in ipairs(re) do
    re[i], im[i] = parts.of_table(position, item, depth)
  end
  return re, im
end

---The reverse. The lists of real parts are reused.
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
