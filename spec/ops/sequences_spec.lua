-- Random sequences of calls, against a model in plain Lua. A model array is a list of positions
-- in a store, which its views share.
local cuda = require "cuda"
local lists = require "spec.support.lists"
local support = require "spec.support"

local random = math.random
local SLOTS = 8

local function alive(model)
  return not model.closed and not model.store.freed
end

local function values(model)
  return lists.of(#model.positions, function(i)
    return model.store[model.positions[i]]
  end)
end

local function write(model, new_values)
  for i, position in ipairs(model.positions) do
    model.store[position] = new_values[i]
  end
end

local function owner(array, store)
  return { array = array, store = store, positions = lists.range(1, #store), owner = true }
end

local function view(model, array, positions)
  return { array = array, store = model.store, positions = positions }
end

local function prefix(model, length)
  return view(model, model.array:slice(1, length), { table.unpack(model.positions, 1, length) })
end

local function sums(a, b)
  local x, y = values(a), values(b)
  return lists.of(#x, function(i)
    return (x[i] + y[i]) & 0xffff
  end)
end

local function create()
  local store = lists.of(random(0, 40), function()
    return random(0, 0xffff)
  end)
  local make = random(4) == 1 and cuda.pinned or cuda.alloc
  return owner(make(#store, "uint16"):set(store), store)
end

-- Each takes three live models of one length, and may return a new model.
local steps = {
  create,
  function(a)
    local step = ({ 1, 2, 3, -1, -2 })[random(5)]
    local first, last = random(1, 4), #a.positions - random(0, 1)
    last = math.max(last, 0)
    first = step < 0 and math.min(first, math.max(last, 1)) or first
    local picked = step > 0 and lists.range(first, last, step) or lists.range(last, first, step)
    local positions = lists.of(#picked, function(i)
      return a.positions[picked[i]]
    end)
    return view(a, a.array:slice(first, last, { step = step }), positions)
  end,
  function(a)
    return owner(a.array:copy(), values(a))
  end,
  function(a, b)
    return owner(a.array + b.array, sums(a, b))
  end,
  function(a, b, out)
    cuda.add(a.array, b.array, out.array)
    write(out, sums(a, b))
  end,
  function(a, b)
    a.array:set(b.array)
    write(a, values(b))
  end,
  function(a)
    local value = random(0, 0xffff)
    a.array:fill(value)
    write(a, setmetatable({}, { __index = function() return value end }))
  end,
  function(a)
    for i = 1, #a.positions, 7 do
      a.array[i], a.store[a.positions[i]] = i, i
    end
  end,
  function(a, b)
    local kept = cuda.scope(function()
      return (a.array:copy() + b.array):slice(1)
    end)
    local model = owner(kept, sums(a, b))
    return view(model, kept, model.positions)
  end,
}

local function free(model)
  model.array:free()
  model.store.freed = model.store.freed or model.owner
  model.closed = true
end

local function check(model)
  if alive(model) then
    assert.equal(table.concat(values(model), " "), table.concat(model.array:totable(), " "))
  else
    support.raises("freed", model.array.totable, model.array)
  end
end

local function operate(slots)
  local operands, length = {}, math.huge
  for i = 1, 3 do
    local slot = random(SLOTS)
    slots[slot] = alive(slots[slot]) and slots[slot] or create()
    operands[i], length = slots[slot], math.min(length, #slots[slot].positions)
  end
  local step = steps[random(#steps)]
  return step(prefix(operands[1], length), prefix(operands[2], length), prefix(operands[3], length))
end

local function play(seed)
  math.randomseed(seed)
  local slots = lists.of(SLOTS, create)
  for _ = 1, 500 do
    local roll, slot = random(100), random(SLOTS)
    if roll <= 8 then
      free(slots[slot])
    elseif roll <= 20 then
      check(slots[slot])
    elseif roll == 21 then
      collectgarbage()
    elseif roll == 22 then
      cuda.trim()
    else
      slots[slot] = operate(slots) or slots[slot]
    end
  end
  for _, model in ipairs(slots) do
    check(model)
  end
end

describe("random sequences of create, view, operate, free and collect", function()
  for seed = 1, 4 do
    it("agree with the model for seed " .. seed, function()
      play(seed)
    end)
  end
end)
