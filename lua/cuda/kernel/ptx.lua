-- What a module's PTX tells of its kernels.
local ptx = {}

-- The text of each function, by its symbol.
---@param text string
---@return table<string, string> bodies, string[] helpers those that are no kernels
local function functions_in(text)
  local starts, bodies, helpers = {}, {}, {}
  for start, kind in text:gmatch "\n()[.%a ]-%.([ef]%a+)[%s(]" do
    starts[#starts + 1] = (kind == "entry" or kind == "func") and start or nil
  end
  for place, start in ipairs(starts) do
    local body = text:sub(start, (starts[place + 1] or 0) - 1)
    local kernel = body:match "^[.%a ]-%.entry%s+([%w_$]+)"
    local symbol = kernel or body:gsub("%.func%s*%b()", ".func", 1):match "%.func%s+([%w_$]+)"
    if symbol and body:match "[{;]" == "{" then -- or it is only a declaration
      bodies[symbol], helpers[#helpers + 1] = body, not kernel and symbol or nil
    end
  end
  return bodies, helpers
end

-- The text of a function and of all that it may call.
---@param bodies table<string, string>
---@param helpers string[]
---@param symbol string
---@return string
local function with_callees(bodies, helpers, symbol)
  local texts, seen = { bodies[symbol] }, {}
  for _, body in ipairs(texts) do
    local callees = body:find(".callprototype", 1, true) and { table.unpack(helpers) } or {}
    for call in body:gmatch "\n%s*call[%s.][^;]*" do
      callees[#callees + 1] = call:match "([%w_$]+),%s*%("
    end
    for _, callee in ipairs(callees) do
      if not seen[callee] then
        seen[callee], texts[#texts + 1] = true, bodies[callee]
      end
    end
  end
  return table.concat(texts)
end

---The kernels that synchronise their grid, by symbol. Such a one reads the barrier's address from
---%envreg1 and 2, traps if the launch has given it none, and arrives there with an atomic.
---@param text string
---@return table<string, true>
function ptx.grid_syncs(text)
  local found = {}
  local bodies, helpers = functions_in(text:find("%envreg", 1, true) and text or "")
  for symbol in pairs(bodies) do
    local code = with_callees(bodies, helpers, symbol)
    found[symbol] = code:find "%%envreg[12];" and (code:find "%strap;" or code:find "__assertfail,")
      and code:find "atom%.add%.release" and true or nil
  end
  return found
end

---Whether two integers are compared, of which one was negated or is a copy of one that was.
---@param text string
---@return boolean
function ptx.compares_with_negation(text)
  local negated = {}
  for register in text:gmatch "%sneg%.s%d+%s+(%%%w+)" do
    negated[register] = true
  end
  for copy, source in text:gmatch "%smov%.%w+%s+(%%%w+), (%%%w+);" do
    negated[copy] = negated[copy] or negated[source]
  end
  for a, b in text:gmatch "%ssetp%.[%w.]+%s+%%%w+, (%%%w+), (%%%w+);" do
    if negated[a] or negated[b] then
      return true
    end
  end
  return false
end

return ptx
