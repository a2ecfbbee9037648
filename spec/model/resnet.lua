-- Compares examples/ml/classify.lua with what spec/oracle/models.py recorded. `make models` runs
-- this.
--
--   lua5.4 spec/model/resnet.lua MODELS
local cuda = require "cuda"
local json = require "dkjson"
local shell = require "tools.shell"

local weights = assert(arg[1], "which folder?") .. "/timm/resnet18.a1_in1k/model.safetensors"
local cases = json.decode(assert(io.open "spec/oracle/models.json"):read "a").pictures

for _, case in ipairs(cases) do
  local y, x, colour = cuda.meshgrid(cuda.range(1, case.height), cuda.range(1, case.width),
    cuda.range(1, 3), { indexing = "ij" })
  local base = os.tmpname()
  local path = base .. ".png"
  assert(cuda.save(path, (((x * x + y * y) // (40 * colour) + x * y // 50) % 256):astype "uint8"))
  local output =
    shell.run { os.getenv "LUA" or "lua5.4", "examples/ml/classify.lua", weights, path }
  assert(os.remove(path) and os.remove(base))
  local rank = 0
  for logit, class in output:gmatch "logit (%S+)  class (%d+)" do
    rank = rank + 1
    assert(tonumber(class) == case.classes[rank] and math.abs(logit - case.logits[rank]) < 0.002,
      output)
  end
  assert(rank == 5, output)
end
print(("ResNet-18 on %s matches on %d pictures"):format(cuda.device(), #cases))
