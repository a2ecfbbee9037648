-- Random Lua functions for parallel_for. They reach `ints`, `reals`, `grid`, `whole` and `real`.
local data = require "spec.support.data"

local choose, random = data.choose, math.random

local INTEGERS = {
  "0", "1", "2", "(-1)", "7", "(-3)", "63", "64", "(-64)", "200", "70000", "(1 << 53)",
  "9007199254740993",
  "math.maxinteger", "math.mininteger", "settings.count",
}
local FLOATS = {
  "0.0", "(-0.0)", "1.0", "0.5", "(-2.5)", "3.0", "1e300", "2^53", "2^63", "(-2^63)", "math.huge",
  "(0/0)",
  "math.pi", "settings.rate",
}

-- In a pattern, I, F, M and B stand for an integer, a float, either by the path taken, and a
-- boolean. N is any of the first three.
local PATTERNS = {
  I = {
    "I + I", "I - I", "I * I", "I // (I | 1)", "I % (I | 1)", "I // 3", "I % -5", "I & I", "I | I",
    "I ~ I",
    "I & 255", "I | 6", "I ~ 9", "I << I", "I >> I", "I >> 3", "I << 2", "1 << I", "- I", "~ I",
    "I + 1",
    "I - 300", "I * 3", "math.abs(I)", "math.max(I, I, I)", "math.min(I, I)", "math.fmod(I, I | 1)",
    "math.tointeger(F) or I", "ints[I % 12] or I", "B and I or I", "#reals + #grid[1]",
    "collatz(I)",
    "grid[I % 5] and grid[1][I % 6] or I", "math.floor(I)", "math.max(pair(I, I))",
    "settings:twice(I)",
  },
  F = {
    "F + N", "N - F", "F * N", "N / N", "F // N", "N % F", "F % 3", "F // 2", "N ^ 2", "- F",
    "F + 1", "F - 0.5",
    "F * 0.25", "N / 3", "math.abs(F)", "math.sqrt(N)", "math.max(F, F)", "math.min(F, F)",
    "math.fmod(F, N)", "reals[I % 12] or F", "reals[F] or F", "B and F or F", "fraction(N)",
    "math.deg(N)",
  },
  M = {
    "B and I or F", "B and N or N", "B and 0 or F", "B and -2 or M", "grid[1][I % 6] or M", "M + N",
    "N - M", "M * N", "M * M", "M + 1", "M * -3", "- M", "M % 3", "M // 2", "M % M", "N // M",
    "math.fmod(M, -2)", "math.abs(M)", "math.min(N, N)", "math.max(N, N, N)", "math.max(0, F)",
    "math.modf(N)", "math.tointeger(M) or M", "ints[M] or M", "reals[ints[I]] or M",
  },
  B = {
    "N < N", "N <= N", "N > N", "N >= N", "N == N", "N ~= N", "N < 3", "N <= -1", "N > 0", "N >= 5",
    "N == 0",
    "N == 0.5", "N ~= 9007199254740993", "not B", "B and B", "B or B", "B == B", "math.ult(I, I)",
    "ints[I] == nil", "ints[I] == reals[I]", "not I", "(B and I) == (B and I)",
    "(B and nil) == false",
  },
}
-- These may fail, so they are rare.
local RISKY = {
  "I // I", "I % I", "math.floor(F) | 0", "math.ceil(F) | 0", "F | I",
  "ints[I] + 1", "grid[I % 5][1]",
  "(B and I) + 1", "math.floor(M) | 0", "M | I",
}

local VARIABLES = { I = { "i", "a", "b", "c" }, F = { "x", "y" }, M = { "u", "v" }, B = { "p",
  "q" } }
local CONSTANTS = {
  I = INTEGERS, F = FLOATS, M = { "0", "3", "(-1)", "0.5" },
  B = { "true", "false", "settings.on" },
}

