-- What each release promised. Lines are added to these programs and transcripts, never changed.
local support = require "spec.support"
local transcript = require "spec.released.transcript"

local NUMBER = "%-?%d+%.?%d*e?[-+]?%d*"

local function is_near(expected, actual)
  local tolerance = expected:find "float32" and 2 ^ -21 or 2 ^ -50
  local numbers = actual:gmatch(NUMBER)
  if expected:gsub(NUMBER, "#") ~= actual:gsub(NUMBER, "#") then return false end
  for number in expected:gmatch(NUMBER) do
    if math.abs(numbers() - number) > tolerance * math.abs(tonumber(number)) then return false end
  end
  return true
end

for release, programs in pairs(transcript.programs) do
  describe("a program for " .. release, function()
    for _, program in ipairs(programs) do
      local it_runs = program == "kernels" and support.it_on_gpu or it
      it_runs("gives the same values: " .. program, function()
        local texts, count = transcript.run(release, program), 0
        for line in io.lines(transcript.path(release, program)) do
          local label, expected = line:match "^(.-)\t(.*)$"
          if not (label:find "^~" and is_near(expected, texts[label] or "")) then
            assert.equal(expected, texts[label], label)
          end
          count = count + 1
        end
        assert.is_true(count > 0)
      end)
    end
  end)
end
