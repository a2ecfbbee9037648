-- Writes a release's public names, and the transcripts of its programs or of those named. Run it
-- in that release's checkout, with its own build, on a GPU:
--
--   lua5.4 spec/released/record.lua 0.2.0 [PROGRAM...]
local coverage = require "spec.released.coverage"
local cuda = require "cuda"
local transcript = require "spec.released.transcript"

local release = table.remove(arg, 1)
assert(cuda._VERSION == "lua-cuda " .. release, "this is another release")

local list <close> = assert(io.open(transcript.path(release, "names"), "w"))
assert(list:write(table.concat(coverage.public_names(), "\n"), "\n"))

for _, program in ipairs(arg[1] and arg or transcript.programs[release]) do
  local texts, labels = transcript.run(release, program)
  local file <close> = assert(io.open(transcript.path(release, program), "w"))
  for _, label in ipairs(labels) do assert(file:write(label, "\t", texts[label], "\n")) end
end
