-- Files for specs to write and read.
local assert = require "luassert"
local busted = require "busted"
local cuda = require "cuda"
local support = require "spec.support"

local files = {}

-- Each spec of the enclosing block gets an empty folder. Gives a function from a name to its path.
function files.new_folder_each()
  local folder
  busted.before_each(function() folder = support.new_folder() .. "/" end)
  busted.after_each(function() support.run("rm", "-r", folder) end)
  return function(name) return folder .. (name or "") end
end

function files.write(path, bytes)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  return path
end

function files.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

local function without_nan(value)
  if type(value) ~= "table" then return value ~= value and "nan" or value end
  local copy = {}
  for key, item in pairs(value) do copy[key] = without_nan(item) end
  return copy
end

-- The value with each array as { dtype, values }, and NaN as "nan", for assert.same.
function files.plain(value)
  if cuda.type(value) then return { value.dtype, without_nan(value:totable()) } end
  if type(value) ~= "table" then return without_nan(value) end
  local copy = {}
  for key, item in pairs(value) do copy[key] = files.plain(item) end
  return copy
end

-- For a call's results. A message about a missing library leaves the spec pending.
function files.refused(text, result, message)
  assert.is_nil(result, "it was taken, where a message was to say: " .. text)
  assert.matches(text, message, 1, true)
end

local function run_python(...)
  return support.run("env", "-u", "LD_PRELOAD", os.getenv "PYTHON" or "python3", "-c", ...)
end

-- An `it` for specs that need those modules of Python's.
function files.it_with_python(modules)
  local _, status = run_python("import " .. modules)
  return support.it_if(status == 0, "needs Python with " .. modules)
end

-- Runs a program with the paths in sys.argv.
function files.python(source, ...)
  local output, status = run_python(source, ...)
  assert.equal(0, status, output)
  return output
end

return files
