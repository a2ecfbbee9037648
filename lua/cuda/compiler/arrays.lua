-- Reading and writing arrays, as typed code. A dense one has its address, and a length and a stride
-- for each axis. A jagged one has its offsets' address in place of its second length.
local Code = require "cuda.compiler.code"
local core = require "cuda.core"
local dtypes = require "cuda.internal.dtypes"
local numbers = require "cuda.compiler.numbers"
local values = require "cuda.compiler.values"

local CODES = core.parameter_codes()
local ADDRESS, LENGTH, STRIDE, OFFSETS = 1, 2, 3, 3

local arrays = {}

---@class (private) cuda.Layout
---@field what string
---@field dtype cuda.Dtype
---@field ndim integer
---@field jagged boolean?

local layouts = {}

---Equal layouts are the same table.
---@param dtype cuda.Dtype
---@param ndim integer
---@param jagged boolean?
---@return cuda.Layout
function arrays.layout(dtype, ndim, jagged)
  local what = ("a %s%d-D array of %s"):format(jagged and "jagged " or "", ndim, dtype)
  layouts[what] = layouts[what] or { what = what, dtype = dtype, ndim = ndim, jagged = jagged }
  return layouts[what]
end

---@param value cuda.Known
---@return boolean
function arrays.is_one(value)
  return type(value.form) == "table" and value.form.dtype ~= nil
end

---@param code cuda.Code
---@param array cuda.Known
---@return cuda.Slot
function arrays.length(code, array)
  values.demand(code, array, "array")
  return array[LENGTH]
end

---The numbers of `a.shape`, where the second of a jagged array is -1.
---@param code cuda.Code
---@param array cuda.Known
---@return cuda.Slot[]
function arrays.lengths(code, array)
  local lengths, is_jagged = { arrays.length(code, array) }, array.form.jagged
  for axis = 2, array.form.ndim do
    lengths[axis] = not is_jagged and array[2 * axis]
      or axis == 2 and code:number(-1) or array[2 * axis - 1]
  end
  return lengths
end

---@param code cuda.Code
---@return cuda.Slot
local function dtype_of(code, array)
  return code:number(CODES[array.form.dtype])
end

---@param code cuda.Code
---@param key cuda.Known
---@return cuda.Slot
local function is_within(code, key, index, length)
  return key.up_to == length and Code.TRUE or code:emit("within", index, length)
end

-- The start of a step that reads or writes an element of a vector.
---@param code cuda.Code
---@return cuda.Slot ...
local function element(code, vector, index, ...)
  return vector[ADDRESS], index, vector[STRIDE], dtype_of(code, vector), ...
end

---@param dtype cuda.Dtype of integers
---@return integer low, integer high
local function range_of(dtype)
  local facts = dtypes.facts[dtype]
  if facts.width == 8 then
    return math.mininteger, math.maxinteger
  end
  local high = (1 << facts.digits) - 1
  return facts.is_signed and -high - 1 or 0, high
end

---@param code cuda.Code
---@return cuda.Known
local function read_value(code, vector, index, is_inside)
  local kind = dtypes.facts[vector.form.dtype].kind
  local name = kind == "bool" and "get_bool" or kind == "float" and "get_real" or "get_int"
  local value = values.of_slot(code:emit(name, element(code, vector, index, is_inside)))
  value[kind == "bool" and "boolean" or "truth"] = is_inside
  return kind == "integer" and values.bounded(code, value, range_of(vector.form.dtype)) or value
end

