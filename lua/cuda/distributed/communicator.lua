-- cuda.communicator. The back ends move contiguous arrays, and combine those of C's own types.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local place_in_group = require "cuda.distributed.launchers"
local rows = require "cuda.jagged.rows"

local cuda = core.public

local PROPERTIES = { rank = 1, local_rank = 2, size = 3 }
local OPS = { sum = "sum", prod = "prod", min = "min", max = "max", mean = "sum" }
local COMBINED = "a: dense, op?: 'sum'|'prod'|'min'|'max'|'mean'"
local WIDER = {
  bool = "uint8", int16 = "int32", uint16 = "uint32", float16 = "float32", bfloat16 = "float32",
}
local KEYS = { float32 = "int32", float64 = "int64" }
local KEY_LIMITS = { int32 = (1 << 31) - 1, int64 = math.maxinteger }

define.composed(
  "cuda.communicator({rank: integer, size: integer, address: string, job: string, "
    .. "timeout: number})",
  function(...)
    core.refuse_recording "make a communicator"
    return core.join(place_in_group(...))
  end
)

function core.metatables.communicator.__index(c, key)
  return PROPERTIES[key] and (select(PROPERTIES[key], core.membership(c)))
    or core.methods.communicator[key]
end

---@param name string
---@param parameters string of the signature, after the communicator
---@param fn function gets the group's size as well
local function method(name, parameters, fn)
  define.composed((":%s(c: communicator, %s)"):format(name, parameters), function(c, a, argument)
    core.refuse_recording("use a communicator's " .. name)
    check.untracked(2, a)
    local _, _, size, device = core.membership(c)
    check.that(not device or a.device == device, 2,
      "the array is on %s, and the communicator on %s; move it with 'to'", a.device, device)
    return fn(c, size, a, argument)
  end)
end

---@param a any
---@return any
local function contiguous(a)
  return core.layout(a) and a or a:copy()
end

---@param a any
local function check_writable(a)
  check.that(not select(2, core.layout(a)), 2, "array is read-only")
end

---@param size integer
---@return integer
local function checked_rank(size, rank)
  check.that(rank >= 1 and rank <= size, 3, "rank %d is out of range 1..%d", rank, size)
  return rank
end

---@return string
local function checked_combination(a, op)
  local combination = OPS[op or "sum"]
  local kind = dtypes.kind(a)
  check.that(kind == "float" or kind == "complex" and combination == "sum"
    or kind == "integer" and op ~= "mean" or kind == "bool" and (op == "min" or op == "max"), 3,
    "'%s' cannot keep the dtype %s; convert with astype", op or "sum", a.dtype)
  return combination
end

-- Turns floats' bits into integers of the same order, and back.
---@param bits any
---@return any
local function in_order(bits)
  return cuda.where(bits:lt(0), bits ~ KEY_LIMITS[bits.dtype], bits)
end

-- NCCL's min and max of floats drop NaN, so those go as integers, with NaN at the winning end. The
-- terms of a mean are scaled by a power of two, so that their sum cannot overflow.
---@param size integer
---@param in_place boolean? `a` may be changed
---@return any values contiguous, and perhaps `a` itself
---@return fun(combined: any): any finish
local function combinable(size, a, op, in_place)
  local values = WIDER[a.dtype] and a:astype(WIDER[a.dtype]) or a
  if op == "mean" then
    local scale = 1
    while scale < size do
      scale = 2 * scale
    end
    values = in_place and cuda.mul(values, 1 / scale, values) or values * (1 / scale)
    return contiguous(values),
      function(sum) return scale == size and sum or sum / (size / scale) end
  elseif (op == "min" or op == "max") and KEYS[values.dtype] then
    local dtype, limit = values.dtype, KEY_LIMITS[KEYS[values.dtype]]
    local keys = cuda.where(values:isnan(), op == "max" and limit or ~limit,
      in_order(contiguous(values):reinterpret(KEYS[dtype])))
    return contiguous(keys), function(best) return in_order(best):reinterpret(dtype) end
  end
  return contiguous(values), function(combined) return combined end
end

---@param values any contiguous
---@return any
local function as_real(values)
  local facts = dtypes.facts[values.dtype]
  return facts.kind == "complex" and values:reshape(values.size):reinterpret(facts.native) or values
end

method("all_reduce", COMBINED, function(c, size, a, op)
  check_writable(a)
  local combination = checked_combination(a, op)
  if size == 1 then
    return a
  end
  local values, finish = combinable(size, a, op, true)
  core.combine(c, as_real(values), as_real(values), "all_reduce", combination)
  values = finish(values)
  return rawequal(values, a) and a or a:set(dtypes.cast(values, a.dtype))
end)

method("reduce_scatter", COMBINED, function(c, size, a, op)
  local shape = a.shape
  check.that(shape[1] == size, 2, "the first axis must have one item for each of %d ranks, got "
    .. "shape %s", size, shape)
  local combination = checked_combination(a, op)
  table.remove(shape, 1)
  if size == 1 then
    return a:copy():reshape(shape)
  end
  local values, finish = combinable(size, a, op)
  local share = cuda.alloc(shape, values.dtype)
  core.combine(c, as_real(share), as_real(values), "reduce_scatter", combination)
  return dtypes.cast(finish(share), a.dtype)
end)

method("broadcast", "a: dense, root: integer", function(c, size, a, root)
  check_writable(a)
  root = checked_rank(size, root)
  if size == 1 then
    return a
  end
  local values = contiguous(a)
  core.combine(c, values, values, "broadcast", nil, root)
  return rawequal(values, a) and a or a:set(values)
end)

method("all_gather", "a: dense", function(c, size, a)
  local all = cuda.alloc({ size, table.unpack(a.shape) }, a.dtype)
  if size == 1 then
    return all:set(a)
  end
  core.combine(c, all, contiguous(a), "all_gather")
  return all
end)

method("send", "a: dense, rank: integer", function(c, size, a, rank)
  rank = checked_rank(size, rank)
  local sent, message = pcall(core.send_message, c, a, rank)
  if not sent and size > 1 and message:find "out of memory" then
    cuda.synchronize() -- ends the run, and so frees the copies of its sends
    core.send_message(c, a, rank)
  elseif not sent then
    error(message, 0)
  end
end)

method("receive", "a: dense, rank: integer", function(c, size, a, rank)
  check_writable(a)
  check.that(core.layout(a), 2, "array is not contiguous; receive into a new one, and use set")
  core.receive_message(c, a, checked_rank(size, rank))
  return a
end)

-- Sends each row to its rank, and receives each of the other's rows from its own.
---@param starts integer[] the offsets of `going`
---@param ends integer[] those of `coming`
local function trade(c, going, starts, coming, ends)
  for rank = 1, #starts - 1 do
    core.send_message(c, going:slice(starts[rank] + 1, starts[rank + 1]), rank)
    core.receive_message(c, coming:slice(ends[rank] + 1, ends[rank + 1]), rank)
  end
  return coming
end

method("exchange", "j: jagged", function(c, size, j)
  check.that(#j == size, 2, "one row for each of %d ranks expected, got %d", size, #j)
  local singles, lengths = {}, cuda.alloc(size, "int64")
  for rank = 0, size do
    singles[rank + 1] = rank
  end
  trade(c, j.offsets:diff(), singles, lengths, singles)
  local offsets = rows.offsets_for(lengths)
  local starts, ends, shape = j.offsets:totable(), offsets:totable(), j.values.shape
  shape[1] = ends[size + 1]
  return cuda.from_offsets(trade(c, j.values, starts, cuda.alloc(shape, j.dtype), ends), offsets)
end)
