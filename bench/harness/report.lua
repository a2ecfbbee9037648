-- Judged results as a Markdown table, aligned so that it reads well in a terminal too.

local function three_digits(x)
  return (x >= 99.95 and "%.0f" or x >= 9.995 and "%.1f" or "%.2f"):format(x)
end

local function amount(value, unit)
  if unit == "arrays" then
    return ("%.0f arrays"):format(value)
  elseif unit == "count" then
    return ("%.0f"):format(value)
  elseif unit == "share" then
    return ("%.1f%%"):format(100 * value)
  elseif unit == "bytes" then
    return ("%.0f MiB"):format(value / 2 ^ 20)
  elseif value < 0.01 then
    return three_digits(value * 1e6) .. " µs"
  end
  return three_digits(value * 1e3) .. " ms"
end

local function cells(row)
  return {
    row.name,
    row.ours and amount(row.ours, row.unit) or "-",
    row.rival or "-",
    row.theirs and amount(row.theirs, row.unit) or "-",
    row.ratio and (row.ratio < 1 and "**%s**" or "%s"):format(three_digits(row.ratio)) or "-",
    row.limit and "< " .. amount(row.limit, row.unit)
      or row.target and three_digits(row.target) or "-",
    row.met and "yes" or row.met == false and "NO" or "-",
  }
end

local function aligned(lines)
  local rule = {}
  for column = 1, #lines[1] do
    local width = 0
    for _, line in ipairs(lines) do
      width = math.max(width, utf8.len(line[column]) --[[@as integer]])
    end
    for _, line in ipairs(lines) do
      line[column] = line[column] .. (" "):rep(width - utf8.len(line[column]))
    end
    rule[column] = ("-"):rep(width)
  end
  table.insert(lines, 2, rule)
  for i, line in ipairs(lines) do
    lines[i] = "|" .. table.concat(line, "|") .. "|"
  end
  return table.concat(lines, "\n")
end

---@param title string
---@param results bench.Results
---@return string
return function(title, results)
  local lines = { { "work", "ours", "against", "theirs", "ratio", "target", "met" } }
  local met, judged = 0, 0
  for _, row in ipairs(results.rows) do
    table.insert(lines, cells(row))
    met = met + (row.met and 1 or 0)
    judged = judged + (row.met ~= nil and 1 or 0)
  end
  return ("%s\n\n%s\n\n%d of %d targets met. The ratio is theirs over ours, so more is better; "
    .. "those under 1 are bold.\n\n- %s\n"):format(title, aligned(lines), met, judged,
      table.concat(results.notes, "\n- "))
end
