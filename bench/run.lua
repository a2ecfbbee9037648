-- Times lua-cuda beside its peers in Python, and judges each result against its target.
--
--   lua5.4 bench/run.lua [--alone] [--once] [group ...]
--
-- Run it from the project's root. --alone leaves out the peers, and PYTHON names their interpreter.
-- --once runs a group only as often as it is named.
-- The table and a chart are also written to $BUILD/bench.
package.path = "./?.lua;" .. package.path

local chart = require "bench.harness.chart"
local cuda = require "cuda"
local measure = require "bench.harness.measure"
local report = require "bench.harness.report"
local Results = require "bench.harness.results"
local work = require "bench.workloads.work"

local GROUPS = {
  "arrays", "transfer", "files", "profile", "memory", "maths", "library", "algebra", "llama",
  "jagged", "events", "kernels", "loops", "programs", "small", "gradients", "networks", "cliffs",
  "waiting", "distributed", "cpu", "instructions",
}

-- A shared host's speed changes from second to second, so each side gets several tries.
local ROUNDS = 3

local function repeated(groups, rounds)
  local all = {}
  for _ = 1, rounds do
    table.move(groups, 1, #groups, #all + 1, all)
  end
  return all
end

local function parse_arguments()
  local known, groups, alone, rounds = {}, {}, false, ROUNDS
  for _, group in ipairs(GROUPS) do
    known[group] = true
  end
  for _, word in ipairs(arg) do
    if word == "--alone" then
      alone = true
    elseif word == "--once" then
      rounds = 1
    elseif known[word] then
      table.insert(groups, word)
    else
      io.stderr:write("usage: run.lua [--alone] [--once] [", table.concat(GROUPS, "] ["), "]\n")
      os.exit(2)
    end
  end
  return repeated(#groups > 0 and groups or GROUPS, rounds), alone
end

local function sizes()
  local words = {}
  for name, size in pairs(work.sizes) do
    table.insert(words, name .. "=" .. size)
  end
  table.sort(words)
  return table.concat(words, " ")
end

-- Returns whether every group ran to its end.
local function run_ours(results, groups)
  local complete = true
  for _, group in ipairs(groups) do
    io.stderr:write(group, " ")
    local ok, message = pcall(require("bench.cases." .. group), results)
    if not ok then
      complete = false
      results:note(("FAILED in %s: %s"):format(group, message))
    end
    collectgarbage()
    cuda.trim()
  end
  io.stderr:write "\n"
  return complete
end

local function run_peers(results, groups)
  local python = os.getenv "PYTHON" or "python3"
  local output, ok = measure.run {
    "env", "OPENBLAS_NUM_THREADS=1", "NUMEXPR_NUM_THREADS=1",
    python, "-B", "bench/peers", cuda.device(), sizes(), table.unpack(groups),
  }
  for name, peer, seconds in output:gmatch "time\t([^\t]+)\t([^\t]+)\t(%S+)" do
    results:peer_took(name, peer, tonumber(seconds))
  end
  for name, peer, value in output:gmatch "answer\t([^\t]+)\t([^\t]+)\t(%S+)" do
    results:answer(name, peer, tonumber(value) or 0 / 0)
  end
  for note in output:gmatch "note\t([^\n]+)" do
    results:note(note)
  end
  if not ok then
    results:note("The peers stopped early: " .. output:sub(-300))
  end
end

local function title()
  local model = cuda.device()
  for _, device in ipairs(cuda.devices()) do
    model = device.name == cuda.device() and device.model or model
  end
  return ("%s on %s, float32"):format(cuda._VERSION, model)
end

local function save(name, text)
  local file <close> = assert(io.open(work.directory .. "/" .. name, "w"))
  assert(file:write(text))
end

local groups, alone = parse_arguments()
local results = Results.new()
measure.run { "mkdir", "-p", work.directory }
results:note("Sizes: " .. sizes() .. ".")

local our_seconds, complete = cuda.time(run_ours, results, groups)
local peer_seconds = alone and 0 or cuda.time(run_peers, results, groups)
results:judge()
results:note(("The run took %.0f s, and %.0f s more for peers."):format(our_seconds, peer_seconds))

local markdown = report(title(), results)
io.write(markdown)
save("results.md", markdown)
save("ratios.svg", chart(title(), results.rows))
print(("\nWrote results.md and ratios.svg in %s"):format(work.directory))
os.exit(complete and not results.disagree, true)
