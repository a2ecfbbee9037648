-- Writes the reference, from lua/cuda/types/. To `require`, it gives the pages by path instead.

local TOPICS = {
  "module", "making", "elementwise", "reductions", "dense", "linalg", "fft", "nn", "objects",
  "jagged",
}

-- What stands before a class's methods and its other fields.
local PREFIXES = {
  cuda = "cuda.", ["cuda.Making"] = "cuda.",
  ["cuda.Linalg"] = "linalg.", ["cuda.Fourier"] = "fft.", ["cuda.Networks"] = "nn.",
  ["cuda.Common"] = "a", ["cuda.Array"] = "a", ["cuda.Jagged"] = "j",
  ["cuda.Pointers"] = "p", ["cuda.Fused"] = "f", ["cuda.Kernel"] = "k", ["cuda.Graph"] = "g",
  ["cuda.Module"] = "m", ["cuda.Event"] = "e", ["cuda.Communicator"] = "c",
  ["cuda.Optimizer"] = "o",
}

local aliases, prefix, description = {}, nil, nil ---@type table<string, string>, string?, string?

-- The field as a script would write it.
---@param name string
---@param type_text string
---@return string
local function usage(name, type_text)
  local parameters = (aliases[type_text] or type_text):match "^fun(%b())"
  local owner = prefix or ""
  if #owner == 1 then
    owner = owner .. (parameters and ":" or ".")
  end
  local plain = (parameters or ""):gsub("%b{}", ""):gsub("fun%b()", "")
    :gsub(":[^,)]*", ""):gsub("^%(self,? ?", "(")
  return owner .. name .. plain
end

for line in io.lines "lua/cuda/types/aliases.lua" do
  local name, rest = line:match "^%-%-%-@alias ([%w_.]+) (.*)"
  aliases[name or ""] = rest
end

local index = { [[
# Reference

Every public name. Work is queued and runs in order; only the calls marked **Waits** stop for it.
A `?` marks what may be left out, and an integral float serves wherever an integer does.
`make docs` writes these pages from [lua/cuda/types/](../lua/cuda/types/).
]] }

---@param topic string
---@return string
local function page_for(topic)
  local page, link = {}, nil
  for line in io.lines(("lua/cuda/types/%s.lua"):format(topic)) do
    local tag, name, rest = line:match "^%-%-%-@(%a+) ([%w_.]+):? ?(.*)"
    if tag == "class" then
      prefix = PREFIXES[name]
      page[#page + 1] = "\n| name | meaning |\n| --- | --- |\n"
    elseif tag == "field" then
      local text = assert(description, name):gsub("|", "\\|"):gsub("Waits%.$", "**Waits.**")
      page[#page + 1] = ("| `%s` | %s |\n"):format(usage(name, rest), text)
      index[#index + 1], link, description = (link or "") .. (" `%s`"):format(name), nil, nil
    elseif line:find "^%-%-# " then
      page[#page + 1] = (page[1] and "\n#" or "") .. line:sub(3) .. "\n\n"
      link = ("\n- [%s](reference/%s.md):"):format(line:sub(5), topic)
    elseif line:find "^%-%-%-[^@]" then
      description = (description and description .. " " or "") .. line:sub(4)
    elseif line:find "^%-%-%f[ \0]" then
      page[#page + 1] = line:sub(4) .. "\n"
    end
  end
  return (table.concat(page):gsub("\n\n\n", "\n\n"))
end

local pages = {}
for _, topic in ipairs(TOPICS) do
  pages[("docs/reference/%s.md"):format(topic)] = page_for(topic)
end
pages["docs/reference.md"] = table.concat(index) .. "\n"

for path, text in pairs(... and {} or pages) do
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(text))
end
return pages
