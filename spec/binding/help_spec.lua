local cuda = require "cuda"
local support = require "spec.support"

describe("cuda.help", function()
  it("gives an entry by its name or its function", function()
    assert.matches("^cuda.trim%(%)\n  Returns every device's cached blocks", cuda.help "trim")
    assert.equal(cuda.help "sum", cuda.help(cuda.sum))
    assert.equal(cuda.help "a:slice", cuda.help(cuda.ones(1).slice))
    assert.matches("^linalg.solve%(", cuda.help "cuda.linalg.solve")
  end)

  it("knows every public name", function()
    local overview = cuda.help()
    for _, owner in ipairs { cuda, cuda.linalg, cuda.fft, cuda.nn } do
      for name in pairs(owner) do assert.matches(" " .. name .. "%f[^%w_]", overview) end
    end
  end)

  it("suggests names for one that it lacks", function()
    assert.matches("There is no 'unique'. There is .*unique_values", cuda.help "unique")
    support.raises("only the module's own", cuda.help, print)
  end)
end)
