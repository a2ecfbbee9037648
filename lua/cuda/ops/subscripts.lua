-- a[{ ... }], a[mask] and a[indices], to read and to write.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local rows = require "cuda.jagged.rows"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

-- A write to a copy would be lost.
---@return any
local function read_only(a)
  return a.values and rows.on_values(a, cuda.broadcast_to, a.values.shape)
    or a:broadcast_to(a.shape)
end

---@param value any
---@return integer?
local function to_integer(value)
  return math.type(value) and math.tointeger(value)
end

---@param axis integer as the script counts them
---@return integer first, integer last, integer? step
local function range_of(entry, axis)
  local list = check.list(0, entry)
  for i = 1, #list do
    list[i] = to_integer(list[i]) or false
    check.that(list[i] and #list >= 2 and #list <= 3, 0,
      "the range for axis %d must be { first, last }, { first, last, step } or {}", axis)
  end
  return list[1] or 1, list[2] or -1, list[3]
end

-- The same item of each row. One that is too short is an error at the next wait.
---@return any
local function item_of_rows(j, index)
  local positions = index < 0 and j:lengths() + (index + 1) or cuda.full(#j, index)
  return read_only(j:take_along_axis(core.with_offsets(positions, cuda.range(0, #j))).values)
end

-- Takes one place of axis `d`, which then goes.
---@return any
local function select_along(a, d, index, axis)
  if a.values and d > 1 then
    return d == 2 and item_of_rows(a, index) or rows.on_values(a, select_along, d - 1, index, axis)
  end
  local length = a.shape[d]
  check.that(index ~= 0 and index >= -length and index <= length, 0,
    "index %d is out of range for axis %d, of length %d", index, axis, length)
  index = index < 0 and length + 1 + index or index
  return d == 1 and core.select(a, index)
    or shapes.slice(a, d, index, index):reshape(shapes.replace(a.shape, d))
end

---@param key table
---@return any view, boolean is_single
local function view_of(a, key)
  local entries, d = check.list(0, key), 1
  check.that(#entries <= a.ndim, 0, "%d indices are too many for shape %s; for a list of places, "
    .. "write a[cuda.array(list)]", #entries, a.shape)
  for axis, entry in ipairs(entries) do
    if type(entry) == "table" then
      local first, last, step = range_of(entry, axis)
      a, d = next(entry) and a:slice(first, last, { axis = d, step = step }) or a, d + 1
    else
      check.that(not cuda.type(entry), 0, "axis %d takes an integer or a range, not an array; use "
        .. "take(indices, { axis = %d }), with nonzero() for a mask", axis, axis)
      check.that(to_integer(entry), 0, "axis %d takes an integer or a range, got %s", axis,
        math.type(entry) and entry or type(entry))
      a = select_along(a, d, to_integer(entry), axis)
    end
  end
  return a, entries[1] ~= nil and a.ndim == 0
end

---@return boolean
local function is_mask(key)
  check.that(dtypes.is_array(key), 0, "an index is an integer, a table or an array, not %s",
    cuda.type(key) == "freed" and "one that was freed" or "a " .. (cuda.type(key) or type(key)))
  return key.dtype == "bool"
end

-- How many of the first axes a dense mask covers.
---@return integer
local function covered(a, mask)
  local shape = mask.shape
  check.that(not mask.values and shapes.same(shape, table.move(a.shape, 1, #shape, 1, {})), 0,
    "a mask of shape %s does not fit shape %s", shape, a.shape)
  return #shape
end

define.composed("core.indexing(a: array, key: any)", function(a, key)
  if type(key) == "table" then
    local view, is_single = view_of(a, key)
    if is_single then
      return core.to_value(view)
    end
    return rawequal(view, a) and (a.values and core.with_rows(a.values, a) or a:reshape(a.shape))
      or view
  elseif not is_mask(key) then
    return read_only(a:take(key))
  elseif a.values and key.values and key.ndim > 2 then
    core.check_rows(a, key)
    return a.values[key.values]
  elseif a.values then
    return read_only(a:filter(key))
  end
  local merged = a:reshape { key.size, table.unpack(a.shape, covered(a, key) + 1) }
  return read_only(merged:filter(shapes.flat(key)))
end)

-- One value, or one item for all, needs no count, and so no wait.
local function set_masked(a, mask, source)
  local count = covered(a, mask)
  source = dtypes.is_list(source) and cuda.array(source, a.dtype) or source
  if not dtypes.is_array(source) or source.ndim <= a.ndim - count then
    local shape = mask.shape
    for d = count + 1, a.ndim do
      shape[d] = 1
    end
    local item = cuda.alloc({ table.unpack(a.shape, count + 1) }, a.dtype):set(source)
    return a:set(cuda.where(mask:reshape(shape), item, a))
  end
  local shape = { mask.size, table.unpack(a.shape, count + 1) }
  local own = (count == 1 or core.layout(a)) and a or a:copy()
  own:reshape(shape):put(shapes.flat(mask):nonzero(), source)
  return rawequal(own, a) or a:set(own)
end

local ASSIGNMENT = "core.assignment(a: array, key: any, source: operand|list)"

define.composed(ASSIGNMENT, function(a, key, source)
  if type(key) == "table" then
    (core.view_at(a, key) or view_of(a, key)):set(source)
  elseif not is_mask(key) then
    check.that(not a.values, 0, "jagged rows are written one at a time, or through a mask")
    a:put(key, source)
  elseif not a.values then
    set_masked(a, key, source)
  elseif key.values then
    core.check_rows(a, key)
    set_masked(a.values, key.values, dtypes.is_array(source) and source.values or source)
  else
    local items = check.mask(0, key, #a):take(a:row_ids()).values
    set_masked(a.values, items, dtypes.is_array(source) and source.values or source)
  end
end)
