local support = require "spec.support"

describe("the check of layers", function()
  -- Runs it on a tree whose files each have one include.
  local function check(includes)
    local root, paths = support.new_folder(), {}
    finally(function() support.run("rm", "-r", root) end)
    for name, header in pairs(includes) do
      paths[#paths + 1] = root .. "/csrc/" .. name
      support.run("mkdir", "-p", paths[#paths]:match "^.*/")
      local file <close> = assert(io.open(paths[#paths], "w"))
      file:write(('#include "%s"\n'):format(header))
    end
    return support.run(support.lua, "tools/layers.lua", table.unpack(paths))
  end

  it("passes includes that go down", function()
    local tree = { ["ops/a.c"] = "ops/a.h", ["ops/a.h"] = "array/b.h", ["cpu/c.c"] = "shared/d.h" }
    assert.same({ "", 0 }, { check(tree) })
  end)

  for text, tree in pairs {
    ["device/ may not include fusion/b.h"] = { ["device/a.c"] = "fusion/b.h" },
    ["cuda/ may not include device/queue.h"] = { ["cuda/kernels/a.cu"] = "device/queue.h" },
    ["ops/ may not include cpu/b.h"] = { ["ops/a.c"] = "cpu/b.h" },
    ["a circle"] = { ["ops/a.c"] = "ops/b.h", ["ops/b.c"] = "ops/c.h", ["ops/c.h"] = "ops/a.h" },
  } do
    it("says: " .. text, function()
      local output, status = check(tree)
      assert.matches(text, output, 1, true)
      assert.equal(1, status)
    end)
  end
end)
