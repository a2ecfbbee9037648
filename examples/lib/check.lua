---Like `assert`, but it ends the program with the message alone.
---@generic T
---@param value T?
---@param message string?
---@return T, any
return function(value, message)
  if not value then
    io.stderr:write(message, "\n")
    os.exit(1)
  end
  return value, message
end
