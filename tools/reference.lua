-- Writes the reference, from lua/cuda/types/. To `require`, it gives the pages by path instead.
package.path = ... and package.path or "lua/?.lua;" .. package.path

local reference = require "cuda.internal.reference"

local index = { [[
# Reference

Every public name. Work is queued and runs in order; only the calls marked **Waits** stop for it.
A `?` marks what may be left out, and an integral float serves wherever an integer does.
Options go in a last table, and count even if that table inherits them.
`make docs` writes these pages from [lua/cuda/types/](../lua/cuda/types/).
]] }

---@param topic string
---@return string
local function page_for(topic)
  local page, link = {}, nil
  for _, item in ipairs(reference.read(topic)) do
    if item.class then
      page[#page + 1] = "\n| name | meaning |\n| --- | --- |\n"
    elseif item.name then
      local text = item.text:gsub("|", "\\|"):gsub("Waits%.$", "**Waits.**")
      page[#page + 1] = ("| `%s` | %s |\n"):format(item.usage, text)
      index[#index + 1], link = (link or "") .. (" `%s`"):format(item.name), nil
    elseif item.heading then
      page[#page + 1] = (page[1] and "\n## " or "# ") .. item.heading .. "\n\n"
      link = ("\n- [%s](reference/%s.md):"):format(item.heading, topic)
    else
      page[#page + 1] = item.introduction .. "\n"
    end
  end
  return (table.concat(page):gsub("\n\n\n", "\n\n"))
end

local pages = {}
for _, topic in ipairs(reference.TOPICS) do
  pages[("docs/reference/%s.md"):format(topic)] = page_for(topic)
end
pages["docs/reference.md"] = table.concat(index) .. "\n"

for path, text in pairs(... and {} or pages) do
  local file <close> = assert(io.open(path, "w"))
  assert(file:write(text))
end
return pages
