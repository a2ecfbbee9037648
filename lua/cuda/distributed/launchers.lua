-- A process's place in its group, from its options and from what started it.
local check = require "cuda.internal.check"

local MOST_RANKS = 1 << 14
local PORTS_TO_TRY = 4

-- The variables with its rank, the size and its local rank, all from 0, and the job's id.
-- One launcher may run inside another, so the innermost come first.
local LAUNCHERS = {
  { "RANK", "WORLD_SIZE", "LOCAL_RANK", job = { "TORCHELASTIC_RUN_ID" } },
  {
    "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
    job = { "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid" },
  },
  { "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", job = { "PMI_JOBID" } },
  {
    "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID",
    job = { "SLURM_JOB_ID", "SLURM_STEP_ID" },
  },
}

---@param name string
---@return string?
local function variable(name)
  local text = os and os.getenv(name)
  return text ~= "" and text or nil
end

---@param name string
---@param added integer
---@return integer?
local function number_in(name, added)
  local text = variable(name)
  local digits = text and text:match "^%s*(%d%d?%d?%d?%d?%d?)%s*$"
  check.that(digits or not text, 0, "%s is '%s', not a count", name, text and text:sub(1, 40))
  return digits and math.tointeger(digits) + added
end

---@return integer? rank, integer? size, integer? local_rank
local function place_from_launcher()
  for _, names in ipairs(LAUNCHERS) do
    if variable(names[1]) and variable(names[2]) then
      return number_in(names[1], 1), number_in(names[2], 0), number_in(names[3], 1)
    end
  end
end

-- A launcher that started another number of processes may not have started all the ranks.
---@param size integer
---@return string
local function job_from_launcher(size)
  for _, names in ipairs(LAUNCHERS) do
    local ids = {}
    for _, name in ipairs(names.job) do
      ids[#ids + 1] = variable(name)
    end
    if ids[1] and tonumber(variable(names[2]) or size) == size then
      return table.concat(ids, " ")
    end
  end
  return ""
end

-- FNV-1a.
---@param text string
---@return integer
local function hash(text)
  local bits = 0xcbf29ce484222325
  for place = 1, #text do
    bits = (bits ~ text:byte(place)) * 0x100000001b3
  end
  return bits
end

-- torchrun's own store is at MASTER_PORT, and other jobs' are often near it. So the ports are far
-- from that, apart from a neighbour's, and below those that the system hands out.
---@param address string?
---@param job string
---@return string host, integer port, integer port_count, integer job
local function rendezvous(address, job)
  local master = not address and number_in("MASTER_PORT", 0)
  if not address then
    check.that(variable "MASTER_ADDR" and master, 3,
      'the ranks need an address to meet at; give { address = "host:port" }, or set MASTER_ADDR '
      .. "and MASTER_PORT")
    address = ("%s:%d"):format(variable "MASTER_ADDR", master)
  end
  local host, digits = address:match "^([%w.:%%_%[%]-]+):(%d%d?%d?%d?%d?)$"
  local port = math.tointeger(tonumber(digits or 0)) or 0
  check.that(host and #host < 256 and port > 0 and port < 65536, 3,
    "the address is \"host:port\", not '%s'", address:sub(1, 60))
  local first = master and (port // 10000 == 2 and 11000 or 21000) + port % 2000 * PORTS_TO_TRY
  return host:match "^%[(.+)%]$" or host, first or port, master and PORTS_TO_TRY or 1,
    hash(port .. " " .. job)
end

---@param own_rank integer?
---@param own_size integer?
---@param address string?
---@param job string?
---@param timeout number?
---@return integer rank, integer? local_rank, integer size, number timeout, any ...
return function(own_rank, own_size, address, job, timeout)
  local given_rank, size, local_rank = place_from_launcher()
  size = own_size or size
  check.that(size or (own_rank or 1) == 1, 1, "a rank needs a size")
  size = size or 1
  check.that(size >= 1 and size <= MOST_RANKS, 2, "a group has 1 to %d ranks, not %d",
    MOST_RANKS, size)
  check.that(own_rank or size == 1 or given_rank, 1,
    "a group of %d needs this process's rank", size)
  local rank = own_rank or size > 1 and given_rank or 1
  check.that(rank >= 1 and rank <= size, 1, "rank %d is out of range 1..%d", rank, size)
  timeout = timeout or 300
  check.that(timeout > 0, 5, "the timeout is a number of seconds above 0")
  if size == 1 then
    return rank, 1, size, timeout
  end
  return rank, local_rank, size, timeout,
    rendezvous(address, job or job_from_launcher(size))
end
