-- Recover a simulation's parameters from its result: how fast a dye spreads, drifts and fades, from
-- one picture of where it has got to.
local cuda = require "cuda"

local SIDE, STEPS, ROUNDS = 48, 60, 40
local TRUTH = { spread = 0.12, drift = 0.2, fading = 0.01 }

local x = cuda.linspace(-1, 1, SIDE)
local drop = (-40 * (x * x + (x * x):expand_dims(2))):exp()

local function simulate(p)
  local u = drop
  for _ = 1, STEPS do
    local left, right = u:roll(1, 2), u:roll(-1, 2)
    local laplacian = u:roll(1, 1) + u:roll(-1, 1) + left + right - 4 * u
    u = u + p.spread * laplacian + p.drift * (left - right) / 2 - p.fading * u
  end
  return u
end

cuda.randomseed(1)
local observed = simulate(TRUTH) + 0.001 * cuda.randn { SIDE, SIDE }

local gradient = cuda.grad(function(p)
  local wrong = simulate(p) - observed
  return (wrong * wrong):sum()
end)

-- Each parameter's step grows while its slope keeps its sign, and shrinks when it turns (Rprop).
local guess, steps, slopes = { spread = 0.05, drift = 0.1, fading = 0.0 }, {}, {}
for round = 1, ROUNDS do
  local g, misfit = gradient(guess)
  for name, slope in pairs(g) do
    local has_turned = slope * (slopes[name] or 0) < 0
    steps[name], slopes[name] = (steps[name] or 0.002) * (has_turned and 0.5 or 1.1), slope
    guess[name] = guess[name] - (slope > 0 and steps[name] or -steps[name])
  end
  if round % 10 == 1 then
    print(("round %3d: the misfit is %.4f"):format(round, misfit))
  end
end

for _, name in ipairs { "spread", "drift", "fading" } do
  print(("%-6s is %.4f, and was found as %.4f"):format(name, TRUTH[name], guess[name]))
  assert(math.abs(guess[name] / TRUTH[name] - 1) < 0.02)
end
