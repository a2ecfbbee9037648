-- Collects measurements, and judges them against their targets once the peers have run.

---@class bench.Row
---@field name string
---@field ours number?
---@field parts bench.Row[]? for a row that is the geometric mean of their ratios
---@field aka string? the name that the peers give its work
---@field follows bench.Row? whose rival it is compared with
---@field aspect string? what of that rival's it is compared with
---@field unit "seconds"|"bytes"|"arrays"|"share"|"count"
---@field target number? the least ratio that is good enough
---@field limit number? what `ours` must stay under, for a row with no target
---@field bytes number? moved, for a row that is compared with a copy
---@field rival string?
---@field theirs number?
---@field ratio number? theirs over ours
---@field met boolean?

---@class bench.Results
---@field rows bench.Row[]
---@field notes table a list, and a set of the same
---@field disagree boolean? whether some answers differ
---@field private answers table<string, {value: number, tolerance: number}>
---@field private fastest table<string, {name: string, seconds: number}>
---@field private copied {row: bench.Row, bytes: number}?
local Results = {}
Results.__index = Results

---@return bench.Results
function Results.new()
  return setmetatable({ rows = {}, notes = {}, fastest = {}, answers = {} }, Results)
end

-- Of the rounds, a comparison keeps each side's best time, and a row with a limit its worst value.
---@private
function Results:add(row)
  row.unit = row.unit or "seconds"
  for _, earlier in ipairs(self.rows) do
    if earlier.name == row.name and earlier.rival == row.rival then
      earlier.ours = row.ours and (row.limit and math.max or math.min)(earlier.ours, row.ours)
      earlier.theirs = row.theirs and math.min(earlier.theirs or math.huge, row.theirs)
      return earlier
    end
  end
  table.insert(self.rows, row)
  return row
end

---Compares a time with that of the fastest peer to do the work of the same name.
---@param name string
---@param target number?
---@param seconds number
---@param aka string?
function Results:versus_peers(name, target, seconds, aka)
  return self:add { name = name, target = target, ours = seconds, aka = aka }
end

---Compares a time with what the rival of another row took to compile and run for the first time.
---@param name string
---@param seconds number
---@param row bench.Row
function Results:versus_start(name, seconds, row)
  self:add { name = name, ours = seconds, follows = row, aspect = "ready" }
end

---Compares the most bytes in use with those of another row's rival.
---@param name string
---@param target number
---@param bytes number
---@param row bench.Row
function Results:versus_memory(name, target, bytes, row)
  self:add {
    name = name, target = target, ours = bytes, unit = "bytes", follows = row, aspect = "memory",
  }
end

---@param name string
---@param target number?
---@param parts bench.Row[]
function Results:mean_of(name, target, parts)
  self:add { name = name, target = target, parts = parts }
end

---Checks what a program gave against the first answer to the same work.
---@param work string
---@param who string
---@param value number
---@param tolerance number? of a first answer, as a share of it
function Results:answer(work, who, value, tolerance)
  local first = self.answers[work] or { value = value, tolerance = tolerance or 1e-3 }
  local agrees = math.abs(value - first.value) <= first.tolerance * math.abs(first.value)
  self.answers[work] = first
  if not agrees then
    self.disagree = true
    self:note(("WRONG: in %s, %s gives %.7g, not %.7g."):format(work, who, value, first.value))
  end
end

---@param rows bench.Row[]
---@return number?
local function geometric_mean(rows)
  local product = 1
  for _, row in ipairs(rows) do
    if not row.ratio then
      return nil
    end
    product = product * row.ratio
  end
  return product ^ (1 / #rows)
end

---Compares a time with one that is already measured.
---@param name string
---@param target number?
---@param seconds number
---@param rival string
---@param theirs number?
function Results:versus(name, target, seconds, rival, theirs)
  self:add { name = name, target = target, ours = seconds, rival = rival, theirs = theirs }
end

---Records the copy that sets the bandwidth, unless a peer's is faster.
---@param name string
---@param bytes number read and written
---@param seconds number
function Results:copy(name, bytes, seconds)
  self.copied = { row = self:versus_peers(name, nil, seconds), bytes = bytes }
end

---Compares a time with what its bytes take at the copy's bandwidth.
---@param name string
---@param target number
---@param seconds number
---@param bytes number
function Results:versus_copy(name, target, seconds, bytes)
  self:add { name = name, target = target, ours = seconds, rival = "copy", bytes = bytes }
end

---Compares a measurement with a fixed limit.
---@param name string
---@param limit number
---@param value number
---@param unit "seconds"|"bytes"|"arrays"|"share"|"count"
function Results:under(name, limit, value, unit)
  self:add { name = name, limit = limit, ours = value, unit = unit }
end

---@param text string
function Results:note(text)
  text = text:gsub("%s+", " ")
  if not self.notes[text] then
    self.notes[text] = true
    table.insert(self.notes, text)
  end
end

---@param work string
---@param peer string
---@param seconds number
function Results:peer_took(work, peer, seconds)
  local fastest = self.fastest[work]
  if not fastest or seconds < fastest.seconds then
    self.fastest[work] = { name = peer, seconds = seconds }
  end
end

---Fills in each row's rival, ratio and verdict.
function Results:judge()
  local bandwidth
  for _, row in ipairs(self.rows) do
    if row.follows then
      row.aka = ("%s, %s as %s"):format(row.follows.name, row.aspect, row.follows.rival)
    end
    local peer = not row.rival and self.fastest[row.aka or row.name]
    if peer then
      row.rival, row.theirs = peer.name, peer.seconds
    end
    if self.copied and row == self.copied.row then
      bandwidth = self.copied.bytes / math.min(row.ours, row.theirs or math.huge)
      self:note(("Copy bandwidth: %.0f GB/s, read plus written."):format(bandwidth / 1e9))
    elseif row.bytes then
      row.theirs = row.bytes / bandwidth
    end
    row.ratio = row.parts and geometric_mean(row.parts) or row.theirs and row.theirs / row.ours
    if row.limit then
      row.met = row.ours < row.limit
    elseif row.ratio and row.target then
      row.met = row.ratio >= row.target
    end
  end
end

return Results
