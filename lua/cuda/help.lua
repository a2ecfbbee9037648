-- cuda.help.
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local reference = require "cuda.internal.reference"
local tables = require "cuda.internal.tables"

local WIDTH = 80

---@class (private) cuda.HelpSection
---@field heading string
---@field topic string
---@field introduction string
---@field [integer] cuda.ReferenceItem

---@return cuda.HelpSection[]
local function read_sections()
  local sections = {}
  for _, topic in ipairs(reference.TOPICS) do
    for _, item in ipairs(reference.read(topic)) do
      local last = sections[#sections]
      if item.heading then
        sections[#sections + 1] = { heading = item.heading, topic = topic, introduction = "" }
      elseif item.introduction then
        last.introduction = last.introduction .. " " .. item.introduction
      elseif item.name then
        last[#last + 1] = item
      end
    end
  end
  return sections
end

-- Indented lines, in which a link names its page.
---@param text string
---@return string
local function paragraph(text)
  local lines = { " " }
  text = text:gsub("%[([^%]]*)%]%(%.%./(%a+%.md)[^)]*%)", "%1 (docs/%2)")
  for word in text:gsub("%[([^%]]*)%]%b()", "%1"):gmatch "%S+" do
    lines[#lines + 1] = #lines[#lines] + #word >= WIDTH and " " or nil
    lines[#lines] = lines[#lines] .. " " .. word
  end
  return table.concat(lines, "\n")
end

---@param sections cuda.HelpSection[]
---@return string
local function overview(sections)
  local parts = { 'cuda.help "sum" or cuda.help(cuda.sum) tells of one of these.' }
  for _, section in ipairs(sections) do
    local names = {}
    for i, item in ipairs(section) do
      names[i] = item.name
    end
    parts[#parts + 1] = section.heading .. "\n" .. paragraph(table.concat(names, " "))
  end
  return table.concat(parts, "\n\n")
end

-- With the table that it is in, if that is a topic.
---@param fn function
---@return string?
local function name_of(fn)
  local cuda = core.public
  local owners = { cuda, linalg = cuda.linalg, fft = cuda.fft, nn = cuda.nn }
  for _, methods in pairs(core.methods) do
    owners[#owners + 1] = methods
  end
  for _, key in ipairs(tables.keys(owners)) do
    for name, each in pairs(owners[key]) do
      if each == fn then
        return (type(key) == "string" and key .. "." or "") .. name
      end
    end
  end
end

define.plain("cuda.help(name?: string|function)", function(wanted)
  check.that(io and package, 0, "cuda.help needs the io and package libraries")
  local sections, found, near = read_sections(), {}, {}
  if not wanted then
    return overview(sections)
  end
  wanted = type(wanted) == "function" and name_of(wanted) or wanted
  check.that(type(wanted) == "string", 0, "cuda.help knows only the module's own functions")
  local owner, name = wanted:match "([%a]*)[.:]?([%w_]*)$"
  if not wanted:find "[.:]" then
    owner, name = "", wanted
  end
  local is_topic = owner == "linalg" or owner == "fft" or owner == "nn"
  for _, section in ipairs(sections) do
    for _, item in ipairs(section) do
      if item.name == name and (not is_topic or section.topic == owner) then
        local common = paragraph(section.heading .. ":" .. section.introduction)
        found[#found + 1] = item.usage .. "\n" .. paragraph(item.text)
          .. (section.introduction ~= "" and "\n\n" .. common or "")
      elseif #name > 2 and item.name:find(name, 1, true) and #near < 8 then
        near[#near + 1] = item.usage:match "^[^(]*"
      end
    end
  end
  return found[1] and table.concat(found, "\n\n") or ("There is no '%s'. %s"):format(wanted,
    near[1] and "There is " .. table.concat(near, ", ") .. "." or "cuda.help() lists every name.")
end)
