local cuda = require "cuda"
local pin = ...

local DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64"
local path = os.tmpname()
for dtype in DTYPES:gmatch "%S+" do
  local stored = "spec/released/0.1.0/npy/" .. dtype .. ".npy"
  local a, file <close> = cuda.load(stored), assert(io.open(stored, "rb"))
  local saved, again <close> = cuda.save(path, a), assert(io.open(path, "rb"))
  pin(dtype, a, saved, again:read "a" == file:read "a")
end
for i, a in ipairs { cuda.array(7), cuda.zeros { 0, 2 }, cuda.array({ { 1, 2 } }):transpose() } do
  pin("round trip " .. i, cuda.save(path, a), cuda.load(path)) -- the upgrade step of 0.3
end
os.remove(path)
local nothing, message = cuda.load(path)
pin("missing", nothing, type(message), (cuda.save(path .. "/a.npy", cuda.zeros(1))))
