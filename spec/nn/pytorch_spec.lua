-- Each function, with odd sizes and every option: against what spec/oracle/networks.py recorded,
-- and in each dtype against the CPU's composition in float64.
local cuda = require "cuda"
local networks = require "spec.support.networks"

local nn = cuda.nn

local function train_batch_norm(x, weight, bias, momentum)
  local mean, var = weight:detach(), bias:detach():abs() + 1
  local y = nn.batch_norm(x, mean, var, weight, bias, { training = true, momentum = momentum })
  return cuda.concat { y:reshape(-1), mean, var }
end

local function descend(make, options, a, b)
  local params = { a:detach(), b:detach() }
  local optimizer = make(params, options)
  for step = 1, 4 do
    optimizer:step { params[1] * step - 0.25, step ~= 2 and params[2]:cos() }
  end
  return cuda.concat { params[1]:reshape(-1), params[2] }
end

local function value_of(text)
  local names = {
    nn = nn, rows = cuda.unflatten, train_batch_norm = train_batch_norm, descend = descend,
  }
  return assert(load("return " .. text, "=case", "t", names))()
end

describe("a function of cuda.nn", function()
  for line in io.lines "spec/oracle/networks.txt" do
    local source, shapes, shape, digests = line:match "(.-)\t(.-)\t(.-)\t(.*)"
    local fn = value_of("function(a, b, c, d) return " .. source .. " end")
    local function arguments(dtype, device)
      local arrays = {}
      for seed, own in ipairs(value_of(shapes)) do
        arrays[seed] = networks.numbers(own, seed, dtype):to(device or cuda.device())
      end
      return table.unpack(arrays)
    end

    it(("is PyTorch's, as %s of %s"):format(source, shapes), function()
      local results = networks.differentiate(fn, arguments "float64")
      assert.same(value_of(shape), results[1].shape)
      for i, digest in ipairs(value_of(digests)) do
        for k, expected in ipairs(digest) do
          local got = (results[i] * (networks.numbers(results[i].shape, 19 + k) + 1.5)):sum()
          assert.near(expected, got, 1e-9 * (1 + math.abs(expected)), "result " .. i)
        end
      end
    end)

    it(("keeps its dtype and its digits, as %s of %s"):format(source, shapes), function()
      local device = cuda.device()
      finally(function() cuda.use(device) end)
      cuda.use "cpu"
      local expected = networks.differentiate(fn, arguments "float64")
      cuda.use(device)
      for _, dtype in ipairs { "float32", "float16", "bfloat16" } do
        for i, got in ipairs(networks.differentiate(fn, arguments(dtype))) do
          assert.equal(dtype, got.dtype)
          networks.assert_close(expected[i], got, nil, "result " .. i)
        end
        -- The third call runs the second's trace.
        for _ = 1, 3 do networks.assert_close(expected[1], fn(arguments(dtype))) end
      end
    end)
  end
end)
