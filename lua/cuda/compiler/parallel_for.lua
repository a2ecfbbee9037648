-- Takes the calls of cuda.parallel_for for which there is no translation, or no kernel, yet.
local assemble = require "cuda.compiler.assemble"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local cuda_c = require "cuda.compiler.cuda_c"
local define = require "cuda.internal.define"
local ptx = require "cuda.kernel.ptx"
local translate = require "cuda.compiler.translate"

local MOST_KEPT = 512
local KERNEL = 5 -- its place in what binding/kernel/parallel_for.c reads

local kept, _, kinds = core.loop_tables()
local kept_count, KINDS, DTYPES = 0, {}, core.parameter_codes()
for place, name in ipairs(kinds) do
  KINDS[name] = place - 1
end

---@param input cuda.Input
---@param written boolean?
---@return string
local function pack_input(input, written)
  local layout = input.layout or { ndim = 0 }
  local jagged = layout.jagged and 1 or 0
  return string.pack("iiiiiiii", input.from.place, input.upvalue or 0, KINDS[input.kind],
    DTYPES[layout.dtype] or 0, layout.ndim - jagged, jagged, written and 1 or 0,
    input.number_types or 0)
end

-- It holds none of the script's values, but for functions in C.
---@param loop cuda.Translation
---@return table
local function pack(loop)
  local code, constants, slots = assemble(loop)
  local plan = {
    string.pack("iiiiii", loop.rank, loop.single and 1 or 0, constants, slots,
      loop.inputs.generator and 1 or 0, #loop.inputs),
  }
  local keys, expected = {}, {}
  for place, input in ipairs(loop.inputs) do
    plan[place + 1], keys[place] = pack_input(input, loop.written[input]), input.key
    expected[place] = input.builtin and input.value or input.fingerprint
  end
  return { table.concat(plan), keys, expected, code, source = cuda_c(loop) }
end

---@param fingerprint string
---@param packed table
local function keep(fingerprint, packed)
  if kept_count == MOST_KEPT then
    for key in pairs(kept) do
      kept[key] = nil
    end
  end
  kept_count, kept[fingerprint] = kept_count % MOST_KEPT + 1, kept[fingerprint] or {}
  table.insert(kept[fingerprint], 1, packed)
end

-- Arithmetic rounds as Lua's does, with no FMA contraction. Cautious code is slower.
---@param source string
---@return any module, string ptx_or_message
local function build(source)
  local module, text = core.compile(source, { "--fmad=false" }, {})
  if not module or not ptx.is_at_risk(text) then
    return module, text
  end
  local _ <close> = module
  return core.compile(source, { "--fmad=false", "-DLC_CAUTIOUS" }, {})
end

---@param packed table
---@param device string
local function compile(packed, device)
  local previous = core.public.use(device)
  local module <close>, message = build(packed.source)
  core.public.use(previous)
  check.that(module, 0, "%s", message)
  packed[KERNEL] = core.new_kernel(module, "parallel_for", "parallel_for", {})
end

define.fallback("parallel_for", function(counts, fn, float)
  for _ = 1, 3 do
    local packed, rank_or_device, single = core.try_loop(counts, fn, float)
    if packed then
      compile(packed, rank_or_device)
    elseif packed == false then
      local loop, refusal = translate(fn, rank_or_device, single)
      check.that(loop, 2, "%s", refusal)
      ---@cast loop -nil
      keep(loop.inputs.root.fingerprint, pack(loop))
    else
      return
    end
  end
  check.that(false, 2, "what the function reaches keeps changing its type")
end)
