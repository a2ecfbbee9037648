-- A ResNet of basic blocks, such as ResNet-18 or -34. The weights have timm's and torchvision's
-- names.
local cuda = require "cuda"

local nn = cuda.nn

---Gives the logits of each picture.
---@param weights table<string, cuda.Array>
---@param pictures cuda.Array `{batch, 3, height, width}`, in the weights' dtype
---@return cuda.Array
return function(weights, pictures)
  local function get(name)
    return weights[name] or error("the model has no " .. name, 0)
  end
  local function convolve(x, conv, norm, stride)
    local kernel = get(conv .. ".weight")
    x = nn.conv(x, kernel, nil, { stride = stride, padding = kernel.shape[3] // 2 })
    return nn.batch_norm(x, get(norm .. ".running_mean"), get(norm .. ".running_var"),
      get(norm .. ".weight"), get(norm .. ".bias"))
  end

  local x = nn.relu(convolve(pictures, "conv1", "bn1", 2))
  x = nn.max_pool(x, 3, { stride = 2, padding = 1 })
  for stage = 1, 4 do
    for block = 0, math.maxinteger do
      local at = ("layer%d.%d."):format(stage, block)
      if block > 0 and not weights[at .. "conv1.weight"] then break end
      local stride = stage > 1 and block == 0 and 2 or 1
      local y = nn.relu(convolve(x, at .. "conv1", at .. "bn1", stride))
      y = convolve(y, at .. "conv2", at .. "bn2", 1)
      x = stride == 2 and convolve(x, at .. "downsample.0", at .. "downsample.1", 2) or x
      x = nn.relu(x + y)
    end
  end
  return nn.linear(x:mean { axis = { 3, 4 } }, get "fc.weight", get "fc.bias")
end
