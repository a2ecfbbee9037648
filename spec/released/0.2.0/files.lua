local cuda = require "cuda"
local pin = ...

for _, file in ipairs { "stored.npz", "deflated.npz", "model.safetensors" } do
  local entries, metadata = assert(cuda.load("spec/released/0.2.0/" .. file))
  local names = {}
  for name in pairs(entries) do names[#names + 1] = name end
  table.sort(names)
  pin(file, names, metadata)
  for _, name in ipairs(names) do pin(file .. ": " .. name, entries[name]) end
end
for _, dtype in ipairs { "float16", "complex64", "complex128" } do
  pin(dtype, cuda.load("spec/released/0.2.0/" .. dtype .. ".npy"))
end
