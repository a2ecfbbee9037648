-- How functions that are written in Lua join the module. A body gets its arguments checked, with
-- each option as one more parameter. csrc/binding/args/signature.h has the notation.
local core = require "cuda.core"

local define = {}

---An operation that is made of others. It runs as if under `fuse`, on its first array's device.
---@param signature string
---@param body function
function define.composed(signature, body)
  core.define(signature, "fallback", body)
end

---The same for a step of the module's own, whose recurring calls then need no Lua. Gives it.
---@param signature string
---@param body function
---@return function
function define.private(signature, body)
  define.composed("core." .. signature, body)
  return core[signature:match "^[%w_]+"]
end

---A function that is only called, and so may yield.
---@param signature string
---@param body function
function define.plain(signature, body)
  core.define(signature, "plain", body)
end

---@param name any a function, or its name
---@return function
function define.named(name)
  return core.public[name] or core.methods.jagged[name] or core.methods.array[name] or core[name]
    or core.metatables.array[name] or name
end

---@param form string
---@return fun(name: string|function, body: function)
local function form_of(form)
  return function(name, body)
    core.define(define.named(name), form, body)
  end
end

---Takes the calls of a primitive that its implementation does not apply to.
define.fallback = form_of "fallback"
---Takes the calls whose first array is jagged.
define.jagged = form_of "jagged"
---Takes the calls that have something complex where the signature says "real".
define.complex = form_of "complex"
---Takes the calls that have a tracked argument, unless a jagged form does.
define.rule = form_of "rule"
---Follows such a call of a primitive, and gets its result first. It is quicker than a rule, which
---then only takes those with an `out` or a tracked number, or that give a value or have a form.
define.link = form_of "link"

return define
