-- Writes a matrix as a BMP picture, which needs no compression and opens anywhere.
local cuda = require "cuda"

local picture = {}

-- 256 colours, each blue, green, red and a spare byte: black, purple, orange, then white.
local function palette()
  local colours = {}
  for level = 0, 255 do
    local t = level / 255
    local red, green = math.min(1, 1.6 * t), t ^ 2
    local blue = math.max(0.55 * math.sin(math.min(1, t / 0.65) * math.pi), 4 * t - 3)
    colours[level + 1] = string.pack("BBBx", 255 * blue // 1, 255 * green // 1, 255 * red // 1)
  end
  return table.concat(colours)
end

---Saves a matrix of brightnesses from 0 to 1, with its first row at the top.
---@param path string
---@param brightness any
---@return string report
function picture.save(path, brightness)
  local height, width = table.unpack(brightness.shape)
  local pixels = cuda.zeros({ height, (width + 3) // 4 * 4 }, "uint8") -- rows are padded to 4 bytes
  pixels:slice(1, width, { axis = 2 }):set((brightness * 255):astype "uint8")

  local layout = string.pack("<I4i4i4I2I2", 40, width, -height, 1, 8) .. ("\0"):rep(24) .. palette()
  local start = 14 + #layout
  local header = string.pack("<c2I4I4I4", "BM", start + pixels.nbytes, 0, start)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(header, layout, pixels:tobytes()))
  assert(file:flush())
  return ("Wrote %s, %d by %d"):format(path, width, height)
end

return picture
