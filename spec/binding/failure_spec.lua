local calls = require "spec.support.calls"
local cuda = require "cuda"
local support = require "spec.support"

describe("a failing allocation or back-end call", function()
  local function outstanding(delayed)
    calls.release()
    collectgarbage()
    collectgarbage()
    cuda.synchronize()
    cuda.trim()
    return { delayed.blocks(), cuda.memory().buffers, cuda.memory().used }
  end

  -- What a call returned and left in its arguments, where that can be compared between runs.
  local function contents(arguments, result)
    local texts = {}
    for _, value in pairs { result, table.unpack(arguments) } do
      local kind = cuda.type(value)
      texts[#texts + 1] = (kind == "array" or kind == "jagged") and tostring(value) or nil
    end
    return table.concat(texts, "\n")
  end

  -- Returns whether the call got as far as the nth step, and then what pcall gave.
  local function run(delayed, call, n)
    local arguments = call.arguments()
    cuda.randomseed(1)
    cuda.synchronize()
    cuda.trim()
    delayed.fail(n)
    local ok, result, message = pcall(call.fn, table.unpack(arguments))
    local fired = delayed.fail(0)
    cuda.set_memory_limit(nil)
    if not ok or result == nil and message then
      return fired, false, message or result
    end
    return fired, true, contents(arguments, result)
  end

  support.it_on_delayed("gives an error or the right result, and leaks nothing", function()
    local delayed = require "cuda.delayed"
    local valid, errors = calls.valid(), 0
    local before = outstanding(delayed)
    for _, call in ipairs(valid) do
      local _, _, expected = run(delayed, call, 0)
      local uninitialised = call.name:find "alloc" or call.name == "cuda.pinned"
      for n = 1, math.huge do
        local fired, ok, text = run(delayed, call, n)
        local label = ("%s, step %d: %s"):format(call.name, n, text)
        if ok then
          assert(uninitialised or text == expected, label)
        else
          assert(fired and (text:find "injected" or text:find "memory"), label)
          errors = errors + 1
        end
        if not fired then
          break
        end
      end
    end
    assert.is_true(errors > #valid)
    assert.same(before, outstanding(delayed))
  end)

  support.it_on_delayed("while a device opens leaves it able to open later", function()
    local output, status = support.child [[
      local delayed = require "cuda.delayed"
      for n = 1, math.huge do
        delayed.fail(n)
        local ok, message = pcall(cuda.use, "delayed:1")
        delayed.fail(0)
        if ok then break end
        assert(delayed.blocks() == 0, message)
      end
      print(cuda.ones(1, "int8")[1])
    ]]
    assert.same({ "1\n", 0 }, { output, status })
  end)
end)
