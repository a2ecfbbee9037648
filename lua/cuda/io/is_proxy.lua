-- Whether reading a table raw would miss some of what it stands for.
local LONGEST_CHAIN = 16

---@param value any
---@return boolean
local function is_string(value)
  return type(value) == "string"
end

---@param given table
---@param is_content? fun(value: any): any tells inherited content from a class's own fields
---@return boolean
return function(given, is_content)
  for key, value in pairs(getmetatable(given) and given or {}) do
    if not rawequal(rawget(given, key), value) then
      return true
    end
  end
  local parent = given
  for _ = 1, LONGEST_CHAIN do
    local metatable = getmetatable(parent)
    parent = type(metatable) == "table" and rawget(metatable, "__index") or nil
    if type(parent) ~= "table" then
      return next(given) == nil and (parent ~= nil or type(metatable or {}) ~= "table")
    end
    for key, value in next, parent do
      if rawget(given, key) == nil and (is_content or is_string)(value) then
        return true
      end
    end
  end
  return false
end
