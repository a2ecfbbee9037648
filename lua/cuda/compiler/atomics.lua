-- The three atomics, as plain Lua calls them. Gives each one's lc_merge, by the function itself.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"

local cuda = core.public

local merges = {}

for merge, names in ipairs {
  { "atomic_add", "add" }, { "atomic_min", "minimum" }, { "atomic_max", "maximum" },
} do
  local name, operation = names[1], cuda[names[2]]
  local signature = "cuda.%s(a: real vector|table, i: integer, value: number)"
  define.composed(signature:format(name), function(a, index, value)
    local is_array = type(a) ~= "table"
    check.that(not is_array or dtypes.kind(a) ~= "bool", 1, "numbers expected, got bool")
    local old = is_array and a[index] or not is_array and rawget(a, index)
    check.that(is_array and old or math.type(old), 2, "there is no number at index %d", index)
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
