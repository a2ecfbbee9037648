-- Random scripts, which do the same for a seed however they are run, and note all that they see.
local cuda = require "cuda"

local scripts = {}

local SIZES = {
  { 1, 7 }, { 3, 4 }, { 33, 5 }, { 5, 64 }, { 40, 36 }, { 3, 1030 }, { 600, 3 }, { 2, 9000 },
}
local DTYPES = {
  "float32", "float32", "float32", "float64", "int32", "int64", "uint8", "bool", "float16",
  "bfloat16",
}
local UNARY = { "neg", "abs", "sqrt", "tanh", "floor", "isnan", "copy", "sin" }
local BINARY = { "add", "add", "sub", "mul", "div", "maximum", "lt", "eq", "mod", "bxor" }
local REDUCTIONS = { "sum", "sum", "mean", "max", "min", "argmax", "any" }

local random = math.random
local function choose(list) return list[random(#list)] end

local Script = {}
Script.__index = Script

-- While a script is a function of a vector, that is where its values come from, and all its floats
-- are float64, so that differences can be taken.
local source

local function widened(dtype) return source and dtype:find "float" and "float64" or dtype end

local function fresh(shape)
  local values = cuda.random(shape) * 9 - 3
  if source then values = values + source:take(cuda.randint(1, #source, shape)) end
  return values:astype(widened(choose(DTYPES)))
end

-- Mostly a recent one, so that expressions grow deep.
function Script:any(kind)
  local live = {}
  for _, a in ipairs(self.arrays) do
    local found = cuda.type(a)
    live[#live + 1] = found == (kind or found) and found ~= "freed" and a or nil
  end
  if not live[1] then error("there is none", 0) end
  return live[random(random(2) == 1 and 1 or math.max(1, #live - 2), #live)]
end

function Script:keep(...)
  for _, a in ipairs { ... } do
    if cuda.type(a) then table.insert(self.arrays, a) end
    if #self.arrays > 12 then table.remove(self.arrays, random(8)) end
  end
end

function Script:see(value)
  if source then
    return table.insert(self.seen, cuda.type(value) and value * 1.0 or value or false)
  end
  if cuda.type(value) == "jagged" then value = value.values end
  if cuda.type(value) == "array" then
    local is_float = value.dtype:find "float"
    local bytes = (is_float and value:isnan():where(7, value) or value):tobytes()
    value = ("%s %s %s"):format(value.dtype, table.concat(value.shape, "x"), bytes)
  end
  table.insert(self.seen, math.type(value) and ("%q"):format(value) or tostring(value))
end

function Script:view()
  local a = self:any "array"
  local kind, axis = random(9), random(math.max(a.ndim, 1))
  if kind == 1 then return a:transpose() end
  if kind == 2 and a.ndim > 1 and #a > 0 then return a[random(#a)] end
  if kind == 3 then return a:slice(1, -1, { axis = axis, step = choose { -1, 2, -3 } }) end
  if kind == 4 then return a:reshape(choose { -1, { -1, 2 }, { 3, -1 }, { 2, -1, 1, 2 } }) end
  if kind == 5 then return a:windows(random(3), axis) end
  if kind == 6 then return a:broadcast_to { random(0, 2), table.unpack(a.shape) } end
  return a:slice(random(2), -random(2), { axis = axis })
end

function Script:operand()
  return random(4) == 1 and choose { 2, 0.5, -1, 1 << 53 } or self:any()
end

-- Each chooses its operands, and returns the call to make with them. A call changes nothing if it
-- fails for want of memory, so it can be made again.
local pure, effects = {}, {}

function pure.unary(self)
  local a = self:any()
  return a[choose(UNARY)], a
end

function pure.binary(self) return cuda[choose(BINARY)], self:any(), self:operand() end
pure.another = pure.binary

function pure.cast(self)
  local a = self:any()
  return a.astype, a, widened(choose(DTYPES))
end

function pure.where(self)
  return function(a, b) return a:gt(1):where(a, b) end, self:any(), self:operand()
end

function pure.view(self) return self.view, self end

function pure.reduce(self)
  local axis = choose { 1, -1, -1, false, { 1, -1 }, { 3, 1 }, { 2, 3 } }
  local options = { axis = axis or nil, keep = random(3) > 1 }
  return cuda[choose(REDUCTIONS)], self:any(), options
end

function pure.normalize(self)
  local first, second = cuda[choose(REDUCTIONS)], cuda[choose(REDUCTIONS)]
  local axis = choose { -1, -1, 1, { 1, -1 } }
  return function(a)
    local along = { axis = axis, keep = true }
    local centred = a - first(a, along)
    return centred / (second(centred * centred, along) + 1):sqrt(), centred
  end, self:any()
end

-- Changes of index. Each makes its choices first, so that it can be called again.
local moves = {}

function moves.roll()
  local shift, axis = choose { 1, -1, 4, 7 }, choose { 1, -1 }
  return function(a) return a:roll(shift, axis) end
end

function moves.border()
  local width, options = random(3), { mode = choose { "constant", "edge", "reflect", "wrap" } }
  local first, axis = random(2 * width + 1), choose { 1, -1, false }
  return function(a)
    local padded = a:border(width, options)
    for d = 1, axis and a.ndim or 0 do
      local from = d == axis % (a.ndim + 1) and first or width + 1
      padded = padded:slice(from, from + a.shape[d] - 1, { axis = d })
    end
    return padded
  end
end

function moves.concat()
  local cut, axis, order = random(0, 5), choose { 1, -1 }, choose { 1, 2 }
  return function(a)
    local head = a:slice(1, cut, { axis = axis })
    local parts = { a:slice(cut + 1, -1, { axis = axis }):flip(axis) }
    table.insert(parts, order, (head + 1):astype(a.dtype))
    return cuda.concat(parts, axis)
  end
end

function moves.other()
  return choose {
    cuda.flip, cuda.tril, function(a) return a:transpose() end,
    function(a) return a:reshape(-1) end, function(a) return a:reshape { -1, 2 } end,
    function(a) return cuda.stack({ a, a:flip() }, -1) end, function(a) return a:tile { 2, 1 } end,
    function(a) return a:repeat_each(2, 1) end, function(a) return a:tile(2) end,
    function(a) return cuda.range(3, 2 * a.size + 1, 2, widened "float32"):reshape(a.shape) end,
    function(a) return cuda.full(a.shape, 2, widened "float32") end,
  }
end

function pure.stencil(self)
  local kinds = { moves.roll, moves.roll, moves.border, moves.border, moves.concat, moves.other }
  local first, second, third = choose(kinds)(), choose(kinds)(), choose(kinds)()
  local combine, steps = cuda[choose(BINARY)], choose { 1, 1, 3 }
  return function(a, b)
    for _ = 1, a.size <= 20000 and steps or 0 do
      a = second(first(combine(a, b)))
      b = third(a)
    end
    return combine(a, b), a
  end, self:any "array", random(2) == 1 and 3 or self:any "array"
end
pure.another_stencil = pure.stencil

function pure.written_in_parts(self)
  local count, combine = random(2, 3), cuda[choose(BINARY)]
  local first, second, inside = random(count), random(count), { { 2, -2 } }
  return function(a, b)
    local result = a:copy()
    result[inside] = a[inside]:flip()
    local points = combine(result, b):reshape { -1, count }
    points[{ {}, first }] = (points[{ {}, second }] + 1):astype(points.dtype)
    local before = points[{ {}, first }]:copy()
    points[{ {}, second }] = 1
    return points, before, result
  end, self:any "array", self:operand()
end

function pure.copy_read_twice(self)
  return function(a)
    local new = a:copy()
    new[1] = a[#a]
    local old = new:copy()
    new[{ { 2, -1 } }] = old[{ { 1, -2 } }]
    new[{ { 1, -2 } }] = old[{ { 2, -1 } }]
    return new, old + old:flip()
  end, self:any "array"
end

function pure.complex(self)
  local combine, move = cuda[choose { "add", "mul", "div" }], choose { moves.roll, moves.other }()
  return function(a, b)
    local z = cuda.complex(a, b)
    local w = combine(z * z:conj(), cuda.type(z) == "array" and move(z) or z)
    return (w + 1):abs(), w:imag():copy(), z:real()
  end, self:any(), self:operand()
end

function pure.gather(self)
  return function(a, picks)
    -- Thousands of long rows would take most of the suite's time, and not be kept.
    local is_modest = #a > 0 and a.size // #a * picks.size < 1 << 20
    return is_modest and a:take(picks:astype "int32" % #a + 1)
  end, self:any "array", self:any()
end

function pure.chain(self)
  local steps = choose { 3, 50, 130 }
  return function(a, b)
    local first = a * 0.5
    for i = 1, steps do a, b = b * 0.25 + i, a - b end
    return a + first, b
  end, self:any(), self:any()
end

function pure.wide(self)
  return function(a)
    local terms, total = {}, 0
    for i = 1, 30 do terms[i] = a * (i + 0.5) end
    for i = 30, 1, -1 do total = total + terms[i] end
    return total, terms[7]
  end, self:any()
end

function pure.product(self)
  return function(a) return cuda.matmul(a, a:transpose()) end, self:any "array"
end

function pure.rows_of_vectors(self)
  local reduction = cuda[choose(REDUCTIONS)]
  return function(a)
    local j = cuda.unflatten(a, { #a // 3, 0, 1, #a - #a // 3 - 1 })
    local centred = j - reduction(j, 2)
    return reduction(centred * j:positions(), 2), centred.values
  end, self:any "array"
end

function pure.noise(self)
  local seed, draw = random(99), choose { cuda.random, cuda.randn }
  local dtype = widened(choose { "float32", "float64", "float16" })
  return function(a)
    cuda.randomseed(seed)
    return a * draw(a.shape, dtype) + cuda.randint(0, 3, a.shape)
  end, self:any "array"
end

function pure.product_with_vector(self)
  return function(a) return a:matmul(a[1]), a:matmul(a[1]):matmul(a) end, self:any "array"
end

function pure.scan(self) return cuda.cumsum, self:any() end

function pure.scans_among_folds(self)
  local reduction, axes = cuda[choose(REDUCTIONS)], { choose { 1, -1 }, choose { 1, -1 } }
  return function(a)
    local sums = (a - a:max { axis = axes[1], keep = true }):cumsum(axes[2])
    return reduction(sums + a:cumsum(axes[1]), axes[1]), sums:cumsum(axes[2]):sum(-1):cumsum()
  end, self:any "array"
end

local function in_order(set)
  local names = {}
  for name in pairs(set) do names[#names + 1] = name end
  table.sort(names)
  for i, name in ipairs(names) do names[i] = set[name] end
  return names
end

local PURE = in_order(pure)

function effects.scope(self) return cuda.scope, choose(PURE)(self) end

function effects.fuse(self)
  local call = table.pack(choose(PURE)(self))
  return cuda.fuse(call[1]), table.unpack(call, 2, call.n)
end

function effects.set(self)
  local out = random(2) == 1 and self:view() or self:any()
  return out.set, out, self:operand()
end

function effects.out(self)
  local out = random(2) == 1 and self:view() or self:any()
  return cuda[choose(BINARY)], random(2) == 1 and out or self:any(), self:operand(), out
end

function effects.shift(self)
  local a, options = self:any "array", { axis = choose { 1, -1 } }
  local before, after = a:slice(1, -2, options), a:slice(2, -1, options)
  return after.set, after, (before + after):astype(a.dtype)
end

function effects.plane(self)
  local a = self:any "array"
  local from, to = { { random(2), -1, 2 } }, { { random(2), -1, 2 } }
  local flat = a:reshape(-1)
  return flat.set, flat[to], (flat[from] + 1):astype(a.dtype)
end

function effects.into(self)
  local x, y = self:any(), self:any()
  local f = cuda.fuse(function() return y:astype(x.dtype), (x + y):astype(y.dtype) end)
  return f.into, f, { x, y }
end

function effects.put(self)
  local a = self:any "array"
  return cuda.put, a, #a > 0 and { 1 } or {}, 1
end

function effects.free(self)
  local a = self:any()
  return a.free, a
end

function effects.number(self)
  return function(a, reduce) self:see(reduce(a)) end, self:any(), cuda[choose(REDUCTIONS)]
end

function effects.look(self) return self.see, self, self:any() end

function effects.graph(self)
  local x, call = self:any(), table.pack(choose(PURE)(self))
  local g <close> = cuda.graph(function()
    local result = call[1](table.unpack(call, 2, call.n))
    x:set((x + 1):astype(x.dtype))
    return result
  end)
  g()
  self:keep(x + 0)
  local result = g()
  return result.copy, result
end

local EFFECTS = in_order(effects)

-- These never change what a script sees. They draw on their own numbers.
local function disturb(self, call)
  self.noise = (self.noise * 1103515245 + 12345) % (1 << 31)
  local kind, amount = self.noise >> 8 & 15, self.noise >> 16 & 7
  if kind <= 2 then collectgarbage() end
  if kind == 3 then cuda.memory() end
  if kind == 4 then cuda.synchronize() end
  if kind == 5 then cuda.set_memory_limit(cuda.memory().used + amount * 4096) end
  if kind == 6 and self.delayed then self.delayed.fail(amount + 1) end
  local results = table.pack(pcall(table.unpack(call, 1, call.n)))
  if self.delayed then self.delayed.fail(0) end
  if kind == 5 then cuda.set_memory_limit(nil) end
  local refused = not results[1] and (results[2]:find "memory" or results[2]:find "injected")
  return refused and table.pack(pcall(table.unpack(call, 1, call.n))) or results
end

-- Returns what the script saw. With `noise`, a number, it is disturbed as it goes.
function scripts.run(seed, length, noise, seed_of_values)
  math.randomseed(seed)
  cuda.randomseed(seed_of_values or seed)
  local self = setmetatable({ arrays = {}, seen = {}, noise = noise }, Script)
  self.delayed = cuda.device():find "^delayed" and require "cuda.delayed"
  local rows, columns = table.unpack(SIZES[seed % #SIZES + 1])
  local lengths = { 0, columns // 2, 0, columns - columns // 2 }
  for step = 0, length do
    if step % 20 == 0 then
      self:keep(fresh(4), cuda.unflatten(fresh(columns), lengths), fresh(columns))
      self:keep(fresh { rows, 1 }, fresh { rows, columns }, fresh { rows, columns })
    end
    local make = choose(random(5) <= 3 and PURE or EFFECTS)
    -- A graph refuses a tracked value, and `free` leaves alone what a tape needs.
    make = source and (make == effects.graph or make == effects.free) and effects.shift or make
    local call = table.pack(select(2, pcall(make, self)))
    if call.n > 1 then
      local repeatable = noise and make ~= pure.view and make ~= effects.into
        and call[2] ~= self.view and call[2] ~= self
      local results = repeatable and disturb(self, call)
        or table.pack(pcall(table.unpack(call, 1, call.n)))
      self:see(results[1] or results[2]:gsub("^.-:%d+: ", ""))
      for i = 2, results[1] and results.n or 0 do
        local result = results[i]
        local size = cuda.type(result) == "array" and result.size or 0
        if size <= 20000 then self:keep(result) end
      end
    end
  end
  for _, a in ipairs(self.arrays) do self:see(a) end
  pcall(cuda.synchronize)
  return self.seen
end

-- The same as a function of a vector, which gives the values that the script saw.
function scripts.of_vector(seed, length)
  return function(vector)
    local _ <close> = setmetatable({}, { __close = function() source = nil end })
    source = vector
    return scripts.run(seed, length)
  end
end

return scripts
