local cuda = require "cuda"
local data = require "spec.support.data"
local files = require "spec.support.files"
local support = require "spec.support"

local it_with_pillow = files.it_with_python "PIL, numpy"

describe("a picture", function()
  data.seed_each(29)
  local folder = files.new_folder_each()

  local function round_trip(name, a, options)
    assert(cuda.save(folder(name), a, options))
    return (assert(cuda.load(folder(name))))
  end

  it("comes back from a PNG as it was", function()
    for _, dtype in ipairs { "uint8", "uint16" } do
      for _, shape in ipairs { { 1, 1 }, { 5, 3 }, { 3, 7, 2 }, { 2, 5, 3 }, { 300, 301, 4 } } do
        local a = cuda.randint(0, cuda.iinfo(dtype).max, shape, dtype):flip(2)
        local loaded = round_trip("a.png", a)
        assert.same({ dtype, shape, true }, { loaded.dtype, loaded.shape, loaded:eq(a):all() })
      end
    end
  end)

  it("comes back from a JPEG nearly so, the nearer for a higher quality", function()
    local x = cuda.linspace(0, 1, 33)
    local a =
      (x:reshape { -1, 1, 1 } * x:reshape { -1, 1 } * cuda.array { 250, 90, 30 }):astype "uint8"
    local function error_at(quality, b)
      return (round_trip("a.jpg", b, { quality = quality }):astype "int32" - b):abs():mean()
    end
    assert.is_true(error_at(nil, a) < 2 and error_at(10, a) > 2
      and error_at(nil, a[{ {}, {}, 1 }]) < 1)
  end)

  it("scales floats from 0 to 1, or from low to high", function()
    local function levels(values, options)
      return round_trip("a.png", cuda.array { values }, options)[1]:totable()
    end
    assert.same({ 0, 128, 255 }, levels { 0, 0.5, 1 })
    assert.same({ 0, 255 }, levels { false, true })
    assert.same({ 0, 51, 255 }, levels({ -99, -3, 99 }, { low = -5, high = 5 }))
    local colours = levels({ -math.huge, 2, 3, 4, 0 / 0 }, { heat = true })
    assert.same({ { 0, 0, 0 }, { 0, 0, 0 }, { 190, 55, 80 }, { 255, 255, 190 }, { 128, 128, 128 } },
      colours)
    assert.same({ { 190, 55, 80 } }, levels({ 7 }, { heat = true }))
  end)

  it("refuses what it cannot show, and keeps the old file", function()
    local path = files.write(folder "a.jpg", "old")
    for cause, a in pairs {
      ["got 0 to 1.5"] = cuda.array { { 0, 1.5 } }, ["for int64, give"] = cuda.eye(2, "int64"),
      ["NaN has no brightness"] = cuda.array { { 0 / 0 } }, ["got shape 3"] = cuda.zeros(3),
      ["JPEG has no alpha"] = cuda.zeros { 1, 1, 4 }, ["got shape 0x1"] = cuda.zeros { 0, 1 },
    } do
      support.raises(cause, cuda.save, path, a)
    end
    files.refused("more than 268435456",
      cuda.save(path, cuda.zeros(1):broadcast_to { 16385, 16384 }))
    assert.is_nil(cuda.save(path, cuda.zeros { 1, 70000 }))
    assert.equal("old", files.read(path))
  end)

  it("is refused past the limit before it takes memory", function()
    assert(cuda.save(folder "a.jpg", cuda.zeros { 8, 8 }))
    local bytes = files.read(folder "a.jpg"):gsub("\255\192(...)....", "\255\192%1\240\0\240\0", 1)
    cuda.set_memory_limit(cuda.memory().used + (8 << 20))
    files.refused("more than 268435456 pixels", cuda.load(files.write(folder "a.jpg", bytes)))
  end)

  it("loads from a JPEG with a camera's harmless faults, unless it is cut short", function()
    local expected = round_trip("a.jpg", cuda.random { 40, 40, 3 }):tobytes()
    local bytes = files.read(folder "a.jpg")
    for from, to in pairs {
      ["\255\219"] = "abc\255\219", ["JFIF\0\1"] = "JFIF\0\2", ["\17\0\63\0"] = "\17\0\0\0",
    } do
      local odd, count = bytes:gsub(from:gsub("%p", "%%%0"), to, 1)
      assert.same({ 1, expected }, {
        count, assert(cuda.load(files.write(folder "a.jpg", odd))):tobytes(),
      })
      files.refused("cut short", cuda.load(files.write(folder "a.jpg", odd:sub(1, -99))))
    end
  end)

  it_with_pillow("loads as Pillow shows it, in every mode and orientation", function()
    local names = files.python([[
import sys, numpy as np
from PIL import Image, ImageOps
source = Image.fromarray(np.random.default_rng(1).integers(0, 256, (9, 14, 4), np.uint8))
def case(name, stored, shown, **options):
    path = sys.argv[1] + name
    source.convert("RGB" if stored == "P" else stored).convert(stored).save(path, **options)
    np.save(path, ImageOps.exif_transpose(Image.open(path)).convert(shown))
    print(name)
case("bits.png", "1", "L"); case("palette.png", "P", "RGB"); case("alpha.png", "LA", "LA")
case("clear.png", "P", "RGBA", transparency=5)
case("grey.jpg", "L", "L"); case("inks.jpg", "CMYK", "RGB")
case("scans.jpg", "RGB", "RGB", progressive=True)
for turn in range(1, 9):
    exif = Image.Exif(); exif[0x112] = turn
    case(f"{turn}.jpg", "RGB", "RGB", exif=exif); case(f"{turn}.png", "L", "L", exif=exif)
]], folder())
    for name in names:gmatch "%S+" do
      local ours, theirs = assert(cuda.load(folder(name))), cuda.load(folder(name .. ".npy"))
      assert.same(theirs.shape, ours.shape, name)
      assert.is_true((ours:astype "int32" - theirs):abs():max() <= (name:find "jpg" and 2 or 0),
        name)
    end
  end)

  it_with_pillow("is saved as Pillow reads it", function()
    assert(cuda.save(folder "a.png", cuda.array({ { { 1, 2, 3, 4 } } }, "uint8")))
    assert(cuda.save(folder "b.png", cuda.array({ { 258, 65535 } }, "uint16")))
    assert(cuda.save(folder "c.jpg", cuda.full({ 1, 1, 3 }, 200, "uint8")))
    assert.equal("[[[1, 2, 3, 4]]] [[258, 65535]] [[[200, 200, 200]]]\n", files.python(
      "import sys, numpy, PIL.Image as I\n"
        .. "print(*(numpy.array(I.open(p)).tolist() for p in sys.argv[1:]))",
      folder "a.png", folder "b.png", folder "c.jpg"))
  end)
end)
