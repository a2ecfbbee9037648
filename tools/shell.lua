-- Running commands, for the specs, the benchmark and the test runner.
local shell = {}

---Runs a command, given word by word. Returns its stdout and stderr together, and its status.
---@param words (string|integer)[]
---@return string output
---@return integer status
function shell.run(words)
  local quoted = {}
  for i, word in ipairs(words) do
    quoted[i] = "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
  end
  local pipe = assert(io.popen(table.concat(quoted, " ") .. " 2>&1"))
  local output = pipe:read "a"
  local _, how, status = pipe:close()
  return output, how == "exit" and status or 128 + status
end

return shell
