local cuda = require "cuda"
local pin = ...

local function by_name(rows)
  table.sort(rows, function(a, b) return a.name < b.name end)
  return rows
end

for _, file in ipairs { "stored.npz", "deflated.npz", "model.safetensors" } do
  local path = "spec/released/0.2.0/" .. file
  local rows, metadata = cuda.contents(path)
  pin("contents of " .. file, by_name(rows), metadata)
  pin("names of " .. file, (cuda.load(path, { names = { "rows", "int8", "rows.offsets" } })))
end
pin("contents of one array", cuda.contents "spec/released/0.2.0/float16.npy")

local base = os.tmpname()
local entries = {
  turned = cuda.array({ { 1, 2 }, { 3, 4 } }, "float16"):transpose(),
  z = cuda.array({ { re = 1, im = -2 } }, "complex64"),
  ["layer.0/rows"] = cuda.jagged { { { 1, 2 } }, {} },
}
for i, form in ipairs { { ".npz" }, { ".npz", true }, { ".safetensors" }, { ".NPZ", false } } do
  local path = base .. form[1]
  local saved = cuda.save(path, entries, { metadata = { step = "100" }, compress = form[2] })
  assert(os.rename(path, base))
  local loaded, metadata = cuda.load(base)
  pin("by content " .. i, saved, loaded, metadata)
  pin("saved again " .. i, cuda.save(path, loaded, { metadata = metadata }), cuda.load(path))
  os.remove(path)
end

local npz, safetensors = base .. ".npz", base .. ".safetensors"
pin("strings", cuda.save(npz, { title = "é", none = "", raw = "\255" }), cuda.load(npz))
pin("no entries", cuda.save(safetensors, {}), cuda.load(safetensors))
local half = { h = cuda.array({ 1.5 }, "bfloat16") }
pin("bfloat16", cuda.save(safetensors, half), cuda.load(safetensors))
local nothing, message = cuda.save(npz, half)
pin("the old file stays", nothing, type(message), cuda.load(npz).title)
nothing, message = cuda.load(npz, { names = { "absent" } })
pin("an absent name", nothing, type(message))
for _, extension in ipairs { ".npy", ".bin", ".v2", "" } do
  pin("one array as '" .. extension .. "'", cuda.save(base .. extension, entries.z),
    cuda.load(base .. extension))
  os.remove(base .. extension)
end
os.remove(npz)
os.remove(safetensors)
nothing, message = cuda.contents(npz)
pin("no contents", nothing, type(message))
