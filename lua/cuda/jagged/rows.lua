-- The steps that operations on jagged arrays share. Their arguments have been checked.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

local rows = {}

---@param j any
---@return any
function rows.starts(j)
  return j.offsets:slice(1, -2)
end

---Waits, the first time for these rows.
---@param j any
---@return integer
function rows.longest(j)
  local known = core.longest_row(j)
  return (known > 0 or #j.values == 0) and known or core.longest_row(j, j:lengths():max())
end

---For each item, its place among all of them, from 1.
---@param j any
---@return any
function rows.numbers(j)
  local count = #j.values
  return core.with_rows(cuda.range(1, count, 1, count < 1 << 31 and "int32" or "int64"), j)
end

---@param j any
---@return any
function rows.positions(j)
  return rows.numbers(j) - rows.starts(j)
end

---The sum of some lengths, tried in floats first unless `at_most` rules out an overflow. Waits.
---@param at_most number
---@param count fun(dtype: cuda.Dtype): any
---@return integer
function rows.total(at_most, count)
  check.that(at_most < 2 ^ 62 or count("float64"):sum() < 2 ^ 62, 0, "the result is too large")
  return count("int64"):sum()
end

---@param lengths any
---@return any
function rows.offsets_for(lengths)
  return cuda.concat({ cuda.zeros(1, "int64"), lengths }):cumsum()
end

---Row r has `lengths[r]` of the values, `step` apart, the first of them at `firsts[r]`.
---@param total integer of the lengths
---@param step integer
---@return any
function rows.runs(values, firsts, lengths, total, step)
  local result = cuda.alloc(shapes.replace(values.shape, 1, total), values.dtype)
  result = core.with_offsets(result, rows.offsets_for(lengths))
  local origins = firsts - (rows.starts(result) + 1) * step
  return result:set(values:take(rows.numbers(result):astype "int64" * step + origins))
end

---The rows that the indices pick. Waits.
---@return any
function rows.take(j, indices)
  local starts = rows.starts(j):take(indices)
  local lengths = j.offsets:slice(2):take(indices) - starts
  local total = rows.total(#j.values * 1.0 * #indices, function(dtype)
    return lengths:astype(dtype)
  end)
  return rows.runs(j.values, starts + 1, lengths, total, 1)
end

---The same run of each row, with the bounds of `string.sub`. Waits.
---@param first integer
---@param last integer
---@param step integer
---@return any
function rows.slice(j, first, last, step)
  local lengths, reach = j:lengths(), #j.values + 1
  local function place(bound)
    return lengths * (bound < 0 and 1 or 0)
      + (bound < 0 and math.max(bound, -reach) + 1 or math.min(bound, reach))
  end
  local low, high = place(first):maximum(1), place(last):minimum(lengths)
  step = math.max(-reach, math.min(step, reach))
  local counts = ((high - low) // math.abs(step) + 1):maximum(0)
  return rows.runs(
    j.values,
    rows.starts(j) + (step > 0 and low or high),
    counts,
    counts:sum(),
    step
  )
end

---For each item, the one so many before it, which may be of an earlier row.
---@param distance integer
---@return any
function rows.earlier(j, distance)
  return j.values:take((rows.numbers(j):astype "int64" - distance):maximum(1))
end

---Each row's item at a position of its own, or for an empty row `missing`.
---@return any
function rows.pick(j, positions, missing)
  local values = j.values
  if #values == 0 then
    return cuda.full(shapes.replace(values.shape, 1, #j), missing, j.dtype)
  end
  local items = values:take((rows.starts(j) + positions):clamp(1, #values))
  return cuda.where(shapes.along(j:lengths(), 1, values.ndim):gt(0), items, missing)
end

---Calls a dense function on the values, and gives its results the rows again.
---@param fn function
---@return any ...
function rows.on_values(j, fn, ...)
  local results = { fn(j.values, ...) }
  for i, result in ipairs(results) do
    results[i] = core.with_rows(result, j)
  end
  return table.unpack(results)
end

return rows
