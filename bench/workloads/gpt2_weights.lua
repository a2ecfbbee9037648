-- Random weights for examples/lib/gpt2_model.lua.
local cuda = require "cuda"

---@param size { layers: integer, width: integer, words: integer, room: integer }
---@return table<string, cuda.Array>
return function(size)
  local weights, width = {}, size.width
  local function add(name, shape, mean)
    weights[name .. ".weight"] = cuda.randn(shape, "float32") * 0.02 + (mean or 0)
    weights[name .. ".bias"] = cuda.randn(shape[#shape], "float32") * 0.02
  end
  add("wte", { size.words, width })
  add("wpe", { size.room, width })
  add("ln_f", { width }, 1)
  for layer = 0, size.layers - 1 do
    local block = ("h.%d."):format(layer)
    add(block .. "ln_1", { width }, 1)
    add(block .. "ln_2", { width }, 1)
    add(block .. "attn.c_attn", { width, 3 * width })
    add(block .. "attn.c_proj", { width, width })
    add(block .. "mlp.c_fc", { width, 4 * width })
    add(block .. "mlp.c_proj", { 4 * width, width })
  end
  return weights
end
