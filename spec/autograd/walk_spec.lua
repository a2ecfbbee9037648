-- Every public function that takes floats has a gradient, or is one of those that refuse.
local calls = require "spec.support.calls"
local cuda = require "cuda"
local gradients = require "spec.support.gradients"

local function set_of(names)
  local set = {}
  for name in names:gmatch "%S+" do set[name] = true end
  return set
end

local REFUSING = set_of [[
  linalg.eig linalg.eigvals array.reinterpret nn.adam nn.sgd
  array.item array.totable array.tobytes array.pointer array.address array.to_dlpack
  cuda.pointers cuda.save cuda.await cuda.graph kernel.launch kernel.set
  communicator.all_gather communicator.all_reduce communicator.broadcast communicator.exchange
  communicator.receive communicator.reduce_scatter communicator.send
]]
REFUSING["graph metatable.__call"] = true
-- What these give is no function of the values, or is a constant by design.
local UNCHECKED = set_of "cuda.time cuda.profile array.alloc_like array.detach"

-- Values near the sample's, which keeps a matrix definite; then in the domains of most functions.
local RANGES = { { -0.2, 0.2, is_near = true }, { 0.1, 0.9 }, { 1.1, 1.9 } }

local function is_array(value)
  return cuda.type(value) == "array" or cuda.type(value) == "jagged"
end

-- The call as a function of its arrays of floats, and those. It gets copies, which count among its
-- results, since it may write to them.
local function as_function(call, range, dtype, converts_integers)
  local arguments, point, place_of = call.arguments(), {}, {}
  for _, a in ipairs(gradients.leaves(arguments)) do
    if gradients.has_floats(a) or converts_integers and is_array(a) and a.dtype:find "int" then
      local wide = a:astype(a.dtype:find "complex" and "complex128" or dtype)
      place_of[a] = #point + 1
      point[#point + 1] =
        gradients.random_like(wide, range[1], range[2]) + (range.is_near and wide or 0)
    end
  end
  return function(arrays)
    local own = gradients.map(function(value)
      return place_of[value] and arrays[place_of[value]]:copy() or value
    end, arguments)
    local results = { call.fn(table.unpack(own, 1, arguments.n)) }
    -- A vector's sign or phase is arbitrary.
    for i, result in ipairs((call.key == "eigh" or call.key == "svd") and results or {}) do
      results[i] = result:abs()
    end
    return UNCHECKED[call.name] and {} or results, own
  end, point
end

local function gives_numbers(fn, point)
  local ok, results, arguments = pcall(fn, point)
  for _, a in ipairs(ok and gradients.leaves { results, arguments } or {}) do
    ok = ok and not (gradients.has_floats(a) and a.size > 0 and a:isnan():all())
  end
  return ok and point[1]
end

-- Gives nil if the call does not take such arrays, and else whether it passed, and the message.
local function try(call, dtype, converts_integers)
  for _, range in ipairs(RANGES) do
    local fn, point = as_function(call, range, dtype, converts_integers)
    if gives_numbers(fn, point) then return pcall(gradients.check, fn, point) end
  end
end

describe("a public function that takes floats", function()
  after_each(calls.release)

  it("has a gradient that agrees with differences to the second order, or refuses", function()
    math.randomseed(1)
    local checked, refused, faults = {}, {}, {}
    for _, call in ipairs((calls.valid())) do
      for kind = 1, 4 do
        local ok, message = try(call, kind <= 2 and "float64" or "complex128", kind % 2 == 0)
        local refuses = ok == false and message:find "detach.*custom_grad" and true or nil
        checked[call.name] = checked[call.name] or ok ~= nil or nil
        refused[call.name] = refused[call.name] or refuses
        if ok == false and message:find "was not found" then error(message, 0) end
        if ok == false and not (refuses and REFUSING[call.name]) then
          faults[#faults + 1] = ("%s, kind %d: %s"):format(call.name, kind, message)
        end
      end
    end
    assert.equal("", table.concat(faults, "\n"))
    local count = 0
    for name in pairs(checked) do
      count = count + 1
      assert.equal(REFUSING[name], refused[name], name)
    end
    assert.is_true(count > 200, count)
  end)
end)
