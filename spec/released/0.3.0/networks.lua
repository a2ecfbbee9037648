local cuda = require "cuda"
local nn = cuda.nn
local pin, _, _, roughly = ...

-- Multiples of a quarter, from -1.25 to 1.25.
local function sample(shape)
  return ((cuda.range(1, cuda.zeros(shape).size) * 7 % 11 - 5) / 4):astype("float32"):reshape(shape)
end

local x, weight, bias = sample { 2, 3 }, sample(3), sample(3):flip()
local rows = cuda.unflatten(x, { 0, 2 })
roughly("linear", nn.linear(x, sample { 3, 3 }, bias), nn.linear(rows, sample { 1, 3 }))
pin("halves", nn.linear(x:astype "bfloat16", x:astype "bfloat16"))
pin("relu", nn.relu(x), nn.relu(cuda.array { -1, 2 }))
roughly("silu", nn.silu(x))
roughly("gelu", nn.gelu(x * 2), nn.gelu(x * 2, { approximate = "tanh" }))
roughly("log_softmax", nn.log_softmax(x), nn.log_softmax(x, 1))
roughly("layer_norm", nn.layer_norm(rows), nn.layer_norm(x, weight, bias, { eps = 0.5 }))
roughly("rms_norm", nn.rms_norm(x), nn.rms_norm(x, weight, { eps = 0.5 }))

local mean, var = cuda.zeros(3, "float32"), cuda.ones(3, "float32")
roughly("batch_norm in training", nn.batch_norm(x, mean, var, nil, nil, { training = true }),
  mean, var)
roughly("batch_norm", nn.batch_norm(x, mean, var, weight, bias, { eps = 0.5 }))

local line, image = sample { 1, 2, 5 }, sample { 1, 1, 3, 4 }
roughly("conv", nn.conv(image, sample { 2, 1, 2, 2 }, sample(2)))
roughly("conv's options", nn.conv(line, sample { 1, 2, 3 }, nil, { padding = "same" }),
  nn.conv(line, sample { 2, 1, 2 }, nil, { stride = 2, padding = 1, dilation = 2, groups = 2 }))
roughly("conv_transpose", nn.conv_transpose(line, sample { 2, 1, 3 }, sample(1),
  { stride = 2, padding = 1, output_padding = 1 }))
pin("max_pool", nn.max_pool(image, 2), nn.max_pool(line, 3, { stride = 2, padding = 1 }))
roughly("avg_pool", nn.avg_pool(image, 2), nn.avg_pool(line, 3, { stride = 2, padding = 1 }))

local q, k = sample { 1, 2, 2, 2 }, sample { 1, 1, 3, 2 }
local v, mask = k:flip(3), cuda.array { { true, false, true }, { false, false, false } }
roughly("attention", nn.attention(q, k, v))
roughly("causal attention", nn.attention(q, k, v, { causal = true, scale = 2 }))
roughly("masked attention", nn.attention(q, k, v, { mask = mask }))
local texts = cuda.unflatten(sample { 3, 1, 2 }, { 2, 1 })
roughly("jagged attention", nn.attention(texts, texts, texts))

local labels = cuda.array { 3, 1 }
roughly("cross_entropy", nn.cross_entropy(x, labels), nn.cross_entropy(x, labels, { ignore = 3 }),
  nn.cross_entropy(x, labels, { reduce = false }))
roughly("its gradient", (cuda.grad(nn.cross_entropy)(x, labels)))
roughly("clip_norm", nn.clip_norm({ cuda.array { 3.0 }, { cuda.array { 0.0, -4 } } }, 1))

for _, name in ipairs { "adam", "sgd" } do
  local p = cuda.array { 1.0, 2 }
  nn[name](p):step(cuda.array { 4.0, -2 })
  roughly(name .. " by default", p)
end

local function train(label, new, options)
  local params = { w = cuda.array { 1.0, -2 }, frozen = cuda.ones(1) }
  local optimizer = new(params, options)
  optimizer:step { w = params.w * 2, frozen = false }
  optimizer:step({ w = params.w * 2, frozen = false }, { rate = 0.25 })
  roughly(label, params, optimizer.state)
end
train("adam", nn.adam, { rate = 0.1, betas = { 0.5, 0.75 }, eps = 0.01, decay = 0.2 })
train("sgd", nn.sgd, { rate = 0.1, momentum = 0.5, decay = 0.2 })
