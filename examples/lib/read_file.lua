local check = require "check"

---Gives a file's bytes, or ends the program with the reason.
---@param path string
---@return string
return function(path)
  local file <close> = check(io.open(path, "rb"))
  local bytes, message = file:read "a"
  return (check(bytes, ("%s: %s"):format(path, message)))
end
