-- Writes the transcripts of a release. Run it with that release's own build, on a GPU:
--
--   lua5.4 spec/released/record.lua 0.1.0
--
-- It fails if the programs leave out a public function.
local core = require "cuda.core"
local cuda = require "cuda"
local transcript = require "spec.released.transcript"

local release = assert(cuda._VERSION == "lua-cuda " .. arg[1] and arg[1], "this is another release")
local uncalled = {}
for _, tables in ipairs { { cuda }, core.methods, core.metatables } do
  for _, functions in pairs(tables) do
    for name, fn in pairs(functions) do
      if type(fn) == "function" and name ~= "__gc" then uncalled[fn] = name end
    end
  end
end

debug.sethook(function() uncalled[debug.getinfo(2, "f").func] = nil end, "c")
for _, program in ipairs(transcript.programs[release]) do
  local texts, labels = transcript.run(release, program)
  local file <close> = assert(io.open(transcript.path(release, program), "w"))
  for _, label in ipairs(labels) do assert(file:write(label, "\t", texts[label], "\n")) end
end
debug.sethook()

for _, name in pairs(uncalled) do print("no program calls " .. name) end
os.exit(next(uncalled) == nil)
