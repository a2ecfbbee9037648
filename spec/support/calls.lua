-- A valid call, or several, of every public function and method, found by walking the module.
-- One that is not elementwise needs a row in `samples`. This file does not need busted.
local cuda = require "cuda"
local methods = require("cuda.core").methods

local calls = {}

local function vector()
  return cuda.array({ 3, 1, 2 }, "float32")
end

local function integers()
  return cuda.array({ 3, 1, 2 }, "int32")
end

local function matrix()
  return cuda.array({ { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }, "float32")
end

local function turned()
  return matrix():transpose()
end

local function definite()
  return cuda.array({ { 4, 1, 0 }, { 1, 3, 1 }, { 0, 1, 2 } }, "float32")
end

local function batch()
  return cuda.stack({ definite(), definite() }):astype "complex64"
end

local function mask()
  return cuda.array { true, false, true }
end

local function rows()
  return cuda.jagged({ { 3, 1 }, {}, { 2 } }, "float32")
end

local function integer_rows()
  return cuda.jagged({ { 3, 1 }, {}, { 2 } }, "int32")
end

local function vectors()
  return cuda.jagged({ { { 3, 1 }, { 4, 1 } }, {}, { { 2, 7 } } }, "float32")
end

local function positions()
  return cuda.jagged { { 2, 1, 2 }, {}, { 1 } }
end

local function halves()
  return cuda.array({ 3, 1, 2 }, "float16")
end

local function complex()
  return cuda.array({ { re = 3, im = 1 }, 1, 2 }, "complex64")
end

local function pointers()
  return cuda.pointers { vector(), vector() }
end

local function formula(x, y)
  local sum = (x or vector()) * 2 + (y or 1)
  return sum - sum:max()
end

local function callback()
  return formula
end

local function recordable()
  local x = matrix()
  return function()
    return (x + cuda.random(3)):sum(1)
  end
end

local function graph()
  return cuda.graph(recordable())
end

local function weighted(a, more)
  return { total = (a * more[1]):sum(1) }, a + 1
end

local function weights()
  return { vector() }
end

local function graph_with_arguments()
  return cuda.graph(weighted, matrix(), weights())
end

local function fused()
  return cuda.fuse(formula)
end

-- Harmless whatever it is launched with.
local SOURCE = [[
__device__ float levels[3];
__global__ void idle(const float *values, float **rows, int count) {}]]
local compiled, whole_source

local function kernel()
  compiled = cuda.type(compiled) == "kernel" and compiled or cuda.kernel(SOURCE)
  return compiled
end

local function module()
  whole_source = cuda.type(whole_source) == "module" and whole_source or cuda.module(SOURCE)
  return whole_source
end

local function body()
  local x, j, extra = vector(), rows(), { 1, 2, 3 }
  return function(i)
    x[i] = #j[i] + (j[i][1] or 0.5) + extra[i] * math.random(1)
  end
end

-- The tensors that nobody has taken over.
local exports = {}

local stand_ins = {
  [methods.array.to_dlpack] = function(...)
    local exported = methods.array.to_dlpack(...)
    exports[exported] = true
    return exported
  end,
  [cuda.from_dlpack] = function(exported, ...)
    local array = cuda.from_dlpack(exported, ...)
    exports[exported] = nil
    return array
  end,
}

-- A message needs its other half, and must not be left waiting.
for _, name in ipairs { "send", "receive" } do
  stand_ins[methods.communicator[name]] = function(c, a, rank, ...)
    local ok, result = pcall(function(...)
      methods.communicator[name](c, a, rank, ...)
      local other = cuda.zeros(a.shape, a.dtype)
      methods.communicator[name == "send" and "receive" or "send"](c, other, rank)
      cuda.synchronize()
    end, ...)
    while not pcall(cuda.synchronize) do end
    return ok or error(result, 0)
  end
end

local function tensor()
  return stand_ins[methods.array.to_dlpack](turned())
end

-- Lets go of those, and of the code, which is kept between calls because compiling is slow.
function calls.release()
  compiled, whole_source = nil, nil
  cuda.set_waiter(nil)
  for exported in pairs(exports) do
    stand_ins[cuda.from_dlpack](exported):free()
  end
end

-- Removed when the state closes.
local file = setmetatable({ os.tmpname() }, {
  __gc = function(self)
    os.remove(self[1])
  end,
})

local function saved()
  assert(cuda.save(file[1], matrix()))
  return file[1]
end

local archive = setmetatable({}, {
  __gc = function(self)
    for _, path in ipairs(self) do os.remove(path) end
  end,
})
for extension in ("npz safetensors png jpg parquet csv"):gmatch "%S+" do
  archive[#archive + 1] = file[1] .. "." .. extension
end

local function entries()
  return { dense = turned(), jagged = rows(), inner = { vector(), 5 } }
end

local function columns()
  return { x = vector(), text = { "a", "b", false } }
end

local function archived(which, make)
  return function()
    assert(cuda.save(archive[which], (make or entries)()))
    return archive[which]
  end
end

local function list()
  return { vector(), vector() }
end

local function group()
  return cuda.communicator()
end

calls.makers = {
  array = vector, jagged = rows, pointers = pointers, graph = graph, fused = fused,
  event = cuda.event, communicator = group,
}

-- Argument lists by function name. A function in a list stands for what it returns.
local samples = {}

local function sample(names, ...)
  for name in names:gmatch "%S+" do
    samples[name] = samples[name] or {}
    table.move({ ... }, 1, select("#", ...), #samples[name] + 1, samples[name])
  end
end

local each_type = { { vector }, { turned }, { rows }, { pointers }, { graph }, { fused } }
table.move({ { cuda.event }, { group } }, 1, 2, #each_type + 1, each_type)
sample("devices device synchronize memory counters trim allocations info", {})
sample("alloc zeros ones pinned random randn", { { 2, 3 }, "float32" })
sample("memory", { { reset = true } })
sample("use", { cuda.device() })
sample("set_memory_limit", { 1 << 40 })
sample("randomseed", { 7 })
sample("full", { 3, 7, "int8" })
sample("array jagged", { { { 1, 2 }, { 3, 4 } }, "int8" }, { { { 1 }, { 0.5 } } })
sample("frombytes", { "abcd", "int16", { 2, 1 } })
sample("range linspace", { 1, 9, 2, "int32" }, { 1, 9, 2, "float32" })
sample("help", { "sum" })
sample("set_print", { { edge = 3 } })
sample("time scope profile", { callback, vector })
sample("fuse grad", { callback })
sample("vjp", { callback, vector, vector })
sample("custom_grad", { callback, callback })
sample("detach", { turned }, { rows })
sample("put", { turned, { 3, 1, 3 }, matrix, { axis = 2, mode = "max" } })
sample("put_along_axis", { turned, { { 2 }, { 1 }, { 2 } }, 5, { axis = 2, mode = "add" } })
sample("__lt __le", { function() return cuda.array(5.5) end, 7 })
sample("graph", { recordable }, { function() return weighted end, matrix, weights })
sample("kernel", { SOURCE, "idle", { flags = { "-DUNUSED" } } })
sample("kernel", { module, "idle" })
sample("module", { SOURCE, { flags = { "-DUNUSED" } } })
sample("set", { kernel, "levels", vector })
sample("get", { kernel, "levels" })
sample("sizeof", { kernel, "float3" })
sample("parallel_for", { 3, body, { float = "float32" } })
sample("atomic_add atomic_min atomic_max", { vector, 2, 5 })
sample("address to_dlpack", { vector })
sample("from_dlpack", { tensor })
sample("event", {})
sample("ready wait fd pollfd", { cuda.event })
sample("await", { turned, rows })
sample("set_waiter", { callback })
sample("communicator", { { rank = 1, size = 1, timeout = 5, job = "a spec" } })
sample("all_reduce", { group, turned, "mean" }, { group, halves, "max" })
sample("reduce_scatter", { group, function() return matrix():slice(1, 1) end, "sum" })
sample("all_gather", { group, turned })
sample("broadcast send receive", { group, vector, 1 })
sample("exchange", { group, function() return vectors():slice(1, 1) end })
sample("launch", { kernel, { grid = 1, block = 2, shared = 0 }, vector, list, 3 })
sample("into", { fused, vector, vector, vector }, {
  function()
    return cuda.fuse(function(x)
      return x + 1, x * 2
    end)
  end,
  list,
  vector,
})
sample("__call", { fused, vector, vector }, { fused, rows, 2 }, { graph },
  { graph_with_arguments, matrix, weights })
sample("load", { saved }, { archived(1), { names = { "jagged" } } }, { archived(2) })
sample("contents", { saved }, { archived(1) })
sample("save", { saved, turned }, { archive[1], entries, { compress = true } })
sample("save", { archive[2], entries, { metadata = { by = "a spec" } } })
sample("save", { archive[3], turned, { heat = true } },
  { archive[4], turned, { low = 0, high = 9, quality = 50 } })
sample("load", { archived(3, function() return matrix() / 9 end) },
  { archived(4, function() return matrix() / 9 end) })
sample("save", { archive[5], columns, { names = { "x", "text" } } },
  { archive[6], columns, { separator = "|" } })
sample("load", { archived(5, columns), { rows = { 1, 2 }, missing = 0 } },
  { archived(6, columns), { dtypes = { x = "int8" }, na = { "-" }, skip = 0, decimal = "." } })
sample("type totable tobytes copy pointer lengths __len __tostring", table.unpack(each_type))
sample("free __close __gc", { kernel }, { module }, table.unpack(each_type))
sample(
  "__index",
  { vector, 2 },
  { matrix, 2 },
  { rows, 1 },
  { rows, "offsets" },
  { rows, "values" }
)
sample("__newindex", { vector, 2, 5 }, { matrix, 2, { 1, 2, 3 } })
sample("__index", { turned, { { 1, 2 }, -1 } }, { turned, mask }, { turned, integers },
  { vectors, { {}, { 1, 1 }, 2 } })
sample("__newindex", { turned, { {}, { 1, -1, 2 } }, 5 }, { turned, mask, vector },
  { vector, mask, { 7, 8 } }, { turned, integers, 0 }, { rows, mask, 0 })
sample("sum mean min max var std median", { turned, { axis = 1, skipnan = true } })
sample("quantile", { turned, { 0.3, 0.6 }, { axis = 1, skipnan = true } })
sample("histogram", { vector, 2, { low = 0, high = 5, weights = vector } })
sample("interp", { turned, { 0, 4.5, 20 }, vector, { left = 0 } })
sample("item", {
  function()
    return cuda.array(5)
  end,
})
sample("fill", { turned, 7 }, { rows, 7 })
sample("set", { matrix, turned }, { turned, { 1, 2, 3 } }, { rows, rows })
sample("to", { turned, "cpu" }, { rows, "cpu" })
sample("astype", { turned, "int8" }, { rows, "int8" })
sample("slice", { matrix, 1, 2, { step = -1, axis = 2 } })
sample("reshape", { matrix, { -1, 1 } })
sample("transpose", { matrix, { 2, 1 } })
sample(
  "sum prod mean min max argmin argmax any all",
  { turned },
  { matrix, { axis = 1, keep = true } },
  { rows, 2 }
)
sample("inv det slogdet eig eigh eigvals eigvalsh svdvals", { definite }, { batch })
sample("solve lstsq", { definite, vector }, { batch, turned })
sample("pinv matrix_rank", { turned, { rtol = 0.01 } })
sample("cholesky", { definite }, { batch, { upper = true } })
sample("qr", { turned, { mode = "complete" } })
sample("svd", { turned, { full_matrices = false } })
sample("matrix_power", { definite, -3 })
sample("matrix_norm", { turned, { ord = 2, keep = true } }, { batch })
sample("vector_norm", { turned, { axis = 1, ord = 3, keep = true } })
sample("diagonal trace", { turned, { offset = 1 } })
sample("outer", { vector, integers })
sample("cross", { turned, vector, -1 })
sample("fft ifft rfft irfft hfft ihfft", { turned, { n = 4, axis = 1, norm = "ortho" } })
sample("fftn ifftn rfftn irfftn", { turned, { s = { 2, 4 }, axes = { 2, 1 }, norm = "forward" } })
sample("fftshift ifftshift", { turned, { axes = 1 } })
sample("fftfreq rfftfreq", { 4, "float32", { d = 0.5 } })
sample("convolve correlate", { turned, matrix, { mode = "same" } }, { complex, integers })
sample("convolve", { vector, vector, { method = "fft" } })
sample("matmul", { batch, turned }, { integers, integers })
sample("cumsum", { turned, { axis = 1 } }, { rows, 2 })
sample("sort argsort", { turned, 1, { descending = true } }, { rows, 2 })
sample("take", { turned, { 1, 3, 2 }, matrix }, { vector, integer_rows })
sample("put", { turned, { 1, 3 }, vector, "add" }, { vector, integers, 5 })
sample("nonzero", { mask })
sample("where", { mask, vector, 1, vector }, {
  function()
    return rows():gt(1)
  end,
  rows,
  1,
})
sample("clamp", { vector, 1, vector, vector }, { rows, 1, 2 })
sample("matmul", { turned, matrix, matrix }, { halves, halves, { dtype = "float64" } })
sample("concat", { list, 1 })
sample("allclose", { turned, vector, { rtol = 0.1, atol = 0 } })
sample("unflatten", { vector, { 1, 2 } }, {
  vector,
  function()
    return cuda.range(1, 2)
  end,
})
sample("group", { vector, integers, 4 }, { vector, { 2, 1, 2 }, 2 })
sample("pad", { rows, 0 }, { rows, 0, 1 })
sample("pointers", { list, { pinned = true } }, { rows }, { matrix })
sample("alloc_like zeros_like ones_like", { rows, "int8" })
sample("full_like", { turned, 7, "complex64" })
sample("eye", { 2, 3, "int8", { k = 1 } })
sample("tril triu", { turned, { k = 1 } })
sample("meshgrid", { vector, integers, { indexing = "ij" } })
sample("randint", { 1, 6, { 2 }, "int8" })
sample("permutation", { 4 })
sample("result_type", { vector, "int8", 1.5 })
sample("can_cast", { vector, "float64" })
sample("finfo iinfo", { "float16" }, { integers })
sample("isdtype", { "int8", { "bool", "integral" } })
sample("broadcast_to", { vector, { 2, 3 } })
sample("broadcast_arrays", { vector, turned })
sample("broadcast_shapes", { { 2, 1 }, 3 })
sample("expand_dims flip", { turned, { 1, 2 } })
sample("squeeze", {
  function()
    return cuda.ones { 1, 2 }
  end,
  { axis = 1 },
})
sample("unstack softmax", { turned, { axis = 2 } })
sample("moveaxis", { turned, { 1 }, 2 })
sample("matrix_transpose unique_all unique_counts unique_inverse unique_values", { turned })
sample("windows", { turned, 2, { axis = 1, step = 2 } })
sample("reinterpret", { matrix, "int16" })
sample("stack", { list, 2 })
sample("tile", { turned, { 2, 1 } })
sample("repeat_each", { turned, 2 }, { turned, { 1, 0, 2 }, 2 })
sample("roll", { turned, { 1 }, { 2 } })
sample("border", { turned, { 1, { 0, 2 } }, { mode = "wrap" } }, { vector, 1, { value = 7 } })
sample("diff", { turned, { axis = 1, n = 2, prepend = 0 } })
sample("take", { turned, { 1, 3, 2 }, { axis = 2 } })
sample("take_along_axis", { vector, integers, 1 })
sample("filter", { turned, mask })
sample("nonzero", { turned, { split = true } })
sample("topk", { turned, 2, { axis = 1, smallest = true } })
sample("count_nonzero logsumexp median sum", { turned, { axis = { 1, 2 }, keep = true } })
sample("var std", { halves }, { rows, 2, { correction = 1 } })
sample("quantile", { turned, 0.3, 1 })
sample("cumprod cumsum", { turned, { axis = 1, include_initial = true, dtype = "int8" } })
sample("searchsorted", { vector, turned, { side = "right", sorter = { 2, 3, 1 } } })
sample("isin", { rows, { 1, 3 }, { invert = true } })
sample("bincount", { integers, 3, { weights = vector } })
sample("histogram", { turned, 3, { low = 2 } })
sample("vecdot tensordot", { turned, vector, 1 })
sample("put", { halves, integers, vector, "add" }, { vector, integers, 2, "min" })
sample("put", { function() return cuda.ones(40, "bfloat16") end, integers, 2, "add" })
sample("clamp", { vector, 2 })
sample("complex", { vector, 2, complex })
sample("array jagged", { { { { re = 1, im = 2 }, 3 } }, "complex64" })
sample("full", { 2, { re = 1, im = 2 }, "complex64" })
sample("linspace", { 1, 2, 3, "complex64" })
sample("randn", { 2, "complex64" }, { 2, "bfloat16" })
sample("totable __tostring prod cumprod any conj real imag", { complex })
sample("sum __index", { complex, 1 })
sample("set fill", { complex, { re = 1, im = 2 } })
sample("__newindex", { complex, 2, { re = 1, im = 2 } })
sample("put", { complex, integers, complex, "add" })
sample("matmul allclose", { complex, complex })
sample("where", { mask, complex, 1 })
sample("div pow", { complex, halves, complex })
sample("from_offsets", { turned, { 0, 2, 3 } })
sample("unpad", { turned, integers })
sample("row_ids positions combinations totable pointers __tostring", { vectors })
sample("cartesian", { vectors, positions })
sample("jagged", { { { { 1, 2 } }, {} } })
sample("take", { vectors, integers }, { turned, integer_rows })
sample("slice", { vectors, 2, 3 }, { rows, 1, -1, { axis = 2, step = -1 } })
sample("filter", { vectors, mask }, {
  vectors,
  function()
    return rows():gt(1)
  end,
})
sample("take_along_axis", { vectors, positions })
sample("topk", { rows, 1, { smallest = true } })
sample("concat", {
  function()
    return { vectors(), vectors() }
  end,
  2,
})
sample("sum sort median flip diff", { vectors, 2 })
sample("reshape", { vectors, { 3, -1, 1, -1 } })
sample("softmax unique_values", { rows })
sample("pad", { vectors, 0 })
sample("matmul", {
  vectors,
  function()
    return cuda.ones({ 2, 3 }, "float32")
  end,
})
sample("where", {
  function()
    return rows():gt(1)
  end,
  vectors,
  function()
    return vectors():sum(2)
  end,
})
sample("sqrt", { complex, complex })
sample("atan log", { integers, { out = vector } }, { rows })
sample("minimum maximum hypot", { integers, integers, { out = vector } }, { rows, integer_rows })

-- Values that have no ties, and are never 0.
local function waves(shape, dtype)
  return function()
    local size = cuda.alloc(shape, "bool").size
    return (cuda.range(1, size) * 2.3):sin():astype(dtype or "float32"):reshape(shape)
  end
end

local pictures, heads, wide_heads = waves { 2, 3, 4 }, waves { 1, 2, 3, 2 },
  waves({ 1, 1, 17, 8 }, "float16")

local function rows_of_heads(dtype)
  return function()
    return cuda.unflatten(waves({ 3, 1, 16 }, dtype)(), { 2, 0, 1 })
  end
end

local function parameters()
  return { matrix(), { halves() } }
end

sample("choice", { matrix, 2 }, { vector })
sample("randomstate", {}, { "philox4x32-10 0000000000000007 0000000000000000" })
sample("linear", { turned, matrix, vector }, { vectors, waves { 3, 2 } })
sample("relu silu", { waves { 5 } }, { rows })
sample("gelu", { waves { 5 }, { approximate = "tanh" } }, { rows })
sample("log_softmax", { matrix, { axis = 1 } }, { rows })
sample("layer_norm", { waves { 2, 3 }, vector, vector, { eps = 0.1 } }, { vectors })
sample("rms_norm", { matrix, vector, { eps = 0.1 } })
sample("batch_norm", { pictures, vector, vector, vector, vector, { eps = 0.1 } })
sample("conv", { pictures, pictures, waves { 2 }, { padding = 1, stride = { 2 } } })
sample("conv_transpose",
  { pictures, waves({ 3, 1, 2 }, "float16"), { stride = 2, output_padding = 1 } })
sample("max_pool avg_pool", { pictures, 3, { stride = 2, padding = 1 } }, { waves { 1, 1, 7 }, 5 })
sample("attention", { heads, heads, heads, { mask = matrix, scale = 0.5 } },
  { wide_heads, wide_heads, wide_heads, { causal = true } },
  { rows_of_heads "float16", rows_of_heads "float16", rows_of_heads "float16" },
  { rows_of_heads(), rows_of_heads(), rows_of_heads() })
sample("cross_entropy", { matrix, integers, { ignore = 2 } })
sample("dropout", { vector, 0 }, { rows, 1 })
sample("adam", { parameters, { rate = 0.1, betas = { 0.5, 0.5 } } })
sample("sgd", { parameters, { momentum = 0.5 } })
sample("clip_norm", { parameters, 1 })

-- For each kind of operand, the arguments of a binary operation and of a unary one.
local elementwise = {
  { { integers, integers, vector }, { integers, vector } },
  { { integer_rows, integer_rows, rows }, { integer_rows, rows } },
}

local function copy(value)
  if type(value) == "function" then
    return value()
  elseif type(value) ~= "table" then
    return value
  end
  local result = {}
  for key, item in pairs(value) do
    result[key] = copy(item)
  end
  return result
end

local failures = {}

local function call_of(name, fn, recipe)
  local function arguments()
    local values = { n = #recipe }
    for i, item in ipairs(recipe) do
      values[i] = copy(item)
    end
    return values
  end
  local works, failure = pcall(function()
    fn(table.unpack(arguments()))
  end)
  cuda.set_memory_limit(nil)
  failures[name] = failures[name] or failure
  return works and { name = name, key = name:match "[^.]*$", fn = fn, arguments = arguments } or nil
end

-- Every function once, as {name, key, fn}, in a fixed order.
function calls.functions()
  local owners, found, seen = { cuda = cuda, linalg = cuda.linalg, fft = cuda.fft, nn = cuda.nn },
    {}, {}
  for type_name, table_of_methods in pairs(methods) do
    owners[type_name] = table_of_methods
  end
  for type_name, make in pairs(calls.makers) do
    owners[type_name .. " metatable"] = getmetatable(make())
  end
  for owner, functions in pairs(owners) do
    for key, fn in pairs(functions) do
      found[#found + 1] =
        type(fn) == "function" and { owner .. "." .. key, key, stand_ins[fn] or fn } or nil
    end
  end
  table.sort(found, function(a, b)
    return a[1] < b[1]
  end)
  local distinct = {}
  for _, entry in ipairs(found) do
    distinct[#distinct + 1] = not seen[entry[3]] and entry or nil
    seen[entry[3]] = true
  end
  return distinct
end

-- Returns the calls, as {name =, fn =, arguments = function}, the functions that have none,
-- and by name, why a sample failed.
function calls.valid()
  local valid, uncalled = {}, {}
  for _, entry in ipairs(calls.functions()) do
    local name, key, fn = table.unpack(entry)
    local before = #valid
    for _, recipe in ipairs(samples[key] or {}) do
      valid[#valid + 1] = call_of(name, fn, recipe)
    end
    for _, recipes in ipairs(samples[key] and {} or elementwise) do
      local binary, unary = table.unpack(recipes)
      local recipe = pcall(fn, 1) and unary or binary
      local count = key:find "^__" and #recipe - 1 or #recipe -- an operator has no `out`
      valid[#valid + 1] = call_of(name, fn, { table.unpack(recipe, 1, count) })
    end
    uncalled[#uncalled + 1] = #valid == before and name or nil
  end
  return valid, uncalled, failures
end

return calls
