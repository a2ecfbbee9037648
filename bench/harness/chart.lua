-- An SVG bar chart of the ratios to other programs, on a logarithmic scale.
local programs = require "bench.workloads.programs"

local WIDTH, LINE, TOP = 860, 20, 64
local LEVEL_X, PER_DOUBLING = 560, 60 -- where a ratio of 1 lies, and how far 2 is from it
local LEAST, MOST = -4, 4 -- doublings shown

-- One row of each kind, after the whole programs.
local SHOWN = {
  "Lorenz", "small network", "recurrent cell",
  "plain formula, large", "plain formula, small", "a + b, small", "matmul", "solve", "fft",
  "sort, medium", "top 10 by row", "row sum, short", "bags of embeddings, skewed",
  "sparse product, medium", "Llama token", "Llama token, in a graph", "list to device",
  "start to first result",
}
for i, program in ipairs(programs) do
  table.insert(SHOWN, i, program.name)
end

local function x_of(ratio)
  return LEVEL_X + PER_DOUBLING * math.max(LEAST, math.min(MOST, math.log(ratio, 2)))
end

local function text(x, y, anchor, words)
  local escaped = words:gsub("[<&]", { ["<"] = "&lt;", ["&"] = "&amp;" })
  return ('<text x="%.0f" y="%d" text-anchor="%s">%s</text>'):format(x, y, anchor, escaped)
end

local function box(from, to, y, height, colour)
  local template = '<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>'
  return template:format(math.min(from, to), y, math.max(1, math.abs(to - from)), height, colour)
end

local function bar(row, y)
  local x = x_of(row.ratio)
  return table.concat {
    text(x_of(2 ^ LEAST) - 10, y + 12, "end", ("%s, against %s"):format(row.name, row.rival)),
    box(LEVEL_X, x, y, LINE - 5, row.ratio < 1 and "#d9822b" or "#2c6fbb"),
    text(math.max(x, LEVEL_X) + 5, y + 12, "start", ("%.2f×"):format(row.ratio)),
  }
end

---@param title string
---@param rows bench.Row[]
---@return string
return function(title, rows)
  local bars, by_name = {}, {}
  for _, row in ipairs(rows) do
    by_name[row.name] = row.ratio and not row.bytes and row or by_name[row.name]
  end
  for _, name in ipairs(SHOWN) do
    bars[#bars + 1] = by_name[name] and bar(by_name[name], TOP + #bars * LINE)
  end

  local height = TOP + #bars * LINE + 10
  local parts = {
    ('<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" '
      .. 'font-size="12">'):format(WIDTH, height),
    box(0, WIDTH, 0, height, "white"),
    text(WIDTH / 2, 18, "middle", title),
    text(WIDTH / 2, 34, "middle", "Speed over the fastest peer's. Orange bars are slower."),
  }
  for doublings = LEAST, MOST do
    local x = x_of(2 ^ doublings)
    table.insert(parts, text(x, TOP - 8, "middle", ("%g×"):format(2 ^ doublings)))
    table.insert(parts, box(x, x, TOP - 4, height - TOP, doublings == 0 and "#555" or "#e4e4e4"))
  end
  return table.concat(parts, "\n") .. "\n" .. table.concat(bars, "\n") .. "\n</svg>\n"
end
