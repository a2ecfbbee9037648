-- spec/oracle/jagged.py writes the answers, and describes them.
local cuda = require "cuda"
local lists = require "spec.support.lists"
local model = require "spec.support.model"

local function numbers(count, inner)
  local i = cuda.range(1, count * (inner or 1))
  return (i * i // 3 % 41 - 20):reshape { count, inner }
end

-- The sum, and that of its terms' sizes.
local function weighed(array)
  local x, i = array:astype("float64"):reshape(array.size), cuda.range(1, array.size)
  local terms = cuda.where(x:isnan(), 0.5, cuda.where(x:isinf(), x:sign() * 1e3, x))
    * (i * i % 1009 + 1)
  return terms:sum(), terms:abs():sum()
end

local function agrees(digest, result)
  local is_jagged = cuda.type(result) == "jagged"
  local layout, expected = digest:match "(.*)/(.*)"
  local sum, size = weighed(is_jagged and result.values or result)
  return weighed(is_jagged and result:lengths() or cuda.array(result.shape)) == tonumber(layout)
    and math.abs(sum - tonumber(expected)) <= 1e-12 * size
end

local function fields(line)
  local next_field = line:gmatch "[^\t]+"
  return lists.of(select(2, line:gsub("[^\t]+", "")), next_field)
end

local function compare_all(make)
  local lines, wrong, count = io.lines "spec/oracle/jagged.txt", {}, 0
  local names = fields(lines())
  local inputs = model.map(names, function(name)
    local lengths = {}
    for length in name:match("[^/]*"):gmatch "%d+" do
      lengths[#lengths + 1] = tonumber(length)
    end
    return make(numbers(model.sum(lengths), tonumber(name:match "/(.*)")), lengths)
  end)
  for line in lines do
    local digests, known =
      fields(line), { cuda = cuda, math = math, select = select, numbers = numbers }
    local compute = assert(load("return " .. digests[1], digests[1], "t", known))
    for i, j in ipairs(inputs) do
      known.j = j
      if digests[i + 1] ~= "-" then
        local ok, result = pcall(compute)
        wrong[#wrong + 1] = not (ok and agrees(digests[i + 1], result))
            and ("%s on %s: %s"):format(digests[1], names[i], ok and "differs" or result)
          or nil
        count = count + 1
      end
    end
  end
  assert.equal("", table.concat(wrong, "\n"))
  assert.is_true(count > 900)
end

describe("jagged arrays", function()
  it("give what Awkward Array gives", function() compare_all(cuda.unflatten) end)

  it("give the same as narrow, strided slices of longer ones", function()
    compare_all(function(values, lengths)
      local longer =
        cuda.concat { numbers(3, values.shape[2]), values, numbers(1, values.shape[2]) }
      local spaced = cuda.stack({ longer, longer }, -1):astype("int16"):unstack(-1)[2]
      return cuda.unflatten(spaced, model.join { { 3 }, lengths, { 1 } }):slice(2, -2)
    end)
  end)
end)
