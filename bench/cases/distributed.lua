-- The host's cost for a collective call. The two ranks share one GPU, so only queuing is timed.
local cuda = require "cuda"
local shell = require "tools.shell"
local work = require "bench.workloads.work"

local function start_rank(rank)
  return shell.start {
    "env", "NCCL_HOSTID=host" .. rank, "NCCL_SOCKET_IFNAME=lo", "NCCL_IB_DISABLE=1", "NCCL_DEBUG=",
    "RANK=" .. rank, "WORLD_SIZE=2", "MASTER_ADDR=127.0.0.1", "MASTER_PORT=29510",
    os.getenv "LUA" or "lua5.4", "bench/workloads/rank.lua",
  }
end

---@param results bench.Results
return function(results)
  if not (work.on_gpu and cuda.info():find "NCCL: found" and pcall(require, "luv")) then
    return results:note "distributed: left out, since it needs NCCL, a GPU and luv's clock."
  end
  local first, second = start_rank(0), start_rank(1)
  local output = first()
  second()
  results:versus_peers("queuing an all-reduce", nil, tonumber(output) or error(output, 0))
end
