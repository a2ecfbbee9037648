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
