-- Reads NVRTC's complaints about source that was written for nvcc.
local log = {}

local MOST_LINES = 12

---Goes through the line numbers of host functions and variables, and the text of each.
---@param message string
---@return fun(): string?, string?
function log.host_code(message)
  return message:gmatch "\nkernel%((%d+)%): error: [^\n]*not allowed in JIT mode[^\n]*\n%s*([^\n]*)"
end

---@param message string
---@return string? line, string? header
local function missing_header(message)
  return message:match '\nkernel%((%d+)%): catastrophic error: cannot open source file "(.-)"'
end

---The message, or one that says what to do instead.
---@param message string
---@return string
function log.explain(message)
  local line, header = missing_header(message)
  -- A recent Thrust goes on to include CUB's host code, which ends the log with an #error.
  local earlier = message:gsub("[^\n]*#error directive.*", "")
  if earlier:find "/thrust/" and not earlier:find "/cub/" or (header or ""):find "^thrust/" then
    return "cannot compile the kernel: Thrust is for host code; use arrays, or CUB within a kernel"
  elseif line then
    return ("cannot compile the kernel: line %s includes %s, which was not found; remove it if it "
      .. 'is for host code, or give its folder as { flags = { "-Ifolder" } }'):format(line, header)
  end
  local lines, seen = {}, {}
  for number, code in log.host_code(message) do
    if code:find "__global__" then -- with an unknown type, a kernel reads as a variable
      return message
    elseif not seen[number] and not code:find "constexpr" then
      lines[#lines + 1], seen[number] = ("\n  line %s: %s"):format(number, code:sub(1, 80)), true
    end
  end
  return lines[1] and "cannot compile the kernel: it has host code. Remove these functions and "
    .. "variables, and do their work in Lua; mark any that a kernel uses as __device__"
    .. table.concat(lines, "", 1, math.min(#lines, MOST_LINES))
    .. (#lines > MOST_LINES and "\n  and more" or "") or message
end

return log
