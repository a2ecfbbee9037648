-- Train a small GPT on the bytes of any file, and let it write a few lines.
--
--   lua5.4 train_gpt.lua TEXT CHECKPOINT.safetensors [steps] [tiny|small]
--
-- It goes on from the checkpoint if there is one, up to that many steps in all.
package.path = arg[0]:match "^(.-)[^/]*$" .. "../lib/?.lua;" .. package.path

local check = require "check"
local cuda = require "cuda"
local gpt = require "gpt"
local read_file = require "read_file"

local SIZES = {
  tiny = { layers = 2, width = 64, length = 32, batch = 16, rate = 3e-3, dtype = "float32" },
  small = { layers = 6, width = 384, length = 256, batch = 64, rate = 1e-3, dtype = "bfloat16" },
}
local REPORT, SAVE, WARM_UP = 10, 500, 20

local path, steps = arg[2], math.tointeger(tonumber(arg[3] or 1000))
local name = arg[4] or cuda.device() == "cpu" and "tiny" or "small"
local size = check(path and path:find "%.safetensors$" and (steps or -1) >= 0 and SIZES[name],
  "usage: train_gpt.lua TEXT CHECKPOINT.safetensors [steps] [tiny|small]")
local text = cuda.frombytes(read_file(arg[1]), "uint8")
check(#text > size.length, ("%s: expected more than %d bytes"):format(arg[1], size.length))

cuda.randomseed(1)
local params, state, done = gpt.new(size.layers, size.width, size.length), nil, 0
for key, array in pairs(params) do params[key] = array:astype(size.dtype) end
local old <close> = io.open(path)
if old then
  local saved = check(cuda.load(path))
  check(type(saved) == "table" and saved.size == name and saved.params,
    ("%s: not a checkpoint of the %s model"):format(path, name))
  params, state, done = saved.params, saved.adam, saved.steps
  cuda.randomstate(saved.random)
end
local adam = cuda.nn.adam(params, { betas = { 0.9, 0.99 }, decay = 0.1, state = state })

local function save(step)
  local random = cuda.randomstate()
  check(cuda.save(path, { size = name, steps = step, params = params, adam = adam.state,
    random = random }))
end

local gradient, offsets = cuda.grad(gpt.loss), cuda.range(0, size.length)
local function train(first, last)
  local grads, loss
  for step = first, last do
    local starts = cuda.randint(1, #text - size.length, { size.batch, 1 })
    grads, loss = gradient(params, text:take(starts + offsets):astype "int32" + 1)
    adam:step((cuda.nn.clip_norm(grads, 1)), { rate = size.rate * math.min(1, step / WARM_UP) })
  end
  return loss:item()
end

save(done) -- now is the time to learn that it cannot
while done < steps do
  local last = math.min(steps, done - done % REPORT + REPORT)
  local seconds, loss = cuda.time(train, done + 1, last)
  local speed = (last - done) * size.batch * size.length / seconds
  print(("step %d: loss %.6f, %.0f bytes a second"):format(last, loss, speed))
  if last % SAVE == 0 or last == steps then save(last) end
  done = last
end

local written = text:slice(1, size.length):astype "int64" + 1
for _ = 1, 200 do
  local logits = gpt.logits(params, written:slice(-size.length):expand_dims(1))[{ 1, -1 }]
  written = cuda.concat { written, cuda.choice(logits:softmax(), 1) }
end
print((written:slice(size.length + 1) - 1):astype("uint8"):tobytes())
