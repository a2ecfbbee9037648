local cuda = require "cuda"
local pin = ...

for _, file in ipairs { "table.parquet", "table.csv" } do
  local path = "spec/released/0.3.0/" .. file
  local t, metadata = assert(cuda.load(path))
  pin(file, metadata)
  for _, column in ipairs(cuda.contents(path)) do
    pin(file .. ": " .. column.name, column, t[column.name])
  end
end

local base = os.tmpname()
local columns = { n = cuda.range(1, 3), x = cuda.array { 0.5, 0 / 0, 2 }, s = { "=1", false, "c" } }
for _, extension in ipairs { ".parquet", ".csv" } do
  local path = base .. extension
  assert(cuda.save(path, columns, { names = { "x", "n", "s" } }))
  pin("saved as " .. extension, cuda.contents(path)[1].name, (cuda.load(path)))
  pin("part of " .. extension,
    (cuda.load(path, { names = { "n" }, rows = { 2, 3 }, dtypes = { n = "int8" } })))
  assert(os.remove(path))
end

assert(io.open(base, "w")):write("title\n1;0,5 # a note\n?;2\n"):close()
pin("options for CSV", (cuda.load(base, { format = "csv", separator = ";", decimal = ",", skip = 1,
  header = false, comment = "#", na = "?", missing = -1, encoding = "windows-1252" })))
assert(os.remove(base))
