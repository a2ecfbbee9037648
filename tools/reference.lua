-- Prints docs/reference.md, from lua/cuda/types.lua.

-- What stands before a class's methods and its other fields.
local PREFIXES = {
  cuda = "cuda.", ["cuda.Common"] = "a", ["cuda.Array"] = "a", ["cuda.Jagged"] = "j",
  ["cuda.Pointers"] = "p", ["cuda.Fused"] = "f", ["cuda.Kernel"] = "k", ["cuda.Graph"] = "g",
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
  local plain = (parameters or ""):gsub("%b{}", ""):gsub(":[^,)]*", ""):gsub("^%(self,? ?", "(")
  return owner .. name .. plain
end

io.write [[
# Reference

Every public name. Work is queued and runs in order; only the calls marked **Waits** stop for it.
A `?` marks what may be left out, and an integral float serves wherever an integer does.
`make docs` writes this page from [lua/cuda/types.lua](../lua/cuda/types.lua).
]]

local in_section = false
for line in io.lines "lua/cuda/types.lua" do
  local tag, name, rest = line:match "^%-%-%-@(%a+) ([%w_.]+):? ?(.*)"
  if tag == "alias" then
    aliases[name] = rest
  elseif tag == "class" then
    prefix = PREFIXES[name]
    io.write "\n| name | meaning |\n| --- | --- |\n"
  elseif tag == "field" then
    local text = assert(description, name):gsub("|", "\\|"):gsub("Waits%.$", "**Waits.**")
    io.write(("| `%s` | %s |\n"):format(usage(name, rest), text))
    description = nil
  elseif line:find "^%-%-# " then
    in_section = true
    io.write("\n#", line:sub(3), "\n\n")
  elseif line:find "^%-%-%-[^@]" then
    description = (description and description .. " " or "") .. line:sub(4)
  elseif in_section and line:find "^%-%-%f[ \0]" then
    io.write(line:sub(4), "\n")
  end
end
