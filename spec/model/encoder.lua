-- Compares the sentence encoder with what spec/oracle/models.py recorded. `make models` runs this.
--
--   lua5.4 spec/model/encoder.lua MODELS
package.path = "examples/lib/?.lua;" .. package.path

local bert = require "bert"
local cuda = require "cuda"
local json = require "dkjson"
local shell = require "tools.shell"
local wordpiece = require "wordpiece"

local folder = assert(arg[1], "which folder?") .. "/sentence-transformers/all-MiniLM-L6-v2"
local cases = json.decode(assert(io.open "spec/oracle/models.json"):read "a").texts
local config = json.decode(assert(io.open(folder .. "/config.json")):read "a")
local encode = assert(wordpiece(folder .. "/tokenizer.json"))

local rows, expected = {}, {}
for i, case in ipairs(cases) do
  rows[i], expected[i] = encode(case.text), case.embedding
  assert(table.concat(rows[i], " ") == table.concat(case.tokens, " "), "other tokens for: "
    .. case.text)
end

for dtype, tolerance in pairs { float32 = 2e-5, float16 = 0.002 } do
  local weights = assert(cuda.load(folder .. "/model.safetensors"))
  for name, array in pairs(weights) do
    weights[name] = array:astype(dtype)
  end
  local got = bert(config, weights, cuda.jagged(rows) + 1):slice(1, -1, { axis = 2, step = 16 })
  local worst = (got - cuda.array(expected)):abs():max()
  assert(worst < tolerance, ("an embedding is %g off in %s"):format(worst, dtype))
  print(("The encoder in %s on %s matches on %d texts, within %.1g"):format(dtype, cuda.device(),
    #rows, worst))
end

local path = os.tmpname()
assert(io.open(path,
  "wb")):write("\u{FEFF}A kitten sleeps.\r\n\r\nPrices rose.\r\nIt rains."):close()
local output =
  shell.run { os.getenv "LUA" or "lua5.4", "examples/ml/search.lua", folder, path, "a napping cat" }
os.remove(path)
assert(output:find "^0%.[5-9]%d%d  A kitten sleeps%.\n[^\n]+\n[^\n]+\n$", output)
