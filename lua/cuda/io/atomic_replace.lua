-- Replaces a file with a draft, once that is whole. csrc/binding/io/temp_file.c has the method.
local core = require "cuda.core"
local source = require "cuda.io.source"

-- A large folder is not searched at each save, or filling it would take quadratic time.
local NAMES_FOR_EACH_SAVE = 32
---@type table<string, integer>
local saves_until_search = {}

---@param folder string
local function remove_stale_drafts(folder)
  local left = saves_until_search[folder]
  left = left and left - 1 or core.remove_stale_drafts(folder) // NAMES_FOR_EACH_SAVE
  saves_until_search[folder] = left > 0 and left or nil
end

---@param path string
---@param write fun(file: file*)
---@return true
local function replace(path, write)
  local target, exists = source.checked("", core.find_target(path))
  local folder, unmade = target:match "^.*/" or "./", core.read_link(target)
  if unmade then -- a link to a file that is not there yet
    return replace(unmade:find "^/" and unmade or folder .. unmade, write)
  end
  remove_stale_drafts(folder)
  local draft <close> = core.open_draft(folder, "anonymous", exists)
    or source.checked("", core.open_draft(folder, "named", exists))
  write(draft)
  return (source.checked("", core.commit_draft(draft, target)))
end

return replace
