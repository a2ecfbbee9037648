-- What the formats that libraries read have in common.
local cuda = require "cuda"
local data = require "spec.support.data"
local files = require "spec.support.files"
local lfs = require "lfs"
local support = require "spec.support"

local function samples()
  local a = cuda.range(1, 600):reshape { 10, 20, 3 }
  local picture, texts = (a * a % 256):astype "uint8", { "a", "b", false }
  return {
    png = picture, jpg = picture, csv = { n = cuda.range(1, 3), s = texts },
    parquet = { j = cuda.unflatten(a[1], { 15, 0, 5 }), s = texts },
  }
end

local function open_files()
  local count = 0
  for _ in lfs.dir "/proc/self/fd" do count = count + 1 end
  return count
end

for _, extension in ipairs { "png", "jpg", "parquet", "csv" } do
  describe("a ." .. extension .. " file", function()
    data.seed_each(29)
    local folder = files.new_folder_each()

    local function saved()
      local path = folder("a." .. extension)
      assert(cuda.save(path, samples()[extension]))
      return path, files.read(path)
    end

    it("that is cut or changed loads or gives a message, and is closed", function()
      local path, bytes = saved()
      local before, refused = open_files(), 0
      for round = 1, 40 do
        local at, is_cut = math.random(#bytes - 3), round % 2 == 0
        local rest = is_cut and "" or string.char(bytes:byte(at + 1) ~ 255) .. bytes:sub(at + 2)
        local loaded, message = cuda.load(files.write(path, bytes:sub(1, at) .. rest))
        assert(loaded or message:find(path, 1, true), message)
        assert(not (loaded and is_cut) or extension == "csv", at)
        refused = refused + (loaded and 0 or 1)
      end
      assert.same({ true, before }, { refused > 10, open_files() })
    end)

    it("stays as it was when the disk is full", function()
      local path, bytes = saved()
      local value = (extension == "csv" or extension == "parquet") and "{ x = cuda.random(50000) }"
        or "cuda.random { 500, 500 }"
      local output =
        support.run("sh", "-c", 'trap "" XFSZ; ulimit -f 16; exec "$@"', "sh", support.lua,
        "-l", "cuda", "-e", ("print(cuda.save(%q, %s))"):format(path, value))
      assert.matches("^nil\t.*File too large", output)
      assert.same({ bytes, "a." .. extension .. "\n" }, {
        files.read(path), (support.run("ls", "-A", folder())),
      })
    end)

    support.it_on_delayed("gives an error or the right result when a step fails", function()
      local delayed, path, value = require "cuda.delayed", saved(), samples()[extension]
      local expected = files.plain(cuda.load(path))
      for _, call in ipairs { { cuda.load, path }, { cuda.save, path, value } } do
        for n = 1, math.huge do
          delayed.fail(n)
          local ok, result, message = pcall(table.unpack(call))
          local fired = delayed.fail(0)
          if ok and result then
            assert.same(expected, files.plain(result == true and cuda.load(path) or result))
          else
            message = message or result
            assert(fired and (message:find "injected" or message:find "memory"), message)
          end
          if not fired then break end
        end
      end
    end)

    support.it_on_delayed("says how to get a library that is missing", function()
      local path = saved()
      local output = support.child("require('cuda.delayed').hide_libraries() "
        .. ("print(cuda.load(%q))"):format(path))
      assert.matches("^nil\t.* was not found.*install", output)
    end)
  end)
end
