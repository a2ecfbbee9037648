-- What each release promised. The transcripts never change, and a program only by an upgrade step.
local coverage = require "spec.released.coverage"
local cuda = require "cuda"
local support = require "spec.support"
local transcript = require "spec.released.transcript"

local NUMBER = "%-?%d+%.?%d*e?[-+]?%d*"

local function is_near(expected, actual, is_rough)
  local relative = is_rough and 1e-5 or expected:find "float32" and 2 ^ -21 or 2 ^ -50
  local absolute = is_rough and 1.5e-4 or 0
  local numbers = actual:gmatch(NUMBER)
  if expected:gsub(NUMBER, "#") ~= actual:gsub(NUMBER, "#") then return false end
  for number in expected:gmatch(NUMBER) do
    local tolerance = absolute + relative * math.abs(tonumber(number))
    if math.abs(numbers() - number) > tolerance then return false end
  end
  return true
end

for release, programs in pairs(transcript.programs) do
  describe("a program for " .. release, function()
    for _, program in ipairs(programs) do
      local it_runs = transcript.needs_gpu[program] and support.it_on_gpu or it
      it_runs("gives the same values: " .. program, function()
        assert(program ~= "saving" or cuda.contents "spec/released/0.2.0/stored.npz") -- needs zlib
        local texts, count = transcript.run(release, program), 0
        for line in io.lines(transcript.path(release, program)) do
          local label, expected = line:match "^(.-)\t(.*)$"
          if not (label:find "^~" and is_near(expected, texts[label] or "", label:find "^~~")) then
            assert.equal(expected, texts[label], label)
          end
          count = count + 1
        end
        assert.is_true(count > 0)
      end)
    end
  end)
end

describe("the programs", function()
  for _, release in ipairs { "0.2.0", "0.3.0" } do -- 0.2.0 has all the names of 0.1.0
    it("use every public name of " .. release, function()
      assert.same({}, coverage.unused(release, io.lines(transcript.path(release, "names"))))
    end)

    it(("of %s use names that are still public"):format(release), function()
      local public = "\n" .. table.concat(coverage.public_names(), "\n") .. "\n"
      for name in io.lines(transcript.path(release, "names")) do
        assert.is_truthy(public:find("\n" .. name .. "\n", 1, true), name .. " is gone")
      end
    end)
  end

  it("of one release are not credited with the names that a later one uses", function()
    local later = { "cuda.var", "j:cumprod", "c.rank", "nn.relu", "o:step", "o.state" }
    local names = (table.concat(later, " ") .. " a:sum"):gmatch "%S+"
    assert.same(later, coverage.unused("0.1.0", names))
  end)
end)
