local cuda = require "cuda"

local WORDS =
  { ["true"] = true, nan = math.abs(0 / 0), inf = math.huge, ["-inf"] = -math.huge, ["-0"] = -0.0 }
-- A few units in the last place. A half is rounded once, so only a near tie may fall the other way.
local TOLERANCES = {
  float16 = 2 ^ -10,
  bfloat16 = 2 ^ -7,
  float32 = 2 ^ -20,
  float64 = 2 ^ -48,
  complex64 = 2 ^ -19,
  complex128 = 2 ^ -47,
  lua = 2 ^ -20,
}

-- spec/oracle/arrays.py writes these, and describes them.
local function parse(text)
  local dtype, dims, rest = text:match "^(%S+) (%S+)(.*)$"
  local shape, values = {}, {}
  for length in dims:gmatch "%d+" do
    shape[#shape + 1] = tonumber(length)
  end
  for word in rest:gmatch "%S+" do
    values[#values + 1] = word ~= "false" and (WORDS[word] or tonumber(word))
  end
  return dtype, shape, values
end

local function as_numbers(a)
  local flat = a:copy():reshape(-1)
  return (a.dtype:find "complex" and flat:reinterpret(cuda.finfo(a).dtype) or flat):totable()
end

local function make(text)
  local dtype, shape, values = parse(text)
  local part = dtype:find "complex" and cuda.finfo(dtype).dtype or dtype
  return cuda.array(values, part):reinterpret(dtype):reshape(shape)
end

-- The same values, backwards in memory and with gaps between them.
local function strided(a) return cuda.stack({ a, a }, -1):flip():copy():flip():unstack(-1)[2] end

local function is_finite(x) return math.abs(x) < math.huge end

-- Beside a part that is not finite, C leaves the signs of zeros and infinities open.
local function agrees(expected, actual, tolerance, partner)
  if not tolerance or expected ~= expected then
    return expected == actual or expected ~= expected and actual ~= actual
  elseif partner and not is_finite(partner) and (expected == 0 or partner ~= partner) then
    expected, actual = math.abs(expected), math.abs(actual)
  end
  local floor = partner and is_finite(partner) and math.abs(partner) / 4 or 0
  return expected == actual
    or math.abs(expected - actual) <= tolerance * math.max(math.abs(expected), floor)
      and is_finite(expected)
end

local function largest_of(values)
  local largest = 0
  for _, value in ipairs(values) do
    largest = is_finite(value) and math.max(largest, math.abs(value)) or largest
  end
  return largest
end

-- A library's error in each value goes with the largest of them.
local function check(text, result, label, checks_signs, is_normwise)
  local dtype, shape, expected = parse(text)
  local actual = dtype == "lua" and { result } or as_numbers(result)
  if dtype ~= "lua" then assert.same({ dtype, shape }, { result.dtype, result.shape }, label) end
  for i, value in ipairs(expected) do
    local partner = dtype:find "complex" and expected[i + i % 2 * 2 - 1]
    local ok = agrees(value, actual[i], TOLERANCES[dtype], partner)
    if label:find "lgamma" and TOLERANCES[dtype] then -- near its zeros, the error is absolute
      ok = ok or math.abs(value - actual[i]) < TOLERANCES[dtype] / 4
    end
    if is_normwise and TOLERANCES[dtype] then
      local tolerance = TOLERANCES[dtype] * (dtype == "float16" and 1 or 4)
      ok = ok or math.abs(value - actual[i]) <= tolerance * largest_of(expected)
    end
    if checks_signs and value == 0 and TOLERANCES[dtype] and not partner then
      ok = ok and 1 / value == 1 / actual[i]
    end
    if not ok then return ("%s, at %d: %s, not %s"):format(label, i, actual[i], value) end
  end
end

local function compare_all(oracle, layout)
  local inputs, wrong, count = { cuda = cuda, table = table }, {}, 0
  for line in io.lines(("spec/oracle/%s.txt"):format(oracle)) do
    local expression, answers = line:match "^(.-)\t(.*)$"
    local name = expression:match "^(%a) =$"
    if name then
      inputs[name], inputs.dtype = layout(make(answers)), answers:match "%S+"
    else
      local results, place =
        table.pack(assert(load("return " .. expression, line, "t", inputs))()), 0
      for answer in answers:gmatch "[^;]+" do
        place, count = place + 1, count + 1
        local label = ("%s #%d, on %s"):format(expression, place, inputs.dtype)
        local checks_signs = expression:find "^x:%w+%(y?%)$"
        wrong[#wrong + 1] = check(answer, results[place], label, checks_signs, oracle == "numerics")
      end
      assert.equal(place, results.n, expression)
    end
  end
  assert.equal("", table.concat(wrong, "\n"))
  assert.is_true(count > 500)
end

for oracle, title in pairs {
  arrays = "the array API and its extras",
  numerics = "linear algebra, Fourier transforms and convolution",
} do
  describe(title, function()
    it("give what NumPy, SciPy and ml_dtypes give", function()
      compare_all(oracle, function(a) return a end)
    end)

    it("give the same for strided inputs", function() compare_all(oracle, strided) end)
  end)
end
