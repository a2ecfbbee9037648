-- Guesses at the kernels in CUDA source, to save a compilation and to quote parameters in errors.
-- The compiler has the last word on both, so nothing here has to understand C++.
local text = {}

local CLOSERS = { ["//"] = "\n", ["/*"] = "*/" }

-- Where the comment or literal that begins at `start` ends, if one does.
---@param source string
---@param start integer
---@return integer?
local function end_of_text(source, start)
  local closer, mark = CLOSERS[source:sub(start, start + 1)], source:sub(start, start)
  if closer then
    return select(2, source:find(closer, start + 2, true)) or #source
  elseif mark == "/" or mark == "'" and source:find("^%x", start - 1) then -- as in 1'000
    return nil
  end
  local stop = source:find("[\\\n" .. mark .. "]", start + 1)
  while stop and source:sub(stop, stop) == "\\" do
    stop = source:find("[\\\n" .. mark .. "]", stop + 2)
  end
  return stop or #source
end

---@param source string
---@return string
local function code_only(source)
  local pieces, from = {}, 1
  local start = source:find "[/\"']"
  while start do
    local stop = end_of_text(source, start)
    if stop then
      pieces[#pieces + 1] = source:sub(from, start - 1)
      from = stop + 1
    end
    start = source:find("[/\"']", (stop or start) + 1)
  end
  pieces[#pieces + 1] = source:sub(from)
  return table.concat(pieces, " ")
end

-- Goes through each kernel's name and bracketed parameters. Attributes, such as
-- __launch_bounds__(256), look the same but for their underscores.
---@param source string
---@return fun(): string?, string?
local function declarations(source)
  local heads = code_only(source):gmatch "%f[%w_]__global__%f[^%w_]([^{;]*)"
  return function()
    for head in heads do
      for name, parameters in head:gmatch "%f[%w_]([%w_]+)%s*(%b())" do
        if not name:find "^__.*__$" then
          return name, parameters
        end
      end
    end
  end
end

---@param source string
---@return string[] names
function text.kernels(source)
  local names, seen = {}, {}
  for name in declarations(source) do
    names[#names + 1] = not seen[name] and name or nil
    seen[name] = true
  end
  return names
end

---@param source string
---@param name string which may have a namespace and template arguments
---@return string[] parameters as the source spells them, unless it has them in several ways
function text.parameters(source, name)
  local plain, spellings = name:gsub("<.*", ""):match "%f[%w_][%w_]*$", nil
  for found, parameters in declarations(source) do
    if found == plain and parameters then
      local own = {}
      for parameter in parameters:sub(2, -2):gmatch "[^,%s][^,]*" do
        own[#own + 1] = parameter:gsub("%s+", " "):gsub(" $", "")
      end
      if spellings and table.concat(spellings, ",") ~= table.concat(own, ",") then
        return {}
      end
      spellings = own
    end
  end
  return spellings or {}
end

return text
