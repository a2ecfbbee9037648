-- Which way up a picture is, by the EXIF data in its file. Where that is damaged, it is as it lies.
local source = require "cuda.io.source"

local ORIENTATION, LONGEST = 0x112, 1 << 20

---@param file file*
---@return string?
local function find_in_jpeg(file)
  local position, head = 2, source.read(file, 2, 10)
  while #head == 10 and head:byte() == 0xFF and head:byte(2) ~= 0xDA do
    local marker, length = (">xBI2"):unpack(head)
    if marker == 0xE1 and head:sub(5) == "Exif\0\0" then
      return source.read(file, position + 10, math.max(length - 8, 0))
    end
    position = position + (marker == 0xFF and 1 or 2 + length)
    head = source.read(file, position, 10)
  end
end

---@param file file*
---@return string?
local function find_in_png(file)
  local position, head = 8, source.read(file, 8, 8)
  while #head == 8 and head:sub(5) ~= "IEND" do
    local length = (">I4"):unpack(head)
    if head:sub(5) == "eXIf" then
      return (source.read(file, position + 8, math.min(length, LONGEST)):gsub("^Exif\0\0", ""))
    end
    position = position + 12 + length
    head = source.read(file, position, 8)
  end
end

---@param tiff string
---@return integer?
local function orientation_in(tiff)
  local order = tiff:find "^II" and "<" or ">"
  local first = (order .. "I4"):unpack(tiff, 5) + 1
  for i = 0, (order .. "I2"):unpack(tiff, first) - 1 do
    local tag, kind = (order .. "I2I2"):unpack(tiff, first + 2 + 12 * i)
    if tag == ORIENTATION then
      return ((order .. (kind == 4 and "I4" or "I2")):unpack(tiff, first + 10 + 12 * i))
    end
  end
end

---From 1, for upright, to 8.
---@param file file*
---@param format string
---@return integer
return function(file, format)
  local tiff = (format == "png" and find_in_png or find_in_jpeg)(file)
  local ok, orientation = pcall(orientation_in, tiff or "")
  return ok and orientation and orientation >= 1 and orientation <= 8 and orientation or 1
end
