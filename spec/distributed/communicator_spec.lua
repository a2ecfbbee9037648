-- Ranks are real processes on loopback. On a GPU they share it, through NCCL's sockets.
local cuda = require "cuda"
local support = require "spec.support"

local has_socket, socket = pcall(require, "cqueues.socket")
local has_network = support.on_delayed or support.on_gpu and cuda.info():find "NCCL: found"
local it_joins = support.it_if(has_network, "needs NCCL or the delayed back end")
local it_meets = support.it_on_delayed

-- Below the ports that the system hands out, and apart from other runs of the suite.
local port = 10000 + io.open("/proc/self/stat"):read "n" % 400 * 50

local function next_address()
  port = port + 1
  return "127.0.0.1:" .. port
end

local PRELUDE = [[
function same(expected, got)
  local function text(value)
    value = cuda.type(value) and value:totable() or value
    if type(value) ~= "table" then return tostring(math.tointeger(value) or value) end
    local words = value.re and { text(value.re), text(value.im) } or {}
    for i, item in ipairs(value) do words[i] = text(item) end
    return "{" .. table.concat(words, ",") .. "}"
  end
  if text(expected) ~= text(got) then error(text(expected) .. " ~= " .. text(got), 2) end
end
]]

-- Gives a function that waits for the process, and gives its output.
local function start(number, words, ...)
  local command = {
    "env", "NCCL_HOSTID=host" .. number, "NCCL_SOCKET_IFNAME=lo", "NCCL_IB_DISABLE=1",
    "NCCL_DEBUG=", ...,
  }
  return support.start(table.unpack(table.move(words, 1, #words, #command + 1, command)))
end

local function start_rank(number, options, chunk, ...)
  local source = ("c = cuda.communicator { %s } %s"):format(options, chunk or "print(c.rank)")
  return start(number, { support.lua, "-l", "cuda", "-e", PRELUDE, "-e", source }, ...)
end

local function options_for(rank, size, address, timeout)
  return ("rank = %d, size = %d, address = %q, timeout = %g")
    :format(rank, size, address, timeout or 60)
end

local function run_group(size, chunk, timeout)
  local address, outputs = next_address(), {}
  for rank = 1, size do
    outputs[rank] = start_rank(rank, options_for(rank, size, address, timeout), chunk)
  end
  for rank, finish in ipairs(outputs) do
    outputs[rank] = finish()
  end
  return outputs
end

local EVERY_CALL = [[
local r, n = c.rank, c.size
local total, after, before = n * (n + 1) // 2, r % n + 1, (r - 2) % n + 1
for dtype in ("int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32 float64")
  :gmatch "%S+" do
  local results = {
    sum = { total, 2 * n }, prod = { n == 3 and 6 or n, 1 << n }, min = { 1, 2 }, max = { n, 2 },
    mean = { total / n, 2 },
  }
  for op in ("sum prod min max" .. (dtype:find "float" and " mean" or "")):gmatch "%a+" do
    local a = cuda.array({ r, 2 }, dtype)
    assert(c:all_reduce(a, op) == a and a.dtype == dtype)
    same(results[op], a)
  end
end
same({ -1 }, c:all_reduce(cuda.array({ r - 2 }, "int8"), "min"))
same({ n == 1, true }, c:all_reduce(cuda.array { r == 1, true }, "min"))
for _, dtype in ipairs { "float16", "bfloat16", "float32", "float64" } do
  local values = { r == 1 and 0 / 0 or 1, r == n and -(0 / 0) or 1, -r, r - 2, 1 / (r - 1) }
  local function combined(op) return c:all_reduce(cuda.array(values, dtype):flip(), op):flip() end
  same({ true, true, false, false, false }, combined "min":isnan())
  same({ true, true, false, false, false }, combined "max":isnan())
  same({ -n, -1, 1 / (n - 1) }, combined "min":slice(3))
  same({ -1, n - 2, 1 / 0 }, combined "max":slice(3))
  same(true, c:reduce_scatter(cuda.full(n, values[1], dtype), "max"):isnan():item())
end
same({ 2 ^ 1023 }, c:all_reduce(cuda.array { 2 ^ 1023 }, "mean"))
same(2 ^ 127, c:reduce_scatter(cuda.full(n, 2 ^ 127, "bfloat16"), "mean"):item())
same({ re = total / n, im = 1 }, c:all_reduce(cuda.array { re = r, im = 1 }, "mean"):item())
local z = cuda.array { re = r, im = 1 }
same({ re = total, im = n }, c:all_reduce(z):item())

local m = cuda.full({ 2, 2 }, r)
local earlier = m + 0.5
c:all_reduce(m:transpose()[1])
c:broadcast(m:transpose()[2], n)
same({ { total, n }, { total, n } }, m)
same(r + 0.5, earlier:max())
same({}, c:all_reduce(cuda.zeros(0)))
same(cuda.range(1, n):reshape { n, 1 } * cuda.array { 1, 2 },
  c:all_gather(cuda.array({ 1, 2 }, "int16") * r))
local shares = cuda.range(1, n):reshape({ n, 1 }):astype "float16" * r
same({ r * total }, c:reduce_scatter(shares))
same({ r * total / n }, c:reduce_scatter(shares, "mean"))
same(r * n, c:reduce_scatter(cuda.range(1, n) * r, "max"):item())

-- A ring, with work between the calls, and one in place.
local ring = cuda.full(1 << 20, r, "int32")
c:send(ring * 2, after)
local arrived = c:receive(cuda.zeros(1 << 20, "int32"), before)
c:send(ring, after)
c:receive(ring, before)
same({ 2 * before, before }, { arrived:min(), ring:max() })
local grid = cuda.range(1, 4):reshape { 4, 1 } * 10 + cuda.full(1 << 15, r)
c:send(grid[3], after) c:receive(grid[1], before) c:send(grid[2], before) c:receive(grid[4], after)
same({ 30 + before, 20 + r, 30 + r, 20 + after }, grid:max(2))

-- Each rank has as many vectors for another as that is ahead of it.
local rows, expected = {}, {}
for peer = 1, n do
  rows[peer], expected[peer] = {}, {}
  for k = 1, (peer - r) % n do rows[peer][k] = { r, k } end
  for k = 1, (r - peer) % n do expected[peer][k] = { peer, k } end
end
same(expected, c:exchange(cuda.jagged(rows, "int32")))
local own = cuda.range(1, n):reshape { n, 1 }
same(cuda.full({ n, 1 }, r), c:exchange(cuda.unpad(own, cuda.ones(n, "int32"))))

-- The last message leaves even though nothing waits for it.
if r == n then c:send(cuda.full(3, 7), 1) end
if r == 1 then same({ 7, 7, 7 }, c:receive(cuda.zeros(3, "int64"), n)) end
print "ok"
]]

describe("a communicator", function()
  it("is a group of one with nothing given, on any device", function()
    assert.equal("ok\n", (start_rank(1, "", EVERY_CALL)()))
    local c <close> = cuda.communicator()
    assert.same({ 1, 1, 1, "communicator" }, { c.rank, c.local_rank, c.size, cuda.type(c) })
    assert.same({ { 1 } }, c:all_gather(cuda.ones(1):to "cpu"):totable())
  end)

  it_joins("makes every call, on two and on three ranks", function()
    assert.same({ "ok\n", "ok\n" }, run_group(2, EVERY_CALL))
    assert.same({ "ok\n", "ok\n", "ok\n" }, run_group(3, EVERY_CALL))
  end)

  it_joins("gives an error when a rank is killed, and leaves the device usable", function()
    local outputs = run_group(2, [[
      local a = cuda.ones(1000)
      same(2000, c:all_reduce(a):sum())
      if c.rank == 2 then os.execute "kill -9 $PPID" end
      print(select(2, pcall(function() return c:all_reduce(a):sum() end)))
      print(select(2, pcall(c.all_reduce, c, a)))
      print(cuda.ones(3):sum())]], support.on_gpu and 15 or 2)
    assert.matches("^[^\n]*communicator is broken.*communicator is broken.*\n3.0\n$", outputs[1])
  end)

  it("raises what went wrong with its last calls when it is freed", function()
    local c = cuda.communicator()
    c:receive(cuda.zeros(2), 1)
    support.raises("has no send", c.free, c)
    assert.equal("freed", cuda.type(c))
    assert.matches("nothing waited for this error: a rank's receive",
      (support.child "cuda.communicator():receive(cuda.zeros(2), 1)"))
  end)

  it_joins("sends its last messages however the script ends", function()
    for _, ending in ipairs {
      "", "os.exit()", "os.exit(1)", "os.exit(0, true)", "error 'stop'", "c = nil collectgarbage()",
      "coroutine.wrap(os.exit)()", "c:send(cuda.ones(1), 1) os.exit()",
    } do
      assert.equal("3145728\n", run_group(2, [[
        local a = cuda.ones(1 << 20, "int32")
        if c.rank == 2 then return print(c:receive(a, 1):sum()) end
        c:send(a * 3, 2) ]] .. ending, 20)[2], ending)
    end
  end)

  it_joins("lets one rank only send, within little memory", function()
    assert.same({ "", "3240\n" }, run_group(2, [[
      local a, total = cuda.zeros(1 << 17, "int64"), 0
      cuda.set_memory_limit(16 << 20)
      for i = 1, 80 do
        if c.rank == 1 then c:send(a:fill(i), 2) else total = total + c:receive(a, 1):max() end
      end
      if c.rank == 2 then print(total) end]]))
  end)

  it_joins("tells every rank of one that never starts", function()
    local address = next_address()
    local first = start_rank(1, options_for(1, 3, address, support.on_gpu and 4 or 1))
    assert.matches("rank 2 did not start within", (start_rank(3, options_for(3, 3, address))()))
    assert.matches("rank 2 did not start within", (first()))
    assert.matches("no group formed at " .. address,
      (start_rank(2, options_for(2, 2, address, 0.2))()), 1, true)
  end)

  it_meets("tells ranks that disagree on the size, or share a rank", function()
    for text, places in pairs {
      ["disagree on the size: 2 for rank 1, and 3 for rank 2"] = { { 1, 2 }, { 2, 3 } },
      ["two processes are rank 2"] = { { 1, 3 }, { 2, 3 }, { 2, 3 } },
      ["two processes are rank 1"] = { { 1, 2 }, { 1, 2 } },
    } do
      local address, ranks = next_address(), {}
      for i, place in ipairs(places) do
        ranks[i] = start_rank(i, options_for(place[1], place[2], address))
      end
      for _, finish in ipairs(ranks) do
        assert.matches(text, (finish()), 1, true)
      end
    end
  end)

  support.it_if(has_socket and support.on_delayed, "needs cqueues and the delayed back end")(
    "listens on its address alone until the group is whole, whatever strangers do", function()
      local address = next_address()
      local first = start_rank(1, options_for(1, 2, address), "c:all_reduce(cuda.ones(1)) "
        .. "print(c:all_reduce(cuda.ones(1))[1])")
      local function call(host)
        local connection = socket.connect(host, port)
        return pcall(function() assert(connection:connect(5)) end) and connection
      end
      local strangers = {}
      repeat strangers[1] = call "127.0.0.1" until strangers[1]
      assert.is_false(call "127.0.0.2")
      local nonsense = ("c8i8i4i4c64"):pack("luacuda?", 0, 1, 2, "")
      for i, text in ipairs { "GET / HTTP/1.0\n\n", "luacuda?", ("x"):rep(1000), nonsense } do
        strangers[i + 1] = call "127.0.0.1"
        strangers[i + 1]:xwrite(text, "bn")
      end
      for i = 6, 100 do
        strangers[i] = call "127.0.0.1"
      end
      local second = start_rank(2, options_for(2, 2, address), ([[
        c:all_reduce(cuda.ones(1))
        print(pcall(cuda.communicator, { %s }), c:all_reduce(cuda.ones(1))[1])]])
        :format(options_for(2, 2, address, 0.2)))
      assert.same({ "2.0\n", "false\t2.0\n" }, { (first()), (second()) })
      for _, stranger in ipairs(strangers) do
        stranger:close()
      end
    end)

  it_meets("keeps out the ranks of another job", function()
    for _, name in ipairs {
      "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE", "PMI_JOBID", "SLURM_JOB_ID", "SLURM_STEP_ID", "job",
    } do
      local address = next_address()
      local function rank_of(job, rank, timeout)
        local options = options_for(rank, 2, address, timeout)
        return start_rank(rank, options .. (name == "job" and (", job = '%d'"):format(job) or ""),
          nil, name .. "=" .. job)
      end
      local first = rank_of(1, 1)
      repeat
        local output = rank_of(2, 2, 0.1)()
        assert.matches("no group formed", output)
      until output:find "another job was there"
      assert.matches("another job is there", (rank_of(2, 1)()))
      assert.same({ "2\n", "1\n" }, { (rank_of(1, 2)()), (first()) })
    end
  end)

  support.it_if(has_socket and support.on_delayed, "needs cqueues and the delayed back end")(
    "forms for jobs on the same or neighbouring MASTER_PORTs, beside their stores", function()
      local held, ranks, master = {}, {}, port + 1
      port = port + 2
      local first = (master // 10000 == 2 and 11000 or 21000) + master % 2000 * 4
      for i, number in ipairs { master, master + 1, first } do
        held[i] = socket.listen { host = "127.0.0.1", port = number, reuseaddr = true }
        assert(held[i]:listen())
      end
      for rank = 0, 1 do
        for job, number in ipairs { master, master + 1, master } do
          ranks[3 * rank + job] = start_rank(rank, "timeout = 60",
            ("print(c:all_reduce(cuda.full(1, %d))[1])"):format(job), "RANK=" .. rank,
            "WORLD_SIZE=2", "MASTER_ADDR=127.0.0.1", "MASTER_PORT=" .. number,
            "TORCHELASTIC_RUN_ID=" .. (job == 3 and "third" or "none"))
        end
      end
      for i, finish in ipairs(ranks) do ranks[i] = finish() end
      for _, listener in ipairs(held) do listener:close() end
      assert.same({ "2\n", "4\n", "6\n", "2\n", "4\n", "6\n" }, ranks)
    end)

  it_meets("takes its place from torchrun, mpirun or srun, and picks its device", function()
    for _, names in ipairs {
      { "RANK", "WORLD_SIZE", "LOCAL_RANK" },
      { "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK" },
      { "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID" },
    } do
      local _, ranks = next_address(), {}
      for rank = 0, 1 do
        ranks[rank] = start_rank(rank, "", "print(c.rank, c.size, c.local_rank, cuda.device())",
          names[1] .. "=" .. rank, names[2] .. "=2", names[3] .. "=" .. 1 - rank,
          "MASTER_ADDR=localhost", "MASTER_PORT=" .. port)
      end
      assert.same({ "1\t2\t2\tdelayed:1\n", "2\t2\t1\tdelayed:0\n" },
        { (ranks[0]()), (ranks[1]()) })
    end
    assert.same({ "1\n", "2\n", "3\n" }, run_group(3, "print(c.local_rank)"))
    assert.matches("RANK is 'x'", (start_rank(1, "", "", "RANK=x", "WORLD_SIZE=2")()))
  end)

  it_joins("trains the example to the same weights on one rank and on two", function()
    local words = { support.lua, "examples/ml/data_parallel.lua" }
    local _, ranks = next_address(), {}
    for rank = 0, 1 do
      ranks[rank] = start(rank, words, "RANK=" .. rank, "WORLD_SIZE=2", "MASTER_ADDR=127.0.0.1",
        "MASTER_PORT=" .. port)
    end
    local alone, together = start(0, words)(), ranks[0]()
    assert.same({ "", 0 }, { ranks[1]() })
    local theirs, count = together:match("weights:(.*)"):gmatch "%S+", 0
    for weight in alone:match("weights:(.*)"):gmatch "%S+" do
      assert.near(tonumber(weight), tonumber(theirs()), 2e-4)
      count = count + 1
    end
    assert.equal(8, count)
  end)

  it("refuses what it cannot do, by name", function()
    for text, options in pairs {
      ["a rank needs a size"] = { rank = 2 },
      ["needs this process's rank"] = { size = 2 },
      ["rank 3 is out of range 1..2"] = { rank = 3, size = 2 },
      ["need an address"] = { rank = 1, size = 2 },
      ['"host:port", not \'here\''] = { rank = 1, size = 2, address = "here" },
      ["above 0"] = { timeout = 0 / 0 },
      ["needs a GPU in each process"] =
        support.device == "cpu" and { rank = 1, size = 2, address = next_address() } or nil,
    } do
      support.raises(text, cuda.communicator, options)
    end
    local c, m = cuda.communicator(), cuda.ones({ 2, 2 }, "int32")
    support.raises("'mean' cannot keep the dtype int32", c.all_reduce, c, m, "mean")
    support.raises("read-only", c.broadcast, c, cuda.jagged({}).offsets, 1)
    support.raises("rank 0 is out of range 1..1", c.broadcast, c, m, 0)
    support.raises("not contiguous", c.receive, c, m:transpose(), 1)
    support.raises("one item for each of 1 ranks", c.reduce_scatter, c, m)
    support.raises("while recording a graph", cuda.graph, function() c:all_reduce(m) end)
    c:send(m, 1)
    support.raises("send to itself has no receive", cuda.synchronize)
    c:send(m, 1)
    support.raises("sends itself 16 bytes, but receives 8", m.totable, c:receive(m[1], 1))
    c:free()
    support.raises("freed", function() return c.rank end)
  end)
end)
