-- Plain Lua lists, as inputs and as expected values.
local lists = {}

-- The list of `fn(i)` for i from 1 to `length`.
function lists.of(length, fn)
  local list = {}
  for i = 1, length do
    list[i] = fn(i)
  end
  return list
end

-- The integers of a numeric `for`.
function lists.range(first, last, step)
  local list = {}
  for value = first, last, step or 1 do
    list[#list + 1] = value
  end
  return list
end

-- The lowest and highest Lua value of a dtype. Those of uint64 are bit patterns.
function lists.extremes(dtype)
  local special = {
    bool = { false, true },
    uint64 = { 0, -1 },
    float32 = { -0x1.fffffep127, 0x1.fffffep127 },
    float64 = { -0x1.fffffffffffffp1023, 0x1.fffffffffffffp1023 },
  }
  if special[dtype] then
    return special[dtype]
  end
  local bits = tonumber(dtype:match "%d+")
  local low = dtype:find "^u" and 0 or -(1 << bits - 1)
  return { low, low + (1 << bits) - 1 }
end

-- Values that fit the dtype, whose period of 61 lines up with no vector or block.
function lists.pattern(length, dtype)
  return lists.of(length, function(i)
    if dtype == "bool" then
      return i % 61 % 3 == 1
    end
    return i * 7 % 61
  end)
end

return lists
