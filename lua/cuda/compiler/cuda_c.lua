-- Writes typed code as CUDA C.
local Code = require "cuda.compiler.code"
local is_reducible = require "cuda.compiler.reducible"

local TYPES = { I = "int64_t", R = "lc_real", B = "bool", P = "char *" }

local FRAME = [[
#include "cuda/jit/include/parallel_for.cuh"
typedef %s lc_real;
extern "C" __global__ void __launch_bounds__(256)
parallel_for(lc_loop_range range, lc_words<%d> words, lc_fault *fault%s) {
  int64_t z, y, x;
  lc_await_predecessor();
  if (!lc_find_indices<%d>(range, z, y, x)) return;
%s
%s
}
]]

-- ptxas may give the threads of a warp one counter between them, in a loop that has two entries.
-- So in such code every jump back goes by way of this one head. The asm keeps it from being undone.
local HEAD = [[
  int resumed = 0;
head:
  asm volatile("" : "+r"(resumed));
  switch (resumed) {%s }]]

---@param slot cuda.Slot
---@return string
local function literal(slot)
  local value = slot.constant
  if slot.kind == "R" then
    local bits = string.unpack("j", string.pack("d", value))
    return ("(lc_real)__builtin_bit_cast(double, %#xULL)"):format(bits)
  end
  return slot.kind == "B" and tostring(value) or ("(%s)%#xULL"):format(TYPES[slot.kind], value)
end

---@param place cuda.Place?
---@return string
local function line_mark(place)
  if not place or (place.line or 0) < 1 then
    return ""
  end
  return ('#line %d "%s"\n'):format(place.line, (place.chunk:gsub("[^%w/._-]", "_")))
end

---@param step cuda.Step
---@param name fun(slot_or_label: table): string
---@param jump fun(label: cuda.Step): string
---@return string
local function statement(step, name, jump)
  if step.name == "label" then
    return name(step) .. ":;"
  elseif step.name == "jump" then
    return "  " .. jump(step.target)
  elseif step.name == "stop" then
    return "  return;"
  elseif step.name == "fail" then
    local failure = "  lc_end_call(fault, %s, %s, %s);"
    return failure:format(name(step[1]), name(step[2]), name(step[3]))
  end
  local expression = (step.name == "move" and "I(0)" or Code.KINDS[step.name].expression):gsub(
    "%f[%w_]([IRBPD])%((%d)%)", function(kind, place)
      return (kind == "D" and "(lc_dtype)" or "") .. name(step[tonumber(place) + 1])
    end)
  local text = ("%s  %s = %s;"):format(line_mark(step.place), name(step.result), expression)
  return step.target and ("%s if (!%s) %s"):format(text, name(step.result), jump(step.target))
    or text
end

---@param loop cuda.Translation
---@return string
return function(loop)
  local names, parameters, declarations, body, count = {}, {}, {}, {}, 0
  for i, slot in ipairs(loop.indices) do
    names[slot] = ("zyx"):sub(i, i)
  end
  local fields = { I = "i", R = loop.single and "single" or "f", B = "b" }
  for i, slot in ipairs(loop.words) do
    names[slot] = ("words.at[%d].%s"):format(i - 1, fields[slot.kind])
  end
  for i, slot in ipairs(loop.addresses) do
    names[slot], parameters[i] = "array" .. i, ", char *array" .. i
  end
  local function name(item)
    if not names[item] then
      count = count + 1
      names[item] =
        item.constant ~= nil and literal(item) or (item.kind and "v" or "label") .. count
      if item.kind and item.constant == nil then
        declarations[#declarations + 1] = ("  %s %s;"):format(TYPES[item.kind], names[item])
      end
    end
    return names[item]
  end
  local needs_head, is_behind, cases = not is_reducible(loop.steps), {}, {}
  local function jump(label)
    if not (needs_head and is_behind[label]) then
      return ("goto %s;"):format(name(label))
    end
    cases[#cases + 1] = (" case %d: goto %s;"):format(#cases + 1, name(label))
    return ("{ resumed = %d; goto head; }"):format(#cases)
  end
  for i, step in ipairs(loop.steps) do
    body[i], is_behind[step] = statement(step, name, jump), true
  end
  declarations[#declarations + 1] = needs_head and HEAD:format(table.concat(cases)) or nil
  return FRAME:format(loop.single and "float" or "double", math.max(#loop.words, 1),
    table.concat(parameters), loop.rank, table.concat(declarations, "\n"), table.concat(body, "\n"))
end
