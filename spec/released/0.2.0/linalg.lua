local cuda = require "cuda"
local pin, _, _, roughly = ...
local linalg = cuda.linalg

-- Factors are pinned by their products and sizes, since their signs are the library's choice.
local function adjoint(a) return linalg.matrix_transpose(a):conj() end

for _, dtype in ipairs { "int32", "float32", "float64", "complex128" } do
  local function keep(label, ...) roughly(label .. " " .. dtype, ...) end
  local a, b = cuda.array({ { 4, 1 }, { 2, 3 } }, dtype), cuda.array({ 1, 2 }, dtype)
  local tall = cuda.array({ { 1, 2 }, { 3, 4 }, { 0, 1 } }, dtype)
  local batch = cuda.stack { a, a * 2 }
  keep("solve", linalg.solve(a, b), linalg.solve(batch, a))
  keep("inv", linalg.inv(a), linalg.inv(batch))
  keep("lstsq", linalg.lstsq(tall, cuda.array({ 1, 0, 2 }, dtype)), linalg.lstsq(adjoint(tall), a))
  keep("pinv", linalg.pinv(tall))
  keep("matrix_rank", linalg.matrix_rank(tall), linalg.matrix_rank(batch))
  keep("det", linalg.det(batch), linalg.slogdet(a:flip(1)))
  keep("cholesky", linalg.cholesky(a), linalg.cholesky(a, { upper = true }))
  for _, mode in ipairs { "reduced", "complete" } do
    local q, r = linalg.qr(tall, { mode = mode })
    keep("qr " .. mode, q.shape, r:abs(), q:matmul(r), adjoint(q):matmul(q))
  end
  local u, s, vh = linalg.svd(tall)
  keep("svd", u:abs(), s, vh:abs(), linalg.svdvals(batch))
  u, s, vh = linalg.svd(tall, { full_matrices = false })
  keep("reduced svd", u.shape, (u * s):matmul(vh))
  local values, vectors = linalg.eigh(a)
  keep("eigh", values, (vectors * values):matmul(adjoint(vectors)), linalg.eigvalsh(batch))
  values, vectors = linalg.eig(a)
  keep("eig", values.dtype, values:real():sort(), linalg.vector_norm(vectors, 1),
    a:matmul(vectors) - vectors * values, linalg.eigvals(a):real():sort())
  keep("matrix_power", linalg.matrix_power(a, 3), linalg.matrix_power(a, 0))
  keep("norms", linalg.vector_norm(tall), linalg.matrix_norm(batch))
end

local m, v = cuda.array { { 1.0, -2, 3 }, { 4, 0, -6 } }, cuda.array { 1, 2, 3 }
local flat, loose = cuda.array { { 1, 0 }, { 0, 0.001 } }, { rtol = 0.01 }
roughly("rtol", linalg.pinv(flat, loose), linalg.matrix_rank(flat, loose),
  linalg.lstsq(flat, cuda.ones(2), loose))
roughly("negative powers", linalg.matrix_power(cuda.array { { 2.0, 1 }, { 0, 1 } }, -2))
roughly("halves", linalg.inv(cuda.array({ { 2, 0 }, { 0, 4 } }, "float16")))
roughly("complex eigenvalues", linalg.eigvals(cuda.array { { 0, -1 }, { 1, 0 } }):imag():sort())
pin("refusals", (pcall(linalg.inv, cuda.zeros { 2, 2 })), (pcall(linalg.cholesky, -cuda.eye(2))))
for _, ord in ipairs { 0, 1, 2, 3, -1, math.huge, -math.huge } do
  roughly("vector_norm " .. ord, linalg.vector_norm(v, { ord = ord }))
end
roughly("vector_norm along", linalg.vector_norm(m, 2, { ord = 1 }),
  linalg.vector_norm(m, { axis = 1, keep = true }))
for _, ord in ipairs { "fro", "nuc", 1, -1, 2, -2, math.huge, -math.huge } do
  roughly("matrix_norm " .. ord, linalg.matrix_norm(m, { ord = ord, keep = true }))
end

local written = m:copy()
linalg.diagonal(written):fill(9)
pin("diagonal", linalg.diagonal(m), linalg.diagonal(m, { offset = 1 }), written)
pin("trace", linalg.trace(m), linalg.trace(m, { offset = -1, dtype = "float32" }))
pin("outer", linalg.outer(v, v:slice(2)))
roughly("cross", linalg.cross(m, v), linalg.cross(m:transpose(), m:flip():transpose(), 1))
roughly("products", linalg.matmul(m, v), linalg.tensordot(m, m), linalg.vecdot(m, v))
