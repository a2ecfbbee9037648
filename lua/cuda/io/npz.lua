-- NumPy's .npz: a zip archive of .npy files. Metadata is JSON in the archive's comment.
local core = require "cuda.core"
local json = require "cuda.io.json"
local npy = require "cuda.io.npy"
local source = require "cuda.io.source"
local zip = require "cuda.io.zip"

local npz = {
  recognises = zip.recognises, LONGEST_METADATA = zip.LONGEST_COMMENT, HOLDS_STRINGS = true,
}

-- Folders, and what macOS adds when it makes an archive.
---@param name string
---@return boolean
local function is_clutter(name)
  return name:sub(-1) == "/" or name:find "^__MACOSX/" ~= nil and name:find("/._", 1, true) ~= nil
end

---@param file file*
---@param size integer
---@return cuda.Entry[], table<string, string>
function npz.index(file, size)
  local members, comment = zip.members(file, size)
  local entries, seen = {}, {}
  local function describe(entry)
    npy.describe(entry, function(count)
      count = math.min(count, entry.size)
      return (
        source.checked(
          source.about(entry.name),
          core.read_start(file, entry.position, entry.method, entry.packed, entry.sum, count)
        )
      )
    end)
  end
  for _, member in ipairs(members) do
    if not is_clutter(member.name) then
      member.name = member.name:sub(-4) == ".npy" and member.name:sub(1, -5) or member.name
      source.require(
        not seen[member.name],
        "%sit is in the archive twice",
        source.about(member.name)
      )
      member.describe = not member.unusable and describe or nil
      entries[#entries + 1], seen[member.name] = member, true
    end
  end
  -- Any other comment is somebody's own.
  local metadata = source.attempt("", json.decode, comment)
  return entries, json.is_metadata(metadata) and metadata or {}
end

---@param file file*
---@param items { name: string, value: any }[]
---@param metadata table<string, string>
---@param compress boolean?
function npz.write(file, items, metadata, compress)
  local members = {}
  for i, item in ipairs(items) do
    local text, array = npy.encode(item.value, item.name)
    members[i] = { name = item.name .. ".npy", text = text, array = array }
    if is_clutter(members[i].name) then
      source.require(false, "%sthe format keeps that name", source.about(item.name))
    end
  end
  local comment = next(metadata) and json.encode_strings(metadata) or ""
  zip.write(file, members, compress and "deflated" or "stored", comment)
end

return npz
