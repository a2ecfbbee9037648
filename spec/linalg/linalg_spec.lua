local cuda = require "cuda"
local data = require "spec.support.data"
local model = require "spec.support.model"
local support = require "spec.support"

local linalg = cuda.linalg

local DTYPES = { "float32", "float64", "complex64", "complex128" }
-- On both sides of where a GPU changes its method. A third number is a batch.
local SQUARES = data.plus_large({ { 1, 1 }, { 0, 0 }, { 5, 5, 0 }, { 4, 4, 3 }, { 33, 33, 2 } },
  os.getenv "LUA_CUDA_STRIDE" and { { 32, 32 } } or { { 32, 32 }, { 150, 150 }, { 600, 600, 2 } })
local OBLONGS = model.join {
  SQUARES, {
    { 7, 3, 2 }, { 3, 7 }, { 40, 1 }, { 1, 40 }, { 70, 20, 2 }, { 20, 70 }, { 3, 0 }, { 0, 3 },
  },
}

local function adjoint(a) return a:matrix_transpose():conj() end
local function sides(a) return table.unpack(a.shape, a.ndim - 1) end

local function random(size, dtype)
  local shape = size[3] and { size[3], size[1], size[2] } or size
  return cuda.randn(shape, dtype)
end

local label

local function assert_near(expected, actual)
  assert.same(expected.shape, actual.shape, label)
  if expected.size == 0 then return end
  local off, scale = (expected - actual):abs():max(), expected:abs():max()
  local allowed = cuda.finfo(actual).eps * 10 * (10 + math.max(1, table.unpack(actual.shape)) ^ 0.5)
  assert(off <= allowed * scale, ("%s: off by %g of %g"):format(label, off, scale))
end

local function assert_orthonormal(q)
  local product = adjoint(q):matmul(q)
  assert_near(cuda.eye(select(2, sides(q)), q.dtype):broadcast_to(product.shape), product)
end

-- Calls `check` on matrices of full rank, of low rank and of zeros, and sees that they are kept.
local function for_each(sizes, ranks, check)
  cuda.randomseed(15)
  for _, dtype in ipairs(DTYPES) do
    for _, size in ipairs(sizes) do
      for _, rank in ipairs(ranks) do
        local layout, a = data.choose(data.layouts), random(size, dtype)
        if rank ~= "full" then
          a = random({ size[1], rank, size[3] }, dtype):matmul(random({ rank, size[2] }, dtype))
        end
        local given = a.size > 0 and data.zeros(a.shape, dtype, layout):set(a) or a:copy()
        label = data.label(dtype, size, rank, layout)
        check(given, rank)
        assert(given:eq(a):all(), label .. ": the input changed")
      end
    end
  end
end

local FULL, ANY = { "full" }, { "full", 2, 0 }

local function dominant(a) return a + 4 * sides(a) ^ 0.5 * cuda.eye(sides(a), a.dtype) end

