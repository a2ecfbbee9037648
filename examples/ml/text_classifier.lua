-- Tell the topics of generated texts apart, from the mean of their words' embeddings.
local cuda = require "cuda"

local TEXTS, WORDS, TOPICS, WIDTH, STEPS, RATE = 1200, 400, 4, 16, 60, 4

-- Half of a text's words belong to its topic, and the rest are any.
math.randomseed(1)
local lists, topics = {}, {}
for i = 1, TEXTS do
  lists[i], topics[i] = {}, math.random(TOPICS)
  for k = 1, math.random(5, 40) do
    local own = TOPICS * math.random(0, WORDS // TOPICS - 1) + topics[i]
    lists[i][k] = math.random(2) == 1 and own or math.random(WORDS)
  end
end

local texts, labels = cuda.jagged(lists, "int32"), cuda.array(topics)
local known = TEXTS * 3 // 4
local training, unseen = texts:slice(1, known), texts:slice(known + 1)
local wanted = cuda.eye(TOPICS, "float32"):take(labels:slice(1, known))

local gradient = cuda.grad(function(p)
  local scores = p.embeddings:take(training):mean(2):matmul(p.weights)
  return (scores:logsumexp(2) - (scores * wanted):sum(2)):mean {}
end)

cuda.randomseed(1)
local embeddings = 0.1 * cuda.randn({ WORDS, WIDTH }, "float32")
local weights = cuda.randn({ WIDTH, TOPICS }, "float32")

for _ = 1, STEPS do
  local g = gradient { embeddings = embeddings, weights = weights }
  embeddings, weights = embeddings - RATE * g.embeddings, weights - RATE * g.weights
end

local scores = embeddings:take(unseen):mean(2):matmul(weights)
local right = scores:argmax(2):eq(labels:slice(known + 1)):mean()
print(("%.0f%% of %d unseen texts get the right topic."):format(100 * right, #unseen))
assert(right > 0.85)

-- The same scores, in plain Lua.
local vectors, columns = embeddings:totable(), weights:transpose():totable()
for i, row in ipairs(scores:totable()) do
  local text = lists[known + i]
  for topic, score in ipairs(row) do
    local sum = 0
    for _, word in ipairs(text) do
      for d, weight in ipairs(columns[topic]) do
        sum = sum + vectors[word][d] * weight
      end
    end
    assert(math.abs(score - sum / #text) < 1e-4)
  end
end
