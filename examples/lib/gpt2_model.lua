-- GPT-2, in plain array code. The weights have the names that Hugging Face gives them.
local cuda = require "cuda"

local HEAD = 64 -- the width of an attention head, in every size of the model

local function linear(x, layer)
  return x:matmul(layer.weight) + layer.bias
end

local function normalise(x, layer)
  local each = { axis = -1, keep = true }
  return (x - x:mean(each)) / (x:var(each) + 1e-5):sqrt() * layer.weight + layer.bias
end

local function gelu(x)
  return 0.5 * x * (1 + (math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)):tanh())
end

-- `cache` has the keys and values of each head and position, with room at its end for x's.
local function attend(x, layer, cache, visible)
  local heads = linear(x, layer.c_attn):reshape({ #x, 3, -1, HEAD }):transpose { 2, 3, 1, 4 }
  cache:slice(-#x, -1, { axis = 3 }):set(heads:slice(2, 3))
  local scores = heads[1]:matmul(cache[1]:matrix_transpose()) / math.sqrt(HEAD)
  local mixed = cuda.where(visible, scores, -math.huge):softmax():matmul(cache[2])
  return linear(mixed:transpose({ 2, 1, 3 }):copy():reshape { #x, -1 }, layer.c_proj)
end

-- Turns names such as "h.0.ln_1.bias" into nested tables, whose lists count from 1.
local function nested(weights)
  local root = {}
  for name, array in pairs(weights) do
    local node = root
    for part in name:gsub("^transformer%.", ""):gmatch "([^.]+)%." do
      local key = tonumber(part) and tonumber(part) + 1 or part
      node[key] = node[key] or {}
      node = node[key]
    end
    node[name:match "[^.]*$"] = array
  end
  return root
end

---Starts a text. The function reads further token ids, and gives the logits of the next one.
---@param weights table<string, cuda.Array>
---@return fun(ids: integer[]): cuda.Array
---@return integer room how many tokens a text can have
return function(weights)
  local model, length = nested(weights), 0
  assert(model.wte and model.wpe and model.h and model.ln_f, "these are not GPT-2's weights")
  local words, places = model.wte.weight, model.wpe.weight
  local caches = cuda.alloc({ #model.h, 2, #words[1] // HEAD, #places, HEAD }, words.dtype)

  local function read(ids)
    local first, last = length + 1, length + #ids
    assert(last <= #places, "the text is longer than the model can read")
    local x = words:take(cuda.array(ids) + 1) + places:slice(first, last)
    local visible = cuda.range(1, last):le(cuda.range(first, last):reshape { -1, 1 })
    for i, block in ipairs(model.h) do
      local cache = caches[i]:slice(1, last, { axis = 3 })
      x = x + attend(normalise(x, block.ln_1), block.attn, cache, visible)
      x = x + linear(gelu(linear(normalise(x, block.ln_2), block.mlp.c_fc)), block.mlp.c_proj)
    end
    length = last
    return words:matmul(normalise(x[#x], model.ln_f))
  end
  return read, #places
end
