-- What the formats share: reading at a place, and giving up on a file.
local source = {}

local Problem = {}

---Gives up. The public function then returns nil and this message.
---@param condition any
---@param cause string? a format
---@param ... any
function source.require(condition, cause, ...)
  if not condition then
    error(
      setmetatable({ cause = select("#", ...) > 0 and (cause or ""):format(...) or cause }, Problem)
    )
  end
end

---For the results of a function that fails with nil and a message.
---@param prefix string
---@return any ...
function source.checked(prefix, result, ...)
  source.require(result, "%s%s", prefix, (...))
  return result, ...
end

---@param path string
---@return any ...
local function outcome(path, ok, result, ...)
  if ok then
    return result, ...
  elseif getmetatable(result) ~= Problem then
    error(result, 0)
  end
  return nil, ("%s: %s"):format(path, result.cause)
end

---Calls `fn`, and gives its results, or nil and why it gave up. Other errors pass through.
---@param path string
---@param fn function
---@return any ...
function source.attempt(path, fn, ...)
  return outcome(path, pcall(fn, ...))
end

---@param text string
---@return string
function source.shown(text)
  return (text:sub(1, 200):gsub("%c", "?"))
end

---How a message about an entry begins.
---@param name string?
---@return string
function source.about(name)
  return name and ("entry '%s': "):format(source.shown(name)) or ""
end

---Up to `count` bytes.
---@param file file*
---@param position integer
---@param count integer
---@return string
function source.read(file, position, count)
  source.require(file:seek("set", position), "cannot move about in the file")
  local bytes, cause = file:read(count)
  source.require(not cause, cause)
  return bytes or ""
end

source.MOST_ENTRIES = 100000
source.TOO_MANY_ENTRIES = ("more than %d entries"):format(source.MOST_ENTRIES)
source.MAX_DIMS = 8
source.LONGEST_INDEX = 16 << 20

---@param what string
---@param bytes integer
---@param limit integer? by default, that of a safetensors header or a zip's directory
function source.check_length(what, bytes, limit)
  limit = limit or source.LONGEST_INDEX
  source.require(bytes <= limit, "%s is longer than %d bytes", what, limit)
end

---The bytes of an array, if the module can have one of that shape.
---@param shape integer[]
---@param width integer
---@return integer? bytes
---@return string? cause
function source.bytes_of(shape, width)
  if #shape > source.MAX_DIMS then
    return nil, ("more than %d dimensions"):format(source.MAX_DIMS)
  end
  local bytes, room = width, math.maxinteger // width
  for _, length in ipairs(shape) do
    bytes, room = bytes * length, room // math.max(length, 1)
  end
  if room == 0 then
    return nil, "shape is too large"
  end
  return bytes
end

---@class (private) cuda.Entry
---@field name string?
---@field dtype any the module's name for it, or else the file's
---@field shape integer[]
---@field unusable string? why it cannot be loaded
---@field position integer where its bytes begin in the file
---@field method "bare"|"stored"|"deflated"
---@field packed integer how many they are there
---@field size integer and once unpacked
---@field sum integer
---@field skipped integer those before the values
---@field swapped boolean?
---@field fortran boolean?
---@field letter_width integer? for a string
---@field describe fun(self: cuda.Entry)? sets what the archive's index does not tell

return source
