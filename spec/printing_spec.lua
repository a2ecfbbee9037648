local cuda = require "cuda"
local support = require "spec.support"

describe("tostring", function()
  it("gives shape, dtype, device and values", function()
    local text = tostring(cuda.array({ { 1, 20 }, { 300, 4 } }, "int16"))
    assert.matches("2x2.*1.*20.*300.*4", text)
    assert.matches(support.device, text, 1, true)
  end)
end)