describe("cuda.linalg", function()
  data.seed_each(15)

  it("solves and inverts", function()
    for_each(SQUARES, FULL, function(a)
      local n = sides(a)
      a = dominant(a):flip(-2) -- which takes pivoting
      local b = cuda.randn({ n, 3 }, a.dtype)
      local product = a:matmul(linalg.solve(a, b))
      assert_near(b:broadcast_to(product.shape), product)
      assert_near(cuda.eye(n, a.dtype):broadcast_to(a.shape), linalg.inv(a):matmul(a))
    end)
  end)

  it("factorises one matrix once for a batch of sides", function()
    local a, b = dominant(cuda.randn { 64, 64 }), cuda.randn { 20, 64, 1 }
    assert.is_true(require "spec.support.costs"(linalg.solve, a, b).bytes < 10 * a.nbytes)
  end)

  it("gives Cholesky factors, from one triangle", function()
    for_each(SQUARES, FULL, function(a)
      a = dominant(a:matmul(adjoint(a)))
      local junk = cuda.full_like(a, 0 / 0)
      local lower = linalg.cholesky(a:tril() + junk:triu(1))
      assert_near(a, lower:matmul(adjoint(lower)))
      assert(lower:eq(lower:tril()):all(), label)
      local upper = linalg.cholesky(a:triu() + junk:tril(-1), { upper = true })
      assert_near(a, adjoint(upper):matmul(upper))
      assert(upper:eq(upper:triu()):all(), label)
    end)
  end)

  it("gives Q and R", function()
    for_each(OBLONGS, ANY, function(a)
      for mode, width in pairs { reduced = math.min(sides(a)), complete = sides(a) } do
        local q, r = linalg.qr(a, { mode = mode })
        assert.equal(width, (sides(r)))
        assert_near(a, q:matmul(r))
        assert_orthonormal(q)
        assert(r:eq(r:triu()):all(), label)
      end
    end)
  end)

  it("gives singular values and vectors", function()
    for_each(OBLONGS, ANY, function(a)
      local m, n = sides(a)
      local k = math.min(m, n)
      for _, is_full in ipairs { true, false } do
        local u, s, vh = linalg.svd(a, { full_matrices = is_full })
        assert.same(is_full and { m, n } or { k, k }, { u.shape[u.ndim], (sides(vh)) })
        assert_orthonormal(u)
        assert_orthonormal(adjoint(vh))
        assert_near(a,
          (u:slice(1, k, { axis = -1 }) * s:expand_dims(-2)):matmul(vh:slice(1, k, { axis = -2 })))
        assert(s:diff():le(0):all() and s:ge(0):all(), label)
        assert_near(s, linalg.svdvals(a))
      end
    end)
  end)

  it("finds ranks, and least solutions of least squares", function()
    for_each(OBLONGS, { 2, 0 }, function(a, rank)
      local m, n = sides(a)
      assert(linalg.matrix_rank(a):eq(math.min(rank, m, n)):all(), label)
      local least = adjoint(a):matmul(cuda.randn({ m, 4 }, a.dtype))
      local b = a:matmul(least)
      assert(linalg.lstsq(a, b):allclose(least, { atol = (m + n) * 1e-4 }), label)
      assert(linalg.pinv(a):matmul(b):allclose(least, { atol = (m + n) * 1e-4 }), label)
    end)
  end)

  it("gives the spectra of Hermitian matrices, from the lower triangle", function()
    for_each(SQUARES, ANY, function(a)
      a = a + adjoint(a)
      local given = a:tril() + cuda.full_like(a, 0 / 0):triu(1)
      local values, vectors = linalg.eigh(given)
      assert_orthonormal(vectors)
      assert_near(a, (vectors * values:expand_dims(-2)):matmul(adjoint(vectors)))
      assert(values:diff():ge(0):all(), label)
      assert_near(values, linalg.eigvalsh(given))
    end)
  end)

  it("gives the spectra of any", function()
    for_each({ table.unpack(SQUARES, 1, 7) }, ANY, function(a)
      local values, vectors = linalg.eig(a)
      assert.equal(cuda.result_type(a, "complex64"), values.dtype)
      local scale = 1 + linalg.vector_norm(a):item()
      assert_near(vectors * values:expand_dims(-2) + scale, a:matmul(vectors) + scale)
      assert_near(values:real():ones_like(), linalg.vector_norm(vectors, -2))
      assert(linalg.eigvals(a):abs():sort():allclose(values:abs():sort(), { atol = 1e-3 * scale }))
    end)
    local turn = linalg.eigvals(cuda.array { { 0, -1, 0 }, { 1, 0, 0 }, { 0, 0, 2 } })
    assert.is_true(turn:imag():sort():allclose(cuda.array { -1, 0, 1 }))
  end)

  support.it_on_gpu("does not perturb a nearly singular float32 matrix's values", function()
    -- A GPU that is quick at float64, and has code of its own, finds them in that.
    local built = "sm_" .. cuda.devices()[1].capability:gsub("%.", "")
    local is_wide = ({ sm_80 = 1, sm_90 = 1, sm_100 = 1 })[built] and cuda.info():find(built)
    for _, dtype in ipairs { "float32", "complex64" } do
      local batch = cuda.randn({ 2, 100, 64 }, dtype):matrix_transpose()
      batch[2][2] = batch[2][1]
      local u, s, vh = linalg.svd(batch, { full_matrices = false })
      assert.same({ dtype, "float32", dtype }, { u.dtype, s.dtype, vh.dtype })
      assert.is_true(s[2][64] < (is_wide and 1e-12 or 1e-6) * s[2][1])
      assert_near(batch, (u * s:expand_dims(-2)):matmul(vh))
    end
  end)

  it("keeps its precision at the ends of the dtype's range", function()
    for _, scale in ipairs { 1e-36, 1e36 } do
      for _, n in ipairs { 3, 40 } do
        local a = cuda.randn({ n, n }, "float32")
        a = a + a:transpose()
        assert_near(linalg.svdvals(a) * scale, linalg.svdvals(a * scale))
        assert_near(linalg.eigvalsh(a) * scale, linalg.eigvalsh(a * scale))
      end
    end
    local graded = cuda.eye(4) * cuda.array { 1e200, -1e200, 1e-200, 1e-200 }
    assert.near(-1, linalg.det(graded):item(), 1e-12)
    graded = cuda.eye(4) * cuda.array { 1e-200, 1e-123, 1e200, 1e123 }
    assert.near(1, linalg.det(graded):item(), 1e-12)
  end)

  it("fits a line to many float32 points, and takes a tolerance", function()
    local x = cuda.linspace(0, 100, 100000, "float32")
    local design = cuda.stack({ x:ones_like(), x }, 2)
    assert.is_true(linalg.lstsq(design, 3 + 2 * x):allclose(cuda.array { 3, 2 }))
    assert.is_true(linalg.lstsq(design, 3 + 2 * x, { rtol = 0.1 })[1] < 1)
  end)

  it("gives determinants of singular and empty matrices", function()
    local singular = cuda.array { { 1, 2 }, { 2, 4 } }
    local sign, logarithm = linalg.slogdet(singular)
    assert.same({ 0, 0, -math.huge },
      { linalg.det(singular):item(), sign:item(), logarithm:item() })
    assert.equal(1, linalg.det(cuda.zeros { 0, 0 }):item())
    assert.equal(0, linalg.matrix_norm(cuda.zeros { 0, 3 }, { ord = 2 }):item())
  end)

  it("has a diagonal that is a view", function()
    local a = cuda.zeros({ 2, 3 }, "int8")
    linalg.diagonal(a, 1):fill(5)
    assert.same({ { 0, 5, 0 }, { 0, 0, 5 } }, a:totable())
  end)

  it("names the matrix of a batch that is at fault", function()
    for _, n in ipairs { 3, 40, data.large and 520 or nil } do
      local function spoiled(value)
        local batch = cuda.eye(n):broadcast_to({ 2, 3, n, n }):copy()
        batch[2][1][n][n] = value
        return batch
      end
      local which = "matrix [2][1] of the batch "
      support.raises(which .. "is singular", linalg.inv, spoiled(0))
      support.raises("the matrix is singular", linalg.solve, spoiled(0)[2][1], cuda.ones(n))
      for _, value in ipairs { 0, -1, 0 / 0 } do
        support.raises(which .. "is not positive definite", linalg.cholesky, spoiled(value))
      end
      for name in ("eig eigh eigvals eigvalsh svd svdvals pinv matrix_rank"):gmatch "%S+" do
        support.raises(which .. "has a NaN or an infinity", linalg[name], spoiled(0 / 0))
        support.raises(which .. "has a NaN or an infinity", linalg[name], spoiled(-math.huge))
      end
    end
  end)

  it("passes a NaN on where nothing iterates", function()
    for _, shape in ipairs { { 4, 4 }, { 5, 4, 4 }, { 100, 100 }, { 3, 100, 100 } } do
      local a = cuda.full(shape, 0 / 0, "float32")
      assert.is_true(linalg.det(a):isnan():all())
      assert.is_true(select(2, linalg.qr(a)):isnan():any())
      assert.is_true(linalg.inv(a):isnan():all())
      a:set(cuda.eye(shape[2])):reshape(-1)[1] = 0 / 0
      assert.is_true(linalg.inv(a):isnan():any() and linalg.det(a):isnan():any())
    end
  end)

  data.it_if_large("takes batches longer than a library's call does", function()
    label = "a long batch"
    local a = dominant(cuda.randn({ 70000, 2, 2 }, "float32") / 2)
    local square = a:matmul(adjoint(a))
    assert_near(cuda.eye(2, "float32"):broadcast_to(a.shape), linalg.inv(a):matmul(a))
    assert_near(linalg.eigvalsh(square):sqrt():flip(-1), linalg.svdvals(a))
    assert_near(linalg.det(a):abs(), linalg.diagonal(linalg.cholesky(square)):prod(-1))
  end)

  it("refuses what is past the libraries' sizes, before it allocates", function()
    local function huge(...) return cuda.zeros(1, "float32"):broadcast_to { ... } end
    cuda.set_memory_limit(cuda.memory().used + (4 << 20))
    finally(function() cuda.set_memory_limit(nil) end)
    support.raises("limits are 2^30 values", linalg.det, huge(32769, 32769))
    support.raises("limits are 2^28 values", linalg.eigh, huge(16385, 16385))
    support.raises("full_matrices = false", linalg.svd, huge(40000, 2))
    support.raises("40000x40000 matrix is too large", linalg.qr, huge(40000, 2),
      { mode = "complete" })
    support.raises("2^25 on a side", linalg.solve, huge(2, 2), huge(2, 1 << 26))
  end)

  it("says what is wrong with a shape or an option", function()
    local oblong, square = cuda.ones { 2, 3 }, cuda.eye(2)
    support.raises("square matrix expected, got 2x3", linalg.inv, oblong)
    support.raises("matrix expected, got shape 3", linalg.qr, oblong[1])
    support.raises("a vector of 2, or matrices of as many rows", linalg.solve, square, oblong[1])
    support.raises("'mode': 'reduced' or 'complete' expected", linalg.qr, square, { mode = "r" })
    support.raises("'fro', 'nuc'", linalg.matrix_norm, square, { ord = 3 })
    support.raises("one argument too many", linalg.eigh, square, { upper = true })
    support.raises("vectors of 3 expected", linalg.cross, square, square)
  end)

  it("refuses to factorise in a graph, by name, and records the rest", function()
    local a, norm = cuda.eye(2), nil
    local names = "inv det slogdet cholesky qr svd svdvals eig eigh pinv matrix_rank"
    for name in names:gmatch "%S+" do
      support.raises(("cannot call '%s' while recording"):format(name), cuda.graph,
        function() linalg[name](a) end)
    end
    local graph = cuda.graph(function()
      norm = linalg.matrix_norm(linalg.matrix_power(cuda.stack { a, a }, 3)) + linalg.trace(a)
    end)
    a:set { { 2, 0 }, { 0, 0 } }
    graph()
    assert.same({ 10, 10 }, norm:totable())
  end)

  support.it_on_delayed("names the package of a library that is missing, but for BLAS", function()
    local output = support.child [[
      require("cuda.delayed").hide_libraries()
      local z = cuda.array({ { { re = 1, im = 2 }, 3 }, { 4, { im = 1 } } }, "complex64")
      print(select(2, pcall(cuda.linalg.inv, z)), select(2, pcall(cuda.fft.fft, z)))
      print(table.concat(z:matmul(z:transpose()):reinterpret("float32"):reshape(-1):totable(), " "))
      print(cuda.info())
    ]]
    assert.matches("LAPACK was not found.*libopenblas0.*FFTW.*libfftw3%-single3", output)
    assert.matches("\n6.0 4.0 4.0 11.0 4.0 11.0 15.0 0.0\n", output, 1, true)
    assert.matches("\nBLAS: BLAS was not found.*\nLAPACK: .*\nFFTW for float64: ", output)
  end)
end)
