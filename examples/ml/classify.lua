-- Tell what a picture shows, with a ResNet-18 that was trained on ImageNet.
--
--   lua5.4 classify.lua WEIGHTS PICTURE [NAMES]
--
-- WEIGHTS is the model.safetensors of timm/resnet18.a1_in1k. PICTURE is a JPEG or a PNG. NAMES has
-- the name of a class on each line.
package.path = arg[0]:match "^(.-)[^/]*$" .. "../lib/?.lua;" .. package.path

local check = require "check"
local cuda = require "cuda"
local read_file = require "read_file"
local resnet = require "resnet"

local SIDE = 224
local MEAN, DEVIATION = { 0.485, 0.456, 0.406 }, { 0.229, 0.224, 0.225 }

check(arg[2] and not arg[4], "usage: classify.lua WEIGHTS PICTURE [NAMES]")
local weights, picture = check(cuda.load(arg[1])), check(cuda.load(arg[2]))
check(type(weights) == "table" and weights["fc.bias"] and not weights["layer1.0.conv3.weight"],
  arg[1] .. ": expected the weights of a ResNet-18 or -34")
check(cuda.type(picture) == "array" and picture.dtype:find "^uint" and picture.size > 0
  and (picture.ndim == 2 or picture.ndim == 3), arg[2] .. ": expected a picture")
local names = {}
for line in (arg[3] and read_file(arg[3]) or ""):gsub("^\u{FEFF}", ""):gmatch "[^\r\n]+" do
  table.insert(names, line)
end
local count = #weights["fc.bias"]
check(not arg[3] or #names == count, ("%s: %d names for %d classes"):format(arg[3], #names, count))

-- A matrix that resamples the middle `span` of so many pixels, each new one from those about it.
local function resampler(length, span)
  local step = span / SIDE
  local centres = (cuda.range(1, SIDE):reshape { -1, 1 } - 0.5) * step + (length - span) // 2
  local shares = (1 - (cuda.range(1, length) - 0.5 - centres):abs() / math.max(step, 1)):maximum(0)
  return (shares / shares:sum { axis = 2, keep = true }):astype "float32"
end

local height, width = table.unpack(picture.shape)
local span = math.min(height, width)
local channels = picture:reshape { height, width, -1 } / cuda.iinfo(picture).max
local colours = channels[{ {}, {}, { 1, channels.shape[3] < 3 and 1 or 3 } }] -- with no alpha
local planes = ((colours - cuda.array(MEAN)) / cuda.array(DEVIATION)):transpose { 3, 1, 2 }
planes = resampler(height, span):matmul(planes:astype "float32")
planes = planes:matmul(resampler(width, span):transpose())

local logits = resnet(weights, planes:expand_dims(1))[1]
local shares, classes = logits:softmax():topk(5)
for rank, class in ipairs(classes:totable()) do
  print(("%5.1f%%  logit %.3f  %s"):format(100 * shares[rank], logits[class],
    names[class] or "class " .. class))
end
