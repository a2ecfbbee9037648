-- The options of cuda.load and cuda.save. Anything but a table counts as none.
local check = require "cuda.check"

---@param name string the public function
---@param position integer
---@param given any
---@param known table<string, string> each option's Lua type
---@return table
return function(name, position, given, known)
  local options = {}
  for key, value in next, type(given) == "table" and given or options do
    check.that(type(key) == "string", name, position, "options go by name")
    local shown = key:sub(1, 40):gsub("%z", "?")
    check.that(known[key], name, position, ("unknown option '%s'"):format(shown))
    if type(value) ~= known[key] then
      check.refuse(name, position, value, ("option '%s': %s"):format(key, known[key]))
    end
    options[key] = value
  end
  return options
end