---@param code cuda.Code
---@return cuda.Known
local function read_row(code, array, index, is_inside)
  local form = array.form
  local row, rest = values.of(arrays.layout(form.dtype, form.ndim - 1)), STRIDE + 1
  if form.jagged then
    local function offset(place)
      return code:emit("get_int", array[OFFSETS], place, code:number(8), code:number(CODES.int64),
        is_inside)
    end
    local one = code:number(1)
    local before, through = offset(index), offset(code:emit("iadd", index, one))
    row[ADDRESS] = code:emit("item", array[ADDRESS], code:emit("iadd", before, one), array[rest])
    row[LENGTH] = code:emit("isub", through, before)
  else
    row[ADDRESS] = code:emit("item", array[ADDRESS], index, array[STRIDE])
  end
  row.truth, row.sources = is_inside, array.sources
  return table.move(array, rest, #array, #row + 1, row)
end

---What an array or a table gives for a key of the wrong type.
---@param object cuda.Known
---@param key cuda.Known
---@return cuda.Known
function arrays.nothing_at(object, key)
  local name = ("%s indexed by %s"):format(object.name or "a row", values.describe(key))
  return { truth = Code.FALSE, boolean = Code.FALSE, name = name }
end

---Gives a sequence's item, which is nil unless `is_inside` holds.
---@alias cuda.Reader fun(code: cuda.Code, sequence: cuda.Known, index: cuda.Slot,
---is_inside: cuda.Slot): cuda.Known

---Indexes anything whose keys go from 1 to `length`.
---@param code cuda.Code
---@param sequence cuda.Known
---@param key cuda.Known
---@param length cuda.Slot
---@param read cuda.Reader
---@return cuda.Known
function arrays.item(code, sequence, key, length, read)
  if not key.form then
    return arrays.nothing_at(sequence, key)
  elseif not values.is_number(key) then
    code:refuse("indexes %s with %s; use a number",
      arrays.is_one(sequence) and "an array" or values.describe(sequence), values.describe(key))
  end
  local is_present = values.is_present(code, key)
  local is_whole, index = numbers.to_integer(code, key)
  local is_inside = code:both(code:both(is_present, is_whole), is_within(code, key, index, length))
  local item = read(code, sequence, index, is_inside)
  item.read = { table.unpack(key.read or { { is_present, "number" } }) }
  table.move({ { is_whole, "integer" }, { is_inside, "index", index, length } }, 1, 2,
    #item.read + 1, item.read)
  code:spend(#item.read)
  return item
end

---@param code cuda.Code
---@param array cuda.Known
---@param key cuda.Known
---@return cuda.Known
function arrays.read(code, array, key)
  if key.text then
    code:refuse("uses '%s' of an array; arrays have only [ ], # and shape here, so do that outside",
      key.text:sub(1, 40))
  end
  return arrays.item(code, array, key, arrays.length(code, array),
    array.form.ndim == 1 and read_value or read_row)
end

---@param code cuda.Code
---@return cuda.Slot
local function checked_index(code, vector, key)
  if vector.name == "_ENV" and key.text then
    code:refuse("assigns to the global %s; declare it local", key.text:sub(1, 40))
  elseif not arrays.is_one(vector) then
    values.refuse(code, vector, "array", "writes to %s; write to an array")
  elseif vector.form.ndim > 1 then
    code:refuse("writes a whole row of %s; write each value, as in m[y][x]",
      values.describe(vector))
  end
  local length, index = arrays.length(code, vector), numbers.integer(code, key)
  code:check(is_within(code, key, index, length), "index", index, length)
  return index
end

-- The bits of a float of that dtype, for an integer that the kernel's own floats might round.
---@param code cuda.Code
---@param dtype cuda.Dtype
---@param number cuda.Known
---@return cuda.Slot?
local function float_bits(code, dtype, number)
  if numbers.is_exact(number) or dtype == (code.single and "float32" or "float64") then
    return nil
  end
  local which, is_integer, integer = code:number(CODES[dtype]), numbers.split(code, number)
  return code:choose(is_integer, code:emit("int_bits", integer, which),
    code:emit("real_bits", code:real(number[1]), which))
end

-- A value for an element of that dtype, by the rules of a[i] = value.
---@param code cuda.Code
---@param dtype cuda.Dtype
---@param value cuda.Known
---@return cuda.Slot
local function fitting(code, dtype, value)
  local facts = dtypes.facts[dtype]
  if facts.kind == "bool" then
    if value.boolean == Code.FALSE then
      values.refuse(code, value, "boolean", "writes %s to an array of bool; write true or false")
    end
    values.check(code, value, value.boolean, "boolean")
    return value.truth
  elseif facts.kind == "float" then
    return numbers.demand(code, value)[1]
  elseif dtype == "uint64" then
    local converts, bits = numbers.to_integer(code, numbers.demand(code, value), "is_bits", "bits")
    code:check(converts, "integer")
    return bits
  end
  local integer, low, high = numbers.integer(code, value), range_of(dtype)
  local always_fits =
    facts.width == 8 or integer.constant and low <= integer.constant and integer.constant <= high
  if not always_fits then
    code:check(code:emit("between", integer, code:number(low), code:number(high)), "fit", integer)
  end
  return integer
end

-- Notes which arrays the latest step may write.
---@param code cuda.Code
local function note_write(code, vector)
  code.steps[#code.steps].sources = vector.sources
end

local SETTERS = { I = "set_int", R = "set_real", B = "set_bool" }

---@param code cuda.Code
---@param vector cuda.Known
---@param key cuda.Known
---@param value cuda.Known
function arrays.write(code, vector, key, value)
  local index = checked_index(code, vector, key)
  local slot = fitting(code, vector.form.dtype, value)
  local bits = slot.kind == "R" and float_bits(code, vector.form.dtype, value)
  code:emit(bits and "set_bits" or SETTERS[slot.kind], element(code, vector, index, bits or slot))
  note_write(code, vector)
end

---@param code cuda.Code
---@param merge integer an lc_merge
---@return cuda.Slot old
function arrays.merge(code, merge, vector, key, value)
  local index = checked_index(code, vector, key)
  local kind = dtypes.facts[vector.form.dtype].kind
  if kind == "bool" then
    code:refuse "uses an atomic on an array of bool; use one of integers"
  end
  local slot = fitting(code, vector.form.dtype, value)
  local bits = kind == "float" and float_bits(code, vector.form.dtype, value)
  slot = bits or kind == "float" and code:real(slot) or slot
  local address, place, stride = element(code, vector, index)
  local old = code:emit(bits and "merge_bits" or kind == "float" and "merge_real" or "merge_int",
    code:emit("item", address, place, stride), dtype_of(code, vector), code:number(merge), slot)
  note_write(code, vector)
  return old
end

return arrays
