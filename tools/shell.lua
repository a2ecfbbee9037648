-- Running commands, for the specs, the benchmark and the test runner.
local shell = {}

---Starts a command, given word by word. The function that it gives waits for it.
---@param words (string|integer)[]
---@return fun(): string, integer finish gives its stdout and stderr together, and its status
function shell.start(words)
  local quoted = {}
  for i, word in ipairs(words) do
    quoted[i] = "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
  end
  -- Under compute-sanitizer, the profiler marks of NCCL and CuPy would hang in a child.
  local line = ("unset NVTX_INJECTION64_PATH; %s 2>&1"):format(table.concat(quoted, " "))
  local pipe = assert(io.popen(line))
  return function()
    local output = pipe:read "a"
    local _, how, status = pipe:close()
    return output, how == "exit" and status or 128 + status
  end
end

---@param words (string|integer)[]
---@return string output
---@return integer status
function shell.run(words)
  return shell.start(words)()
end

return shell
