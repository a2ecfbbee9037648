local core = require "cuda.core"
local cuda = require "cuda"
local support = require "spec.support"

local function read(path)
  local file <close> = assert(io.open(path))
  return file:read "a"
end

describe("the manual", function()
  local pages = { "README.md" }
  for page in read("README.md"):gmatch "%((docs/%a+%.md)%) |" do
    pages[#pages + 1] = page
  end

  for _, page in ipairs(pages) do
    local number = 0
    for code, rest in read(page):gmatch "```lua\n(.-)```\n()" do
      number = number + 1
      local it_runs = code:find ":launch" and support.it_on_gpu or it
      it_runs(("shows the real output of example %d in %s"):format(number, page), function()
        local lines = {}
        local function record(...)
          local words = table.pack(...)
          for i = 1, words.n do
            words[i] = tostring(words[i])
          end
          lines[#lines + 1] = table.concat(words, "\t") .. "\n"
        end
        assert(load(code, "=" .. page, "t", setmetatable({ print = record }, { __index = _G })))()
        local shown = assert(read(page):match("^```text\n(.-)```", rest), "no output is shown")
        assert.equal(shown:gsub("cuda:0", support.device), table.concat(lines))
      end)
    end
  end

  it("links only to files and headings that exist", function()
    local linking = { "CHANGELOG.md", table.unpack(pages) }
    for path in pairs(require "tools.reference") do
      linking[#linking + 1] = path
    end
    for _, page in ipairs(linking) do
      local prose = read(page):gsub("```.-```", ""):gsub("`.-`", "")
      for file, anchor in prose:gmatch "%]%(([%w_./-]*)#?([%w_-]*)%)" do
        local path = file == "" and page or page:gsub("[^/]*$", file, 1)
        local text, anchors = read(path) or "", { [""] = true } -- a folder has no text
        for heading in text:gmatch "\n#+ ([^\n]*)" do
          anchors[heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-")] = true
        end
        assert.is_true(anchors[anchor], ("%s links to %s#%s"):format(page, path, anchor))
      end
    end
  end)

  it("has a reference that is up to date with the types", function()
    for path, text in pairs(require "tools.reference") do
      assert.equal(text, read(path))
    end
  end)

  it("accounts for each main name of the array API standard", function()
    local section, seen, count =
      read("docs/migrating.md"):match "## The array API standard(.*)", {}, 0
    local function account(name, ours)
      assert.is_nil(seen[name], name)
      assert.is_truthy(cuda[ours] or core.methods.array[ours], name)
      assert.is_true(name == ours or not cuda[name], name)
      seen[name], count = true, count + 1
    end
    for name in section:match("\nThese have the same names:(.-)\n\n"):gmatch "`([%w_]+)`" do
      account(name, name)
    end
    for theirs, ours in section:gmatch "\n| (`.-`) | (.-) |" do
      local each_of_ours = ours:gmatch "`([%w_]+)`"
      for name in theirs:gmatch "`([%w_]+)`" do
        account(name, assert(each_of_ours(), name))
      end
    end
    assert.equal(135, count)
    for extension, names in section:gmatch "\n`cuda%.(%a+)` has all(.-)%.%s" do
      for name in names:gmatch "`([%w_]+)`" do
        count = count + (cuda[extension][name] and 1 or 0)
      end
    end
    assert.equal(174, count)
  end)

  it("describes every public name, and no other", function()
    local classes = {}
    local types = ""
    for path in pairs(require "tools.reference") do
      local topic = path:match "^docs/reference/(%a+)"
      types = topic and types .. read(("lua/cuda/types/%s.lua"):format(topic)) .. "\n" or types
    end
    for name, parents, body in types:gmatch "@class ([%w.]+)([^\n]*)(.-)\n\n" do
      classes[name] = { parents = parents, body = body }
    end
    local function described(name, names)
      for field in classes[name].body:gmatch "@field ([%w_]+)" do
        names[field] = true
      end
      for parent in classes[name].parents:gmatch "[%w.]+" do
        described(parent, names)
      end
      return names
    end

    local samples = {
      array = cuda.zeros(1), jagged = cuda.jagged {}, communicator = cuda.communicator(),
    }
    local function compare(class, functions, sample)
      local names = described(class, {})
      for name in pairs(functions) do
        assert.is_truthy(names[name], ("%s lacks %s"):format(class, name))
      end
      for name in pairs(names) do
        assert.is_truthy((sample or functions)[name], ("%s has no %s"):format(class, name))
      end
    end
    compare("cuda", cuda)
    compare("cuda.Linalg", cuda.linalg)
    compare("cuda.Fourier", cuda.fft)
    compare("cuda.Networks", cuda.nn)
    cuda.set_memory_limit(1 << 40)
    compare("cuda.Memory", cuda.memory())
    for kind, methods in pairs(core.methods) do
      compare("cuda." .. kind:gsub("^.", string.upper), methods, samples[kind])
    end
  end)
end)
