-- Row lengths that stress jagged arrays, and jagged operands with their plain Lua twins.
local cuda = require "cuda"
local data = require "spec.support.data"
local lists = require "spec.support.lists"
local model = require "spec.support.model"

local rows = {}

local TILE = 1024

local function repeated(count, length)
  return lists.of(count, function() return length end)
end

local function between(count, low, high)
  return lists.of(count, function() return math.random(low, high) end)
end

local function skewed(count, longest)
  return lists.of(count, function() return math.floor(longest ^ (math.random() ^ 4)) - 1 end)
end

local function shapes()
  return data.plus_large({
    { "no rows", {} },
    { "only empty rows", repeated(300, 0) },
    { "one value", { 1 } },
    { "runs of empty rows", model.join {
      repeated(300, 0), { 5 }, repeated(TILE + 9, 0), { TILE - 5 }, repeated(300, 0), { 3 },
      repeated(300, 0),
    } },
    { "rows of one", repeated(TILE + 1, 1) },
    { "short rows", between(900, 0, 5) },
    { "ends on threads, words and warps", { 16, 16, 15, 17, 64, 63, 1, 65, 255, 512, 1, 511 } },
    { "ends on tiles", { TILE, 0, TILE - 1, 1, 2 * TILE, 0 } },
    { "rows across tiles", { 3, 2 * TILE + 70, 0, 1, TILE - 73 } },
    { "skewed rows", skewed(120, 1000) },
  }, {
    { "equal rows", repeated(700, 32) },
    { "middling rows", between(90, 100, 700) },
    { "many skewed rows", skewed(1000, 5000) },
  })
end

function rows.split(values, lengths)
  local last = 0
  return model.map(lengths, function(length)
    last = last + length
    return table.move(values, last - length + 1, last, 1, {})
  end)
end

-- A jagged array over `values`, dense or in a random layout, and its rows as Lua lists.
function rows.make(values, dtype, lengths)
  local layout = data.choose { "dense", data.choose(data.flat_layouts) }
  if #values == 0 then layout = "dense" end
  return cuda.unflatten(data.array(values, dtype, layout), lengths), rows.split(values, lengths)
end

-- Calls `visit(lengths, count of values, name)` for each shape.
function rows.each_shape(visit)
  for _, shape in ipairs(shapes()) do visit(shape[2], model.sum(shape[2]), shape[1]) end
end

-- Asserts that a jagged array holds these rows.
function rows.same(expected, jagged, label)
  local lengths = model.map(expected, function(row) return #row end)
  data.same(lengths, jagged:lengths(), label .. ", lengths")
  data.same(model.join(expected), jagged.values, label)
end

return rows
