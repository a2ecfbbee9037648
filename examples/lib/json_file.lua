-- Reads a file that holds a JSON object. Needs the rock dkjson, which Debian calls lua-dkjson.
local json = require "dkjson"

---Gives what `use` makes of the file's object, or nil and what is wrong, after the path.
---@generic T
---@param path string
---@param use fun(object: table): T raises an error to refuse the object
---@return T?, string?
return function(path, use)
  local file <close>, message = io.open(path, "rb")
  if not file then return nil, message end
  local ok, result = pcall(function()
    local text, failure = file:read "a"
    if not text then error(failure, 0) end
    local object, _, problem = json.decode(text)
    if type(object) ~= "table" then error(problem or "expected a JSON object", 0) end
    return use(object)
  end)
  if ok then return result end
  return nil, path .. ": " .. result
end
