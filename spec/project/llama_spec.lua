local cuda = require "cuda"
local lfs = require "lfs"
local support = require "spec.support"

local has_json, json = pcall(require, "dkjson")
if not has_json then
  return pending "the Llama example (needs dkjson)"
end

package.path = "examples/lib/?.lua;" .. package.path
local checkpoints = require "llama_checkpoint"
local read_json = require "json_file"
local start_text = require "llama_model"

local VARIANTS = assert(read_json("spec/oracle/llama.json", function(all) return all.variants end))
local PLAIN = VARIANTS[1]

-- As in spec/oracle/llama.py.
local function tiny_weights(shapes, dtype)
  local weights = {}
  for name, shape in pairs(shapes) do
    local first = cuda.array { name:byte(1, -1) }:sum()
    local i = cuda.range(first, first + shape[1] * (shape[2] or 1) - 1)
    local values = (i * i * i % 8191 % 65 - 32) / 64 + (shape[2] and 0 or 1)
    weights[name] = values:reshape({ table.unpack(shape) }):astype(dtype)
  end
  return weights
end

local function last_logits(read, tokens)
  local logits
  for position, id in ipairs(tokens) do
    logits = read(cuda.array { id + 1 }, cuda.array { position })
  end
  return logits
end

describe("the Llama example", function()
  local folder

  local function write(name, object)
    local file <close> = assert(io.open(folder .. "/" .. name, "wb"))
    assert(file:write(json.encode(object)))
  end

  local function configure(changes)
    local config = {}
    for name, value in pairs(PLAIN.config) do config[name] = value end
    for name, value in pairs(changes) do config[name] = value end
    write("config.json", config)
  end

  local function save(weights)
    assert(cuda.save(folder .. "/model.safetensors", weights))
  end

  local function assert_refused(cause)
    local model, message = checkpoints.load(folder)
    assert.is_nil(model)
    assert.matches(cause, message, 1, true)
  end

  before_each(function()
    folder = os.tmpname()
    assert(os.remove(folder))
    assert(lfs.mkdir(folder))
    configure {}
    save(tiny_weights(PLAIN.shapes, "bfloat16"))
  end)

  after_each(function()
    for name in lfs.dir(folder) do
      if name:find "^%a" then os.remove(folder .. "/" .. name) end
    end
    os.remove(folder)
  end)

  for i, variant in ipairs(VARIANTS) do
    local stored = ({ "bfloat16", "float16", "float32" })[i % 3 + 1]
    it(("has transformers' logits with %s, stored as %s"):format(variant.name, stored), function()
      write("config.json", variant.config)
      save(tiny_weights(variant.shapes, stored))
      local model = assert(checkpoints.load(folder))
      local function error_with(weights, dtype)
        local logits = last_logits(start_text(model.config, weights, 11), variant.tokens)
        assert.equal(dtype, logits.dtype)
        return (logits - cuda.array(variant.logits)):abs():max()
      end
      assert.near(0, error_with(model.weights, "bfloat16"), 0.5)
      assert.near(0, error_with(tiny_weights(variant.shapes, "float32"), "float32"), 1e-3)
    end)
  end

  it("reads a token in a graph, and forgets what follows its position", function()
    local model = assert(checkpoints.load(folder))
    local read = start_text(model.config, model.weights, 11)
    local expected = last_logits(read, PLAIN.tokens)
    last_logits(read, { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 })
    local token, position = cuda.array { 1 }, cuda.array { 1 }
    local graph = cuda.graph(function() return read(token, position) end)
    local logits = last_logits(function(id, place)
      token:set(id)
      position:set(place)
      return graph()
    end, PLAIN.tokens)
    assert.is_true(logits:allclose(expected, { atol = 0.25 }))
  end)

  it("finds the tokens that end a text", function()
    assert.same({}, checkpoints.load(folder).stops)
    configure { eos_token_id = 2 }
    assert.same({ [2] = true }, checkpoints.load(folder).stops)
    configure { eos_token_id = { 0, 5 } }
    assert.same({ [0] = true, [5] = true }, checkpoints.load(folder).stops)
    write("generation_config.json", { eos_token_id = { 7 } })
    assert.same({ [7] = true }, checkpoints.load(folder).stops)
  end)

  it("refuses settings that the model lacks", function()
    for cause, changes in pairs {
      ["model_type = qwen2 is not supported"] = { model_type = "qwen2" },
      ["hidden_act = gelu"] = { hidden_act = "gelu" },
      ["attention_bias = true"] = { attention_bias = true },
      ["mlp_bias = true"] = { mlp_bias = true },
      ["sliding_window = 4096"] = { sliding_window = 4096 },
      ["rope_interleaved = true"] = { rope_interleaved = true },
      ["rope_type = linear"] = { rope_scaling = { type = "linear", factor = 2 } },
      ["rope_type = yarn"] = { rope_parameters = { rope_type = "yarn" } },
      ["partial_rotary_factor = 0.5"] = { rope_parameters = { partial_rotary_factor = 0.5 } },
      ["quantization_config is not supported"] = { quantization_config = { bits = 4 } },
      ["expected an integer hidden_size"] = { hidden_size = json.null },
    } do
      configure(changes)
      assert_refused(folder .. "/config.json: " .. cause)
    end
  end)

  it("refuses weights that are biased, quantised, missing or sharded", function()
    save { ["lm_head.bias"] = cuda.zeros(12) }
    assert_refused "lm_head.bias: biases and quantised weights are not supported"
    save { ["lm_head.weight"] = cuda.zeros(12, "int8") }
    assert_refused "lm_head.weight: biases and quantised"
    save { ["model.embed_tokens.weight"] = cuda.zeros { 12, 32 } }
    local model = assert(checkpoints.load(folder))
    support.raises("the model has no lm_head", start_text, model.config, model.weights, 4)
    os.remove(folder .. "/model.safetensors")
    assert_refused "model.safetensors: No such file"
    write("model.safetensors.index.json", {})
    assert_refused "sharded weights are not supported"
  end)

  describe("as a program", function()
    local it_runs = support.it_if(pcall(require, "rex_pcre2"), "needs lrexlib-pcre2")

    local function run(...)
      return support.run(support.lua, "examples/ml/llama.lua", folder, ...)
    end

    -- The letters a to l are the tokens. After any, c is 3 times as likely as b, and no other is.
    before_each(function()
      local vocab, weights = {}, tiny_weights(PLAIN.shapes, "float32")
      for id = 0, 11 do vocab[string.char(97 + id)] = id end
      write("tokenizer.json", {
        model = { vocab = vocab, merges = {} }, pre_tokenizer = { type = "ByteLevel" },
      })
      for name, array in pairs(weights) do array:fill(name:find "proj" and 0 or 1) end
      weights["lm_head.weight"]:fill(-2):put({ 2 }, 0):put({ 3 }, math.log(3) / 32)
      save(weights)
    end)

    it_runs("stops at the count, the model's length or the end of the text", function()
      assert.same({ "ccc\n", 0 }, { run("ab", 3, 0) })
      configure { max_position_embeddings = 5, bos_token_id = 0 }
      assert.same({ "cccc\n", 0 }, { run("ab", math.maxinteger, 0) })
      assert.same({ "ccccc\n", 0 }, { run("", 9, 0) })
      configure { eos_token_id = { 5, 2 } }
      assert.same({ "\n", 0 }, { run("ab", 3, 0) })
    end)

    it_runs("samples at the temperature", function()
      local output = run("a", 300, 2)
      assert.matches("^[bc]+\n$", output)
      -- The odds of c are the root of 3, and 50 is six standard deviations.
      assert.near(190, select(2, output:gsub("c", "")), 50)
      assert.is_true(select(2, run("a", 50, 0.2):gsub("c", "")) > 43)
    end)

    it_runs("says what is wrong with its arguments", function()
      configure { max_position_embeddings = 5 }
      for cause, words in pairs {
        ["usage: llama.lua"] = {},
        ["tokens must be a whole number"] = { "a", "1.5" },
        ["the temperature must be a number"] = { "a", "1", "-1" },
        ["this model needs a prompt"] = { "" },
        ["the text is not valid UTF-8 at byte 2"] = { "a\xFF" },
        ["the prompt has 6 tokens, and the model reads 5"] = { "abcdef" },
      } do
        local output, status = run(table.unpack(words))
        assert.same({ cause, 1 }, { output:sub(1, #cause), status })
      end
    end)
  end)
end)
