local cuda = require "cuda"
local support = require "spec.support"

describe("Ctrl-C", function()
  local it_on_cpu = support.it_if(support.device == "cpu", "needs the CPU")

  -- The work that `interrupt` is called before would take days, or never end.
  local function child(source)
    return support.run("timeout", "-s", "KILL", "100", support.lua, "-l", "cuda", "-e", [[
      local function interrupt() os.execute "(sleep 0.2; kill -INT $PPID) &" end
      local function endless() return cuda.ones(1):broadcast_to(1 << 48):sum() end
    ]] .. source)
  end

  it_on_cpu("ends a script in the middle of long work", function()
    local output, status = child [[
      local picked = cuda.ones(2):take { 1 }
      local sums = picked:broadcast_to { 2, 1 << 47 }:sum(2)
      interrupt()
      cuda.synchronize()]]
    assert.matches("interrupted!", output)
    assert.equal(1, status)
  end)

  it_on_cpu("raises one error, which a script or a coroutine can catch", function()
    local catch = "interrupt() print((select(2, pcall(endless)):match 'interrupted!'))"
    local after = " print(cuda.ones(1 << 20, 'int32'):sum())"
    for _, source in ipairs { catch, ("coroutine.wrap(function() %s end)()"):format(catch) } do
      assert.same({ "interrupted!\n1048576\n", 0 }, { child(source .. after) })
    end
  end)

  for _, loop in ipairs { "while a[i] == 1 do end", "repeat out[i] = 1 until a[i] == 0" } do
    it_on_cpu("stops a kernel on any thread, and spoils what it writes: " .. loop, function()
      assert.same({ "false\tarray\tfreed\n", 0 }, { child(([[
        local a, out = cuda.zeros(1 << 16), cuda.zeros(1 << 16)
        a[30000] = 1
        local function kernel(i)
          %s
          out[i] = 2
        end
        cuda.parallel_for(1, kernel)
        interrupt()
        local ok = pcall(cuda.parallel_for, #a, kernel)
        print(ok, cuda.type(a), cuda.type(out))]]):format(loop)) })
    end)
  end

  it_on_cpu("does not resume deferred work that the script has dropped", function()
    assert.same({ "false\t6\n", 0 }, { child [[
      local kept = cuda.ones(3, "int32")
      interrupt()
      local ok = pcall(function()
        local sums = kept:slice(1, 1):broadcast_to({ 2, 1 << 47 }):sum(2) + 1
        kept = kept + 1
        return sums:sum()
      end)
      cuda.synchronize()
      print(ok, kept:sum())]] })
  end)

  it_on_cpu("lets short writes finish", function()
    assert.same({ "true\n", 0 }, { child [[
      local a = cuda.zeros(1 << 20)
      interrupt()
      pcall(function() while true do a:add(1, a) end end)
      print(a:min() == a:max())]] })
  end)

  it_on_cpu("is not mistaken for a debugger's hook", function()
    assert.same({ "done\n", 0 }, { child [[
      debug.sethook(function() end, "crl", 1)
      local size, seconds = 1 << 24, 0
      while seconds < 0.8 do
        size, seconds = size * 2, cuda.time(function() cuda.ones(1):broadcast_to(size):sum() end)
      end
      print "done"]] })
  end)
end)

describe("work that is interrupted at any point", function()
  -- Each gives the arrays that it wrote or made.
  local cases = {
    ["a deferred program"] = function(a) return a:sin() * a, a:reshape({ 4, -1 }):sum(2) end,
    ["a write"] = function(a) return a * 2, a:flip():add(a:cos(), a:flip()), a:sort() end,
    ["a deferred write"] = function(a) return a * 2, a:add(a:cos(), a), a:sort() end,
    ["a long sort"] = function(a) return a:sort(), a:argsort() end,
    ["a convolution"] = function(a) return a:convolve(a:slice(1, 100)) end,
    ["a put"] = function(a) return a:put(cuda.range(1, #a), 1, "add") end,
    ["a batch of products"] = function(a)
      local m = a:slice(1, 36):reshape { 4, 3, 3 }
      return m:matmul(m)
    end,
    ["a batch of decompositions"] = function(a)
      return cuda.linalg.inv(a:slice(1, 36):reshape { 4, 3, 3 })
    end,
    ["a graph"] = function(a)
      local b = a:copy()
      cuda.graph(function()
        a:add(1, a)
        b:sub(a:flip(), b)
      end)()
      return b
    end,
  }

  local function contents(...)
    local all = {}
    for i, array in ipairs { ... } do
      all[i] = array:tobytes()
    end
    return table.concat(all)
  end

  for name, case in pairs(cases) do
    support.it_on_delayed("leaves each array right or unusable: " .. name, function()
      local delayed = require "cuda.delayed"
      cuda.use "cpu"
      finally(function()
        delayed.interrupt(0)
        cuda.use(support.device)
      end)
      local function fresh()
        return cuda.range(1, 1 << 17, 1, "float64"):sqrt():cos()
      end
      local before, after = fresh():tobytes(), fresh()
      local expected, interruptions, n, rounds = contents(case(after)), 0, 1, 0
      repeat
        local a, results = fresh(), nil
        a:tobytes()
        delayed.interrupt(n)
        local ok, message = pcall(function()
          results = { case(a) }
          cuda.synchronize()
        end)
        local has_ended = delayed.interrupt(0) > 0
        assert(ok or message:find "interrupted!", message)
        assert.is_true(not results or contents(table.unpack(results)) == expected)
        assert.is_true(cuda.type(a) == "freed" or a:tobytes() == before
          or a:tobytes() == after:tobytes())
        -- On a busy machine, other threads may do all the work before this one looks.
        interruptions, n = interruptions + (ok and 0 or 1), has_ended and 1 or n + 1 + n // 8
        rounds = rounds + (has_ended and 1 or 0)
      until has_ended and interruptions > 1 or rounds == 10
      assert.is_true(interruptions > 1)
    end)
  end
end)
