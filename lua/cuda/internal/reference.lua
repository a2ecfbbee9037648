-- Reads the reference from the annotations in types/, for cuda.help and for the manual.
local reference = {}

reference.TOPICS = {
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

---One of a heading, a line of an introduction, the start of a class, and an entry.
---@class (private) cuda.ReferenceItem
---@field heading string?
---@field introduction string?
---@field class string?
---@field name string?
---@field usage string? as a script would write it
---@field text string?

---@param file string
---@return fun(): string?
local function lines_of(file)
  return io.lines(assert(package.searchpath("cuda.types." .. file, package.path)))
end

---@param owner string
---@param name string
---@param type_text string
---@return string
local function usage(owner, name, type_text)
  local parameters = type_text:match "^fun(%b())"
  if #owner == 1 then
    owner = owner .. (parameters and ":" or ".")
  end
  local plain = (parameters or ""):gsub("%b{}", ""):gsub("fun%b()", "")
    :gsub(":[^,)]*", ""):gsub("^%(self,? ?", "(")
  return owner .. name .. plain
end

---@param topic string
---@return cuda.ReferenceItem[]
function reference.read(topic)
  local aliases, items, owner, text = {}, {}, "", nil
  for line in lines_of "aliases" do
    local name, rest = line:match "^%-%-%-@alias ([%w_.]+) (.*)"
    aliases[name or ""] = rest
  end
  for line in lines_of(topic) do
    local tag, name, rest = line:match "^%-%-%-@(%a+) ([%w_.]+):? ?(.*)"
    if tag == "class" then
      items[#items + 1], owner = { class = name }, PREFIXES[name] or ""
    elseif tag == "field" then
      items[#items + 1], text =
        {
          name = name, usage = usage(owner, name, aliases[rest] or rest), text = assert(text, name),
        }, nil
    elseif line:find "^%-%-# " then
      items[#items + 1] = { heading = line:sub(5) }
    elseif line:find "^%-%-%-[^@]" then
      text = (text and text .. " " or "") .. line:sub(4)
    elseif line:find "^%-%-%f[ \0]" then
      items[#items + 1] = { introduction = line:sub(4) }
    end
  end
  return items
end

return reference
