-- What every spec file shares. The suite runs once for each device, named by LUA_CUDA_DEVICE.
local assert = require "luassert"
local busted = require "busted"
local core = require "cuda.core"
local cuda = require "cuda"
local shell = require "tools.shell"

local support = {}

support.device = cuda.device()
support.on_gpu = support.device:find "^cuda" ~= nil
support.on_delayed = support.device:find "^delayed" ~= nil

support.integers = { "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64" }
support.floats = { "float32", "float64" }
support.numbers = table.move(support.floats, 1, 2, 9, { table.unpack(support.integers) })
support.dtypes = { "bool", table.unpack(support.numbers) }

-- Gives an `it` whose specs are pending, with the reason, unless they can run here.
function support.it_if(condition, reason)
  return function(name, body)
    if condition then
      busted.it(name, body)
    else
      busted.pending(("%s (%s)"):format(name, reason))
    end
  end
end

support.it_on_gpu = support.it_if(support.on_gpu, "needs a GPU")
support.it_on_delayed = support.it_if(support.on_delayed, "needs the delayed back end")

-- Has work run in that mode, such as "eager", until the value that it gives is closed.
function support.mode(mode)
  local before = core.set_mode(mode)
  return setmetatable({}, { __close = function() core.set_mode(before) end })
end

-- Until it is closed, the delayed back end's programs are all slower than their steps.
function support.lagging()
  local lag = require("cuda.delayed").lag
  lag(true)
  return setmetatable({}, { __close = function() lag(false) end })
end

-- Asserts that the call raises an error that contains `text`, and returns the message.
function support.raises(text, fn, ...)
  local ok, message = pcall(fn, ...)
  assert.is_false(ok, "no error, where one was expected to say: " .. text)
  assert.matches(text, message, 1, true)
  return message
end

-- Runs a command, given word by word. Returns its stdout and stderr together, and its status.
function support.run(...)
  return shell.run { ... }
end

-- The same as a function that waits for them.
function support.start(...)
  return shell.start { ... }
end

--- The path of a new, empty folder, which the caller removes.
function support.new_folder()
  return support.run("mktemp", "-d"):match "[^\n]+"
end

support.lua = os.getenv "LUA" or "lua5.4"

-- Runs a chunk in a child process, where the global `cuda` is loaded, with any "NAME=value"s.
function support.child(source, ...)
  local words = { "env", ... }
  table.move({ support.lua, "-l", "cuda", "-e", source }, 1, 5, #words + 1, words)
  return support.run(table.unpack(words))
end

local info

-- The library that a failure is about, if the machine lacks it. Some specs hide one on purpose, so
-- another process is asked.
function support.missing_library(failure)
  failure = tostring(failure)
  info = info or failure:find "was not found" and support.child "print(cuda.info())"
  for title, complaint in (info or ""):gmatch "([^\n:]+): ([^\n:]- was not found)" do
    if failure:find(complaint, 1, true) then
      return title
    end
  end
end

return support
