local support = require "spec.support"

-- It lets the compiler move a load above the wait for the kernel before.
describe("__restrict__", function()
  it("is in no kernel that may start early", function()
    local files = support.run("grep", "-rlE", "\\* *__restrict", "csrc", "lua/cuda/compiler")
    assert.equal("csrc/cuda/jit/include/signature.cuh\n", files)
  end)
end)
