local costs = require "spec.support.costs"
local cuda = require "cuda"
local data = require "spec.support.data"
local installation = require "spec.support.installation"
local support = require "spec.support"

describe("a compiled program", function()
  local it_jits = support.it_if(installation.has_nvrtc and support.on_delayed,
    "needs NVRTC and the delayed back end")

  local function compilations(rows, columns)
    local a = cuda.random({ rows, columns }, "float32")
    local _ <close> = support.mode "compiled"
    return costs(function() return a:roll(1, 2) % a end).compilations
  end

  it_jits("is for one shape until it has had several, and then for all", function()
    local last = require("cuda.delayed").compiled_steps
    for shape = 1, 7 do
      assert.equal(shape <= 5 and 1 or 0, compilations(32, 8 * shape))
      assert.same({ shape < 5, true }, { select(2, last()) })
    end
    assert.equal(0, compilations(32, 8))
  end)

  -- The disk cache has the source in its key.
  it_jits("divides and takes roots a vec4 at a time, or as much of one as a row has", function()
    local copy <close> = installation.new()
    copy:run [[
      local a, b = cuda.random({ 8, 3 }, "float32"), cuda.random(3, "float32")
      require("cuda.core").set_mode "compiled"
      local _ = a:sqrt() / b
      cuda.synchronize()]]
    local entry = io.lines(copy:entries()[1], "a")()
    assert.matches("lc_roots<3>.*lc_quotients<3>", entry)
  end)

  it_jits("goes over its elements as suits their strides and widths", function()
    local function layout(shape, dtype, fn)
      local a = cuda.ones(shape, dtype)
      cuda.synchronize()
      local _ <close> = support.mode "compiled"
      costs(fn, a)
      return require("cuda.delayed").layout()
    end
    local grid = { 1024, 1024 }
    for expected, case in pairs {
      ["1 turns"] = { grid, "float32", function(a) return a * 2 + 1 end },
      ["2 turns"] = { grid, "bfloat16", function(a) return a * 2 + 1 end },
      ["4 turns"] = { { 1 << 23, 2 }, "uint8", function(a) return (a * 2):argmax(2) end },
      ["spread, 1 turns"] = { 1 << 20, "float32", function(a) return a:slice(2) * 2 + 1 end },
      ["patches, 2 turns"] = { grid, "float32", function(a) return a:roll(1, 1) + a end },
      ["patches, 1 turns"] = { { 512, 512 }, "float32", function(a)
        return a:repeat_each(2, 1):repeat_each(2, 2):transpose() + 1
      end },
    } do
      assert.equal(expected, layout(table.unpack(case)))
    end
    local function turn(a) return a:transpose() * 2 + 1 end
    assert.equal("patches, 1 turns", layout({ 1 << 16, 3 }, "float32", turn))
    assert.equal("spread, 1 turns", layout({ 1 << 12, 3 }, "float32", turn))
  end)

  it_jits("reads the coordinates of points by vectors that they share, in a fold", function()
    local copy <close> = installation.new()
    copy:run [[
      local points = cuda.frombytes(("\0"):rep(512 * 12), "float32"):reshape { 2, 256, 3 }
      require("cuda.core").set_mode "compiled"
      local _ = (points[{ {}, {}, 3 }] * points[{ {}, {}, 1 }]):sum(2):tobytes()]]
    local entry = io.lines(copy:entries()[1], "a")()
    assert.matches("plane<float, 3, 2>%(walk, layout, a0, 2.*<float, 3, 0>%(walk, layout, a0, 2",
      entry)
  end)

  it_jits("unrolls a fold only if its steps are few", function()
    for steps, unroll in pairs { [5] = 4, [10] = 2, [50] = 1 } do
      local copy <close> = installation.new()
      copy:run(([[
        local a = cuda.frombytes(("\0"):rep(1 << 20), "float32")
        require("cuda.core").set_mode "compiled"
        for _ = 1, %d do a = (a * a):abs() end
        a:sum()]]):format(steps))
      assert.equal(unroll, tonumber(io.lines(copy:entries()[1], "a")():match "UNROLL = (%d+)"))
    end
  end)

  it_jits("knows a small exponent, and multiplies to divide by a power of two", function()
    local copy <close> = installation.new()
    copy:run [[
      local a = cuda.frombytes(("\0"):rep(64), "float32")
      require("cuda.core").set_mode "compiled"
      local _ = a ^ -1.5 / 4
      cuda.synchronize()]]
    local entry = io.lines(copy:entries()[1], "a")()
    assert.matches("{{%-3 / 2%.", entry)
    assert.not_matches("lc_quotients<4>%(v", entry)
  end)

  support.it_on_gpu("writes all of padded rows, however many turns a thread takes", function()
    for _, case in ipairs {
      { 2047, 513, "float16" }, { 1026, 1025, "uint8" }, { 1031, 1027, "float32" },
    } do
      local a = cuda.randint(0, 9, { case[1], case[2] }):astype(case[3])
      local function bytes(mode)
        local _ <close> = support.mode(mode)
        return (a * a[1] + 1):tobytes() .. (a:roll(1, 1) + a:roll(-1, 2)):tobytes()
      end
      assert.is_true(bytes "eager" == bytes "compiled", case[3])
    end
  end)

  data.it_if_large("reaches elements beyond 2^31", function()
    local a = cuda.zeros({ 3, 1 << 30 }, "uint8")
    a[1][1], a[3][1 << 30] = 1, 2
    local modes = support.on_gpu and { "interpreted", "compiled" } or { "automatic" }
    for _, mode in ipairs(modes) do
      local _ <close> = support.mode(mode)
      local rolled <close> = a:roll({ -1, 1 }, { 1, 2 })
      local flat <close> = cuda.concat { a:reshape(-1):slice(2), cuda.array({ 5 }, "uint8") }
      assert.same({ 1, 2, 3 }, { rolled[3][2], rolled[2][1], rolled:sum() })
      assert.same({ 2, 5, 7 }, { flat[#flat - 1], flat[#flat], flat:sum() })
    end
  end)
end)
