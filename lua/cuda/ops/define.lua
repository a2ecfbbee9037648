-- How operations that are written in Lua join the module.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local dtypes = require "cuda.dtypes"
local shapes = require "cuda.ops.shapes"

local further_forms, complex_forms, jagged_forms = core.forms()

local define = {}

---@param name string
---@param fn function
---@param ... string the types that have it as a method
local function publish(name, fn, ...)
  core.public[name] = core.compose(name, fn)
  for _, type_name in ipairs { ... } do
    core.methods[type_name][name] = core.public[name]
  end
end

---@param name string
---@param fn function
---@return function
local function unless_jagged(name, fn)
  return function(a, ...)
    return (core.public.type(a) == "jagged" and jagged_forms[name] or fn)(a, ...)
  end
end

---A function that is no method.
---@param name string
---@param fn function
function define.plain(name, fn)
  publish(name, fn)
end

---A function of `cuda.linalg` or `cuda.fft`.
---@param namespace string
---@param name string
---@param fn function
function define.within(namespace, name, fn)
  core.public[namespace] = core.public[namespace] or {}
  core.public[namespace][name] = core.compose(name, fn)
end

---A function and method whose first argument is a dense array.
---@param name string
---@param fn function
function define.dense(name, fn)
  local function on_dense(a, ...)
    arguments.dense(1, a)
    return fn(a, ...)
  end
  publish(name, unless_jagged(name, on_dense), "array")
end

---The same for dense and jagged arrays.
---@param name string
---@param fn function
function define.common(name, fn)
  publish(name, function(a, ...)
    arguments.array(1, a)
    return fn(a, ...)
  end, "array", "jagged")
end

---A function and method that checks its first argument itself.
---@param name string
---@param fn function
function define.method(name, fn)
  publish(name, fn, "array", "jagged")
end

---Gives the result, or if there is an `out`, that with the result in it.
---@param position integer
---@param out any
---@param result any
---@return any
function define.deliver(position, out, result)
  if out == nil then
    return result
  end
  arguments.expect(dtypes.is_array(out), position, out, "array for the result")
  if dtypes.is_array(result) then
    arguments.same_device(position, result, out)
  end
  return out:set(result)
end

---The same, where `out` must have the result's own shape.
---@param position integer
---@param out any
---@param result any
---@return any
function define.deliver_exactly(position, out, result)
  if out ~= nil then
    arguments.array(position, out)
    local wanted, given = shapes.text(result.shape), shapes.text(out.shape)
    arguments.that(wanted == given, position, "the result has shape %s, not %s", wanted, given)
  end
  return define.deliver(position, out, result)
end

---An operation on so many operands and an optional `out`. `fn` gets halves as float32.
---@param name string
---@param arity integer
---@param fn function
function define.elementwise(name, arity, fn)
  define.method(name, function(...)
    local operands = { ... }
    for i = 1, arity do
      arguments.operand(i, operands[i])
    end
    local dtype = dtypes.common(table.unpack(operands, 1, arity))
    local is_half = dtypes.is_half(dtype)
    for i = 1, is_half and arity or 0 do
      operands[i] = dtypes.widen(operands[i])
    end
    local result = fn(table.unpack(operands, 1, arity))
    result = is_half and dtypes.kind(result) == "float" and dtypes.cast(result, dtype) or result
    return define.deliver(arity + 1, operands[arity + 1], result)
  end)
end

---Takes the calls of a function in C whose arguments only Lua understands.
---@param name string
---@param fn function
function define.further(name, fn)
  further_forms[name] = core.compose(name, unless_jagged(name, fn))
end

---Takes the calls of a dense function whose first argument is jagged. It is then a method too.
---@param name string
---@param fn function
function define.jagged(name, fn)
  jagged_forms[name] = core.compose(name, fn)
  core.methods.jagged[name] = core.methods.array[name]
end

---A method that only jagged arrays have.
---@param name string
---@param fn function
function define.jagged_method(name, fn)
  core.methods.jagged[name] = core.compose(name, function(j, ...)
    arguments.jagged(1, j)
    return fn(j, ...)
  end)
end

---A method of kernels or of modules.
---@param type_name string
---@param name string
---@param fn function
function define.method_of(type_name, name, fn)
  core.methods[type_name][name] = core.compose(name, function(object, ...)
    arguments.expect(core.public.type(object) == type_name, 1, object, type_name)
    return fn(object, ...)
  end)
end

---Takes its calls in which something is complex.
---@param name string
---@param fn function
function define.complex(name, fn)
  complex_forms[name] = core.compose(name, fn)
end

return define
