-- Pairs of positions within rows. Each item first gets a row of its own, with its partners.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local rows = require "cuda.jagged.rows"

local cuda = core.public

---@param total integer
---@param partners fun(positions: any): any, any for each item how many, and how many it skips
---@return any, any
local function pair_up(j, total, partners)
  local firsts, seconds = cuda.alloc(total, "int64"), cuda.alloc(total, "int64")
  local positions = rows.positions(j)
  local counts, skipped = partners(positions)
  local by_item = core.with_offsets(firsts, rows.offsets_for(counts)):set(positions.values)
  core.with_rows(seconds, by_item):set(rows.positions(by_item) + skipped)
  local by_row = core.with_offsets(firsts, by_item.offsets:take(j.offsets + 1))
  return by_row, core.with_rows(seconds, by_row)
end

define.composed(":combinations(j: jagged)", function(j)
  local lengths = j:lengths()
  local twice = rows.total((#j.values) ^ 2, function(dtype)
    return lengths:astype(dtype) * (lengths - 1)
  end)
  return pair_up(j, twice // 2, function(positions)
    return (lengths - positions).values, positions.values
  end)
end)

define.composed(":cartesian(j: jagged, other: jagged)", function(j, k)
  check.that(#k == #j, 2, "%d rows expected, got %d", #j, #k)
  local lengths = k:lengths()
  local total = rows.total(#j.values * 1.0 * #k.values, function(dtype)
    return j:lengths():astype(dtype) * lengths
  end)
  return pair_up(j, total, function(positions)
    return (positions * 0 + lengths).values, 0
  end)
end)
