-- The three atomics, as plain Lua calls them. Gives each one's lc_merge, by the function itself.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"

local cuda = core.public

local merges = {}

for merge, names in ipairs {
  { "atomic_add", "add" }, { "atomic_min", "minimum" }, { "atomic_max", "maximum" },
} do
  local name, operation = names[1], cuda[names[2]]
  define.plain(name, function(a, index, value)
    local is_array = cuda.type(a) == "array"
    local kind = is_array and a.ndim == 1 and dtypes.kind(a)
    arguments.expect(kind == "integer" or kind == "float" or type(a) == "table", 1, a,
      "1-D array of real numbers, or list")
    index = arguments.integer(2, index)
    arguments.expect(math.type(value), 3, value, "number")
    local old = is_array and a[index] or not is_array and rawget(a, index)
    arguments.that(math.type(old), 2, "there is no number at index %d", index)
    if is_array then
      local element = a:slice(index, index)
      operation(element, cuda.full(1, value, a.dtype), element)
    else
      local result = operation(old, value)
      local winner = result == old and old or result == value and value -- with its own type
      rawset(a, index, name ~= "atomic_add" and winner or result)
    end
    return old
  end)
  merges[cuda[name]] = merge
end

return merges
