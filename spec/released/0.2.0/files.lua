local cuda = require "cuda"
local pin = ...

local function sorted_names(entries)
  local names = {}
  for name in pairs(entries) do names[#names + 1] = name end
  table.sort(names)
  return names
end

for _, file in ipairs { "stored.npz", "deflated.npz", "model.safetensors" } do
  local entries, metadata = assert(cuda.load("spec/released/0.2.0/" .. file))
  pin(file, sorted_names(entries), metadata)
  for _, name in ipairs(sorted_names(entries)) do pin(file .. ": " .. name, entries[name]) end
end
for _, dtype in ipairs { "float16", "complex64", "complex128" } do
  pin(dtype, cuda.load("spec/released/0.2.0/" .. dtype .. ".npy"))
end
