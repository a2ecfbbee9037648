-- What the functions of cuda.nn ask of their arguments.
local check = require "cuda.internal.check"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local arguments = {}

local LARGEST_SETTING = (1 << 31) - 1

---The vectors along an array's last axis, as the rows of a matrix.
---@param x any
---@return any
function arguments.vectors(x)
  local shape = x.shape
  check.that(shape[1], 1, "vectors expected, got shape {}")
  return #shape == 2 and x or x:reshape { shapes.product(shape, 1, #shape - 1), shape[#shape] }
end

---@param j any
---@return any
function arguments.values_of_vectors(j)
  check.that(j.ndim > 2, 1, "rows of vectors expected, got rows of single values")
  return j.values
end

---@param slot integer
---@param vector any or nil
---@param model any whose device it has to be on
---@param length integer
---@param what string that it has a value for each of
function arguments.check_vector(slot, vector, model, length, what)
  if vector then
    check.same_device(slot, model, vector)
    check.that(#vector == length, slot, "%d values expected, one for each %s, got %d", length, what,
      #vector)
  end
end

---How many axes follow the batch and the channels.
---@param x any
---@return integer
function arguments.spatial_rank(x)
  check.that(x.ndim >= 3 and x.ndim <= 5, 1,
    "{batch, channels, ...} with 1 to 3 more axes expected, got shape %s", x.shape)
  return x.ndim - 2
end

---A setting for each of those axes, from one for all or a list.
---@param slot integer
---@param given integer[]?
---@param rank integer
---@param least integer which is the default too
---@return integer[]
function arguments.for_each_axis(slot, given, rank, least)
  given = given or { least }
  check.that(#given == 1 or #given == rank, slot, "one value or %d expected, got %d", rank, #given)
  local list = {}
  for d = 1, rank do
    list[d] = given[d] or given[1]
    check.that(list[d] >= least and list[d] <= LARGEST_SETTING, slot, "%d is out of range %d..%d",
      list[d], least, LARGEST_SETTING)
  end
  return list
end

---@param slot integer
---@param value number?
---@param default number
---@return number
function arguments.not_negative(slot, value, default)
  value = value or default
  check.that(value >= 0 and value < math.huge, slot, "it must be finite and not negative")
  return value
end

---The dtype that these compute together in. Any but the first may be nil.
---@return cuda.Dtype
function arguments.common_float(a, b, c)
  return dtypes.fractional(dtypes.common(a, b or a, c or a))
end

return arguments