local function expression(kind, depth)
  kind = kind == "N" and choose { "I", "F", "M" } or kind
  if depth == 0 or random(5) == 1 then
    return choose((random(3) == 1 and CONSTANTS or VARIABLES)[kind])
  end
  local pattern = choose(kind == "I" and random(40) == 1 and RISKY or PATTERNS[kind])
  return "(" .. pattern:gsub("%f[%w][IFMNB]%f[%W]",
    function(inner) return expression(inner, depth - 1) end) .. ")"
end

-- S is a list of statements, L the same inside a loop, and U a number that no other pattern has.
local SIMPLE = {
  "a = I", "b = I", "c = I", "x = F", "y = F", "p = B", "q = B", "a, b, c = b, c, a", "x, y = y, F",
  "a, b = pair(I, I)", "whole[i][5] = I", "real[i][3] = N",
  "do local m = ints[I % 12]; c = m or c end", "u = N", "v = M", "u, v = v, M",
}
local COMPOUND = {
  "if B then S end", "if B then S else S end", "if B then S elseif B then S else S end",
  "for k = 1, I % 4 do a = a + k L end", "for k = I % 5, -1, -2 do L b = b ~ k end",
  "for k = math.maxinteger - 2, choice_limit do c = c - k L end",
  "for k = math.mininteger + 3, -math.huge, -(I % 3) - 1 do c = c + k L end",
  "for k = I % 3, 2.5 do a = a * 3 + k L end", "for k = 0.5, I % 3, 0.75 do x = x + k L end",
  "for k = 2, 1, B and -0.5 or 0.5 do y = y - k L end",
  "for k = M % 3, math.min(4, M), B and 1 or 1.5 do u = k * v L end",
  "for k = B and math.maxinteger - 1 or 3.5, B and math.maxinteger or 2 do "
    .. "v = k if k < 9 then break end end",
  "do local n = 0 while n < 3 and B do n = n + 1 L end end",
  "do local n = 0 repeat n = n + 1 L until n > 2 or B end",
  "do local previous for k = 1, 3 do b = b + (previous or 9) previous = I L end end",
  "do if B then goto skipU end S ::skipU:: end",
  "do local n = 0 if B then goto middleU end ::topU:: S ::middleU:: S "
    .. "n = n + 1 if n < 3 then goto topU end end",
  "if B and B and B then return end",
}

local labels = 0

local function statements(depth, in_loop)
  local list = {}
  for place = 1, random(3) do
    labels = labels + 1
    local pattern = choose(depth > 0 and random(2) == 1 and COMPOUND or SIMPLE):gsub("U", labels)
    pattern = in_loop and random(6) == 1 and "if B then break end" or pattern
    list[place] = pattern:gsub("%f[%w][IFMNBSL]%f[%W]", function(kind)
      local is_code = kind == "S" or kind == "L"
      return is_code and statements(depth - 1, in_loop or kind == "L")
        or expression(kind, random(0, 2))
    end)
  end
  return table.concat(list, "\n")
end

local FRAME = [[
local ints, reals, grid, whole, real = ...
local settings = { count = 5, rate = 0.1, on = true, factor = 2 }
local choice_limit = math.maxinteger
function settings:twice(n) return self.factor * n end
local function pair(m, n) if m < n then return n, m end return m - n, n end
local function fraction(n) local _, rest = math.modf(n) return rest end
local function collatz(n) if n %% 2 == 0 then return n // 2 end return 3 * n + 1 end
return function(i)
  local a, b, c, x, y, p, q = i, ints[i] or 0, -i, i / 4, reals[i] or 0.0, i > 2, i %% 2 == 0
  local u, v = 0, p and b or x
  %s
  %s
  local w, r = whole[i], real[i]
  w[1], w[2], w[3], w[4], r[1], r[2] = a, b, c, (p and 2 or 0) + (q and 1 or 0), x, y
  w[6], w[7], r[4], r[5] = math.tointeger(u) or 1, math.tointeger(v + (1 << 60)) or 1, u, v
end]]

return function() return FRAME:format(statements(3), statements(1)) end
