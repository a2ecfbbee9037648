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

-- The registers that are set just once, to an integer's negative.
---@param text string
---@return table<string, boolean>
local function negatives_in(text)
  local is_negative = {}
  for name, register, source in text:gmatch "\n%s*([%a][%w.]*)%s+(%%%w+), ([%%%w]*)" do
    is_negative[register] = is_negative[register] == nil
      and (name:find "^neg%.s" or name:find "^mov%." and is_negative[source]) and true or false
  end
  return is_negative
end

---Whether ptxas may get it wrong. That takes an integer's abs never to be negative, and loses the
---sign of a negated limit when it unrolls a loop that counts down.
---@param text string
---@return boolean
function ptx.is_at_risk(text)
  local is_negative, place_of, place, last_compared = negatives_in(text), {}, 0, 0
  for line in text:gmatch "[^\n]+" do
    place = place + 1
    local a, b = line:match "setp%.[%w.]+%s+%%%w+, (%%%w+), (%%%w+);"
    last_compared = (is_negative[a] or is_negative[b]) and place or last_compared
    place_of[line:match "^(%S+):" or ""] = place
    local target = place_of[line:match "bra[.%a]*%s+(%S+);"]
    if target and target < last_compared or line:find "%sabs%.s%d" then
      return true
    end
  end
  return false
end

return ptx
