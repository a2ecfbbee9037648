-- Runs a release's programs, and turns the values that they pin into lines of text.
local cuda = require "cuda"

local transcript = {}

transcript.programs = {
  ["0.1.0"] = {
    "creation", "arithmetic", "reductions", "indexing", "jagged", "lifetimes", "functions", "files",
    "environment", "kernels",
  },
  ["0.2.0"] = {
    "files", "saving", "making", "elementwise", "dtypes", "reductions", "dense", "jagged", "linalg",
    "fft", "loops", "runtime", "kernels",
  },
  ["0.3.0"] = {
    "checkpoints", "resuming", "tables", "pictures", "arrays", "random", "gradients", "networks",
    "runtime",
  },
}
transcript.needs_gpu = { kernels = true }

local function text_of(value, rounded)
  local kind = cuda.type(value)
  if kind == "array" or kind == "jagged" then
    local shape = kind == "array" and table.concat(value.shape, "x") or "jagged"
    return ("%s[%s]%s"):format(value.dtype, shape, text_of(value:totable(), rounded))
  elseif kind then
    return kind
  elseif type(value) == "table" then
    local items = {}
    for i, item in ipairs(value) do items[i] = text_of(item, rounded) end
    if #items == 0 then
      for key, item in pairs(value) do items[#items + 1] = key .. "=" .. text_of(item, rounded) end
      table.sort(items)
    end
    return "{" .. table.concat(items, " ") .. "}"
  elseif math.type(value) == "float" then
    value = rounded and math.abs(value) < 1e9 and math.floor(value * 1e4 + 0.5) / 1e4 or value
    local short = ("%.14g"):format(value):gsub("^%-?%d+$", "%0.0") -- as Lua 5.4 prints it
    return value ~= value and "nan" or tonumber(short) == value and short or ("%.17g"):format(value)
  elseif type(value) == "string" then
    return (("%q"):format(value):gsub("\n", "n"):gsub("[\128-\255]", function(byte)
      return "\\" .. byte:byte()
    end))
  end
  return tostring(value)
end

-- Returns the text for each label, and the labels in order. A program gets these functions:
--   pin(label, ...)           the values stay as they are
--   near(label, ...)          they stay within the last places; the label gets a "~"
--   try(pin, label, fn, ...)  pins what fn returns, unless it raises: errors may become results
--   roughly(label, ...)       they stay the same to about four decimals; the label gets a "~~"
function transcript.run(release, program)
  local texts, labels = {}, {}
  local function pin(label, ...)
    local values = table.pack(...)
    for i = 1, values.n do values[i] = text_of(values[i], label:find "^~~") end
    assert(not texts[label], "a second " .. label)
    texts[label] = table.concat(values, " "):gsub(cuda.device(), "DEVICE")
    labels[#labels + 1] = label
  end
  local function near(label, ...) pin("~" .. label, ...) end
  local function roughly(label, ...) pin("~~" .. label, ...) end
  local function try(keep, label, fn, ...)
    local results = table.pack(pcall(fn, ...))
    if results[1] then keep(label, table.unpack(results, 2, results.n)) end
  end
  assert(loadfile(transcript.path(release, program, "lua")))(pin, near, try, roughly)
  return texts, labels
end

function transcript.path(release, program, extension)
  return ("spec/released/%s/%s.%s"):format(release, program, extension or "txt")
end

return transcript
