-- What an optimizer keeps between steps.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"

local cuda = core.public

define.composed("core.no_steps(beside: array, count: count)", function(_, count)
  return cuda.zeros(count, "int64")
end)

---Makes all the state, as a flat table. What is given is copied.
---@param list cuda.Parameter[]
---@param moments string[]
---@param given table?
---@return table<string, any>
return function(list, moments, given)
  local state = {}
  local function add(key, start)
    local saved = given and rawget(given, key)
    check.that(not given or cuda.type(saved) == "array", 0,
      "the state has no array '%s', so it is for other parameters or options", key)
    if saved then
      check.that(shapes.same(saved.shape, start.shape) and saved.dtype == start.dtype, 0,
        "the state is for other parameters: its '%s' is %s of shape %s, not %s of shape %s", key,
        saved.dtype, saved.shape, start.dtype, start.shape)
      local moved <close> = saved.device ~= start.device and saved:to(start.device) or nil
      start:set(moved or saved)
    end
    state[key] = start
    return start
  end
  for _, each in ipairs(list) do
    local values = each.array.values or each.array
    local suffix = each.name ~= "" and "." .. each.name or ""
    local is_half = dtypes.is_half(values.dtype)
    for i, moment in ipairs(moments) do
      each.state[i] = add(moment .. suffix, values:zeros_like(is_half and "float32" or nil))
    end
    each.state[#moments + 1] = is_half and add("master" .. suffix, values:astype "float32") or nil
  end
  for key in next, given or {} do
    check.that(state[key] or key == "steps", 0,
      "the state has '%s' too, so it is for other parameters or options", tostring(key))
  end
  add("steps", core.no_steps(list[1].array, #list))
  return state
end
