-- The table of primitives says truly what each does with its arrays.
local calls = require "spec.support.calls"
local core = require "cuda.core"
local costs = require "spec.support.costs"
local cuda = require "cuda"

local function is_array(value)
  return cuda.type(value) == "array" or cuda.type(value) == "jagged"
end

local function values_of(a)
  return a.values or a
end

local function shares_memory(a, b)
  local x, y = core.span(values_of(a)), core.span(values_of(b))
  return x:address() < y:address() + y.nbytes and y:address() < x:address() + x.nbytes
end

local function each_call(kinds, check)
  local count = 0
  for _, call in ipairs((calls.valid())) do
    local arguments = call.arguments()
    if kinds[core.primitive_kind(call.fn)] and is_array(arguments[1]) then
      count = count + 1
      check(function() return call.fn(table.unpack(arguments, 1, arguments.n)) end, arguments, call)
    end
  end
  assert.is_true(count >= 3)
end

describe("a primitive", function()
  after_each(calls.release)

  it("is not a composed operation, or any other function", function()
    assert.equal("elementwise", core.primitive_kind(cuda.add))
    assert.equal("view", core.primitive_kind(cuda.matrix_transpose))
    for _, other in ipairs { cuda.softmax, cuda.zeros, print, is_array, 1 } do
      assert.is_nil(core.primitive_kind(other))
    end
  end)

  it("that views shares its first argument's memory, and moves none of it", function()
    each_call({ view = true }, function(run, arguments, call)
      local is_dense = cuda.type(arguments[1]) == "array" and call.key ~= "unflatten"
      assert.is_true(not is_dense or costs(run).launches == 0, call.name)
      assert.is_true(cuda.type(arguments[1]) == "jagged" or shares_memory(run(), arguments[1]),
        call.name)
    end)
  end)

  it("that writes gives back its first argument", function()
    each_call({ write = true }, function(run, arguments, call)
      assert.is_true(rawequal(run(), arguments[1]), call.name)
    end)
  end)

  it("that computes leaves its first argument alone, unless that is its out", function()
    each_call({ computation = true, elementwise = true, reduction = true },
      function(run, arguments, call)
        local before, result = values_of(arguments[1]):tobytes(), run()
        if is_array(result) and not rawequal(result, arguments[1]) then
          assert.equal(before, values_of(arguments[1]):tobytes(), call.name)
          assert.is_false(shares_memory(result, arguments[1]), call.name)
        end
      end)
  end)
end)
