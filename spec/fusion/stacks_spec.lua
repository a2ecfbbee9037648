local costs = require "spec.support.costs"
local cuda = require "cuda"
local fusion = require "spec.support.fusion"

local random, takes = fusion.random, fusion.takes
local LENGTH = 1 << 15

describe("a stack", function()
  for axis, shape in ipairs { { 3, LENGTH }, { LENGTH, 3 } } do
    local function slope(state)
      local x, y, z = table.unpack(cuda.unstack(state, axis))
      return cuda.stack({ 10 * (y - x), x * (28 - z) - y, x * y - 3 * z }, axis)
    end
    local function midpoint(state) return state + 0.01 * slope(state + 0.005 * slope(state)) end

    it("stays in registers from one formula to the next, along axis " .. axis, function()
      takes(1, 2, function(state) return midpoint(midpoint(state)) end,
        random(table.unpack(shape)))
    end)

    it("is stored once for several steps of a loop, along axis " .. axis, function()
      local state = random(table.unpack(shape))
      local spent = costs(function()
        for _ = 1, 40 do state = midpoint(state) end
      end)
      assert.is_true(spent.bytes < 45 * state.nbytes, spent.bytes / state.nbytes)
    end)
  end

  it("may have two parts, or six", function()
    takes(1, 2, function(a)
      local moved = a + 0.1 * cuda.stack { 2 * a[2], -a[1]:sin() }
      return moved + 0.1 * cuda.stack { 2 * moved[2], -moved[1]:sin() }
    end, random(2, LENGTH))
    takes(1, 7, function(a) return cuda.stack { a + 1, a + 2, a + 3, a * 4, a * 5, a * 6 } + a end)
  end)

  it("is not stored for a roll of one part, or a sum over the parts", function()
    takes(1, 2, function(a)
      local slopes = cuda.stack { a:roll(1, 1) - a, a:roll(1, 2) - a, a * 2 } * 0.5
      return slopes[1]:roll(-1, 1) + slopes[2]:roll(-1, 2) + slopes:max { axis = 1, keep = true }
    end)
  end)

  it("is stored if it is small, since its parts would take more calls", function()
    local a = random(3, 1024)
    local function traffic() return cuda.stack { a[1] + 1, a[2] + 2, a[3] + 3 } * 2 end
    assert.equal(4 * a.nbytes, costs(traffic).bytes)
  end)

  it("is stored once its parts are of no more use", function()
    local a = random(6, LENGTH)
    local function decay(state)
      for _ = 1, 200 do state = state * 0.9 + a end
    end
    local function apart() decay(cuda.stack { a[1] + 1, a[2] + 1, a[3] + 1, a[4], a[5], a[6] }) end
    assert.is_true(costs(apart).launches <= costs(decay, a).launches + 3)
  end)

  local pick = math.random
  local DTYPES = { "float32", "float32", "float64", "int16", "bfloat16" }

  fusion.agrees_with_eager(function(seed)
    math.randomseed(seed)
    local count, axis, rows, columns = pick(2, 7), pick(2) == 1 and 1 or 3, pick(126, 130), 130
    local source = (cuda.range(1, rows * columns) % 13):astype(DTYPES[pick(#DTYPES)])
    source = source:reshape { rows, columns }
    if seed % 2 == 0 then source:tobytes() end
    local function stack(part)
      local parts = {}
      for i = 1, count do parts[i] = part(i) end
      return cuda.stack(parts, axis)
    end
    local function part_of(a, i) return a[axis == 1 and i or { {}, {}, i }] end
    local a, seen = stack(function(i) return pick(5) == 1 and source or source + i end), {}
    local CHANGES = {
      function() return a + a % 3 end,
      function() return a:gt(4):where(a, source:expand_dims(axis)) end,
      function() return a - a:max { axis = axis, keep = true } end,
      function() return a + a:sum { axis = 2, keep = true } % 3 end,
      function() return a:flip(pick(3)) + a end,
      function() return a + a:roll(1, pick(3)) end,
      function() return a + stack(function() return part_of(a, pick(count)) % 5 end) end,
      function() return stack(function(i) return part_of(a, i):roll(i, pick(2)) - source end) end,
      function() return stack(function(i) return part_of(a, i):flip(pick(2)) end) end,
      function() return a + a:reshape({ count, -1 })[1][{ { 1, columns } }]:max {} end,
      function() return part_of(a, pick(count)):fill(1) and a end,
      function() return source:add(1, source) and a end,
      function() return a:add(1, a) end,
    }
    for _ = 1, pick(12) do
      a = CHANGES[pick(#CHANGES)]()
      seen[#seen + 1] = pick(4) == 1 and (pick(2) == 1 and a or part_of(a, 1) + 1) or nil
      if pick(6) == 1 then cuda.synchronize() end
      if pick(8) == 1 then collectgarbage "step" end
    end
    seen[#seen + 1] = a
    for i, each in ipairs(seen) do seen[i] = each:tobytes() end
    return table.concat(seen)
  end, 150)
end)
