-- Options, views, writes and mixtures, beyond the one call of each function that the walk makes.
local cuda = require "cuda"
local gradients = require "spec.support.gradients"

local LENGTHS = { 3, 0, 1, 5, 0 }

-- A case has these: vectors, matrices, a batch, squares, numbers, and rows of values and of
-- vectors.
local SHAPES = {
  v = { 4 }, w = { 4 }, long = { 30 }, m = { 3, 4 }, n = { 4, 3 }, t = { 2, 3, 4 }, q = { 3, 3 },
  qs = { 2, 3, 3 }, grid = { 6, 7 }, per_row = { 5 }, per_rows = { 5, 2 }, single = {},
  j = { 9 }, k = { 9 }, jv = { 9, 2 }, jm = { 9, 3, 2 },
}

local function point_for(source, dtype)
  local point = {}
  for name in source:gmatch "%f[%w_.:][%a_]+%f[^%w_]" do
    if name == "s" or name == "r" then
      point[name] = point[name] or 0.5 + math.random()
    elseif SHAPES[name] and not point[name] then
      local a = gradients.random_like(cuda.alloc(SHAPES[name], dtype), -1, 1)
      point[name] = name:find "^[jk]" and cuda.unflatten(a, LENGTHS) or a
    end
  end
  return point
end

local ENVIRONMENT = {
  cuda = cuda, linalg = cuda.linalg, fft = cuda.fft, math = math, ipairs = ipairs,
}

local function compiled(source)
  local chunk = source:find "%f[%w]return%f[%W]" and source or "return " .. source
  return function(point)
    local names = setmetatable({}, { __index = function(_, name)
      return point[name] or ENVIRONMENT[name]
    end })
    return assert(load(chunk, "=case", "t", names))()
  end
end

-- Each case is a line. All must take real numbers, and those that take complex ones get those too.
local function cases(title, lines)
  it(title, function()
    local faults = {}
    for source in lines:gsub("\n      +", " "):gmatch "%S[^\n]*" do
      for _, dtype in ipairs { "float64", "complex128" } do
        math.randomseed(#source)
        local fn, point = compiled(source), point_for(source, dtype)
        if dtype == "float64" or pcall(fn, point) then
          local ok, slope = pcall(gradients.check, fn, point)
          if not ok and tostring(slope):find "was not found" then error(slope, 0) end
          faults[#faults + 1] =
            (not ok or slope == 0) and ("%s: %s: %s"):format(source, dtype, slope) or nil
        end
      end
    end
    assert.equal("", table.concat(faults, "\n"))
  end)
end

describe("a gradient agrees with differences, to the second order,", function()
  cases("through broadcasts and numbers", [[
    m * v + t
    m:sum { axis = 2, keep = true } / t, v - single
    v * s + r, s / v, s ^ v, (v + 2) ^ s, s ^ r, 2 ^ s, v ^ 0 + v ^ 1 + v ^ 2 + v ^ 3 + v ^ -2
    v % 0.3, 5 % s, s % r, v // 0.3 * v, -s
    v:atan2(s), cuda.hypot(r, v), v:maximum(s - 1), cuda.minimum(s, r), cuda.logaddexp(s, v)
    v:clamp(-0.3, 0.4), v:clamp(w, 0.5), v:clamp(nil, w), m:clamp(v, w), v:clamp(s - 1)
    (v * 7):lgamma(), (v + 30):lgamma(), v:copysign(w)
    cuda.where(v:gt(0), s, m), cuda.where(true, v, w), cuda.where(v:gt(0), w, 2)
    v * { re = s, im = 2 }, cuda.complex(s, r)
      * v, cuda.complex(v, s):abs(), cuda.exp { re = s, im = r }
    v * { re = 1, im = 2 }, cuda.pow({ re = 1, im = 2 }, v), (-2) ^ cuda.complex(v:real(), 1)
    cuda.complex(v:real(), w:real()):sign(), v:real() * w:imag() + v:conj()
    v:astype "complex128" * w, v * cuda.range(1, 4), v:to "cpu"
    v[1] * v[2], m[2][3] * v, v:sum() * v:mean(), cuda.sqrt(s) + cuda.abs(v:sum())
    cuda.full({ 2, 2 }, s), cuda.array { { s, 1 }, { 2, r * s } }, cuda.array(s), m:full_like(r)
    cuda.jagged { { s }, {}, { 1, r } }, cuda.linspace(s, r, 5), cuda.linspace(0, s, 3)
    m:border(1, { value = s }), j:pad(r), v:diff { prepend = s }
    local total = 0 for _, x in ipairs(v) do total = total * x + 1 end return total
    if s > r then return s * v else return r * w end
  ]])

  cases("through views", [[
    m[2], t[2][3], t:transpose { 3, 1, 2 }, t:reshape { 6, 4 }, t:transpose():reshape(-1)
    grid:slice(2, -2):slice(2, -2, { axis = 2 }) * grid:slice(1, -3):slice(3, -1, { axis = 2 })
    long:slice(2, -1, { step = 3 }), long:slice(3, -2, { step = -2 }),
      long:slice(1, 29, { step = 7 })
    grid:slice(1, -1, { step = 2 }):slice(2, 6, { axis = 2, step = 2 }), grid:flip(),
      grid:flip(2):slice(2, 5)
    grid:slice(3, 3, { axis = 2 }), grid:slice(1, -1, { axis = 2, step = 3 }), grid:slice(4, 3)
    long:windows(3), long:windows(28), grid:windows(2, 1):windows(3, 2),
      long:flip():windows(4):slice(1, -1, { step = 2 })
    v:broadcast_to { 3, 2, 4 }:slice(2, 3, { axis = 3 }),
      m:expand_dims(2):broadcast_to { 3, 5, 4 }:transpose()
    linalg.diagonal(grid), linalg.diagonal(t, 1), linalg.trace(qs), t:unstack(2)
    t:moveaxis(1, 3):flip(2):slice(2),
      long:slice(5, 28):reshape { 2, 3, 4 }:slice(2, 3, { axis = 3 })
    (grid * 2):real():slice(2, 5), (grid + 1):imag():transpose()
      + grid:real():transpose(), v:real()[2]
    (m * { re = 1, im = 2 }):reinterpret "float64":slice(2, 4, { axis = 2 }),
      (m:real() * 1):reinterpret "complex128"
  ]])

  cases("through writes", [[
    local a = m * 1 a[2] = v * w return a, a:sum()
    local a = cuda.zeros({ 3, 4 }, v.dtype) local row = a[2] a:set(v) a[3][2] = s return row * a
    local a = long * 1 a:slice(2):set(a:slice(1, -2) * a:slice(2)) return a
    local a = v * 1 for i = 2, 4 do a[i] = a[i - 1] * a[i] end return a
    local a = q * 1 local b = a * a a:transpose():set(a) a:mul(a, a) return a, b
    local a = v * w local b = a:exp() a:fill(2) return a * b
    local a = v * w a:slice(1, 2):fill(s) a[4] = 0 return a
    local a = cuda.zeros(9, v.dtype) a:slice(2, -1, { step = -2 }):set(v) a:slice(1, 2):set { s, 3 }
      return a
    local a = cuda.zeros({ 3, 4 }, v.dtype) v:mul(w, a) a:sum { axis = 2, out = a:transpose()[1] }
      return a
    local a = cuda.zeros(4, "complex128") a:imag():set(v:real()) a:real():slice(2):set(s)
      return a * w
    local a = cuda.zeros(4, "complex128") cuda.exp(v, a)
      return a, m:matmul(a, cuda.zeros(3, "complex128"))
    local a = v * 1 cuda.lt(v, w, a:slice(1, 4)) return a * w
    local a = q * 1 a:matmul(a, a) return a, a:take({ 3, 1, 1 }, a)
    local a, b = v * 1, w * 1 cuda.fuse(function() return b, a * b end):into { a, b } return a, b
    local a = m * 1 a:put({ 3, 1 }, v):put(2, s):put({ 1, 1, 2 }, a * 2, "add") return a
    local a = m * 1 a:put({ 2, 3, 1 }, n:transpose()):put({ 2, 2 }, v) return a
    (m * 1):put({ 2, 2, 1 }, n:transpose(), "max"), (v * 1):put({ 1, 1, 4, 2 }, w, "min")
    (t * 1):put({ 3, 1, 3 }, m, { axis = 2, mode = "add" }),
      (m * 1):put({ { 4 }, { 1 } }, s, { axis = -1 })
    (m * 1):put_along_axis({ { 1, 1 }, { 4, 2 }, { 3, 1 } }, q:slice(1, 2, { axis = 2 }),
      { mode = "add" })
    local a = n * 1 a:transpose():put_along_axis({ { 3, 1, 2, 2 } }, v, 1) return a
    (v * 1):put(j:positions() % 4 + 1, j, "add"), (v * 1):put(k:row_ids() % 4 + 1, per_row, "add")
    (long * 1):put(j:positions() + j:row_ids() * 5, j),
      cuda.bincount(cuda.array { 1, 3, 1, 2 }, 3, { weights = v })
    local a = j * 1 a[4] = per_row a.values[1] = s return a, (k * 1):set(per_row)
  ]])

  cases("through reductions, scans and sorts", [[
    t:sum(2), t:sum { axis = { 1, 3 } }, t:mean { axis = -1, keep = true }, t:mean(), t:sum {},
      single:sum()
    t:prod(2), t:prod { axis = { 1, 3 }, keep = true }, v:prod(), t:prod { dtype = t.dtype }
    t:max(1), t:min { axis = { 2, 3 } }, t:max(), t:logsumexp(2), t:logsumexp(), t:softmax(1),
      t:softmax()
    t:var(2), t:std { axis = { 1, 3 }, correction = 1 }, t:var(), t:std(nil, { correction = 1 })
    t:median(2), t:median(), t:quantile(0.3, 3), t:sort(2), t:sort { descending = true },
      (t:topk(2))
    t:cumsum(2), t:cumsum { include_initial = true }, t:cumprod(),
      long:cumprod { include_initial = true }
    (v * cuda.array { 1, 0, 1, 0 }):cumprod(), (m * cuda.array { 1, 0, 1, 1 }):prod(2) + s
    linalg.vector_norm(t, { axis = 2 }), linalg.vector_norm(m, { ord = 3 }),
      linalg.vector_norm(v, { ord = -1.5 })
    linalg.vector_norm(m, { ord = 1 }), linalg.vector_norm(m, { ord = math.huge }),
      linalg.matrix_norm(t, { ord = 1 })
    long:histogram(4)
    long:histogram(3, { high = 2 })
  ]])

  cases("through gathers and joins", [[
    m:take { 3, 3, 1 }, t:take({ { 2, 1 }, { 2, 2 } }, { axis = 2 }), m:take(2),
      v:broadcast_to { 2, 4 }:take { 1, 2 }
    long:windows(3):take { 4, 5 }, m:transpose():take { 4, 1 },
      t:flip(3):take_along_axis({ { { 1, 4, 4 } } }, 3)
    m:filter { true, false, true }, v:filter { false, false, false, false }, v
    cuda.concat { m, m * 2, n:transpose():slice(1, 0) }, cuda.concat({ m, q }, -1),
      cuda.stack({ v, w, v }, 2)
    t:roll(1, 2), t:roll(5), t:roll({ 1, -2 }, { 1, 3 }), m:tile { 2, 1, 2 },
      m:repeat_each({ 2, 0, 1 }, 1)
    m:border(2, { mode = "edge" }), m:border({ { 0, 2 }, { 3, 1 } }, { mode = "wrap" }),
      m:border(5, { mode = "wrap" })
    m:border({ { 2, 0 }, { 1, 3 } }, { mode = "reflect" }), m:border { { 1, 0 }, 2 }, m:tril(),
      cuda.meshgrid(v, w)
  ]])

  cases("through products and transforms", [[
    m:matmul(v), v:matmul(n), v:matmul(w), m:matmul(n), n:transpose():matmul(m:transpose())
    t:matmul(n), t:matmul(v), q:matmul(t), q[1]:matmul(t), qs:matmul(t), qs:expand_dims(2):matmul(t)
    t:vecdot(v), t:tensordot(m), linalg.outer(v, w), linalg.cross(q, n[1])
    long:convolve(v), v:convolve(long, { mode = "same" }), long:correlate(v, { mode = "valid" })
    grid:convolve(m, { mode = "same" }), m:correlate(grid, { mode = "valid" }),
      t:convolve(qs, { method = "fft" })
    long:tile(20):convolve(v, { mode = "same" }) * 0.1
    fft.fft(m), fft.ifft(m, { n = 6, axis = 1, norm = "ortho" }), fft.fftn(t),
      fft.ifftn(t, { s = { 2, 5 } })
    fft.rfft(m), fft.rfft(n), fft.rfftn(grid), fft.rfftn(t, { norm = "forward" }), fft.ihfft(m)
    fft.irfft(m), fft.irfft(m, { n = 7 }), fft.irfftn(grid), fft.irfftn(t, { s = { 2, 3, 5 } }),
      fft.hfft(m)
  ]])

  cases("through linear algebra", [[
    local a = qs + 3 * cuda.eye(3)
      return linalg.solve(a, q[1]), linalg.solve(a[1], t), linalg.inv(a)
    linalg.det(qs), linalg.slogdet(qs)
    linalg.matrix_power(qs, 3), linalg.matrix_power(qs + 3 * cuda.eye(3), -2)
    linalg.cholesky(qs + 4 * cuda.eye(3)), linalg.cholesky(q + 4 * cuda.eye(3), { upper = true })
    linalg.qr(n)
    linalg.qr(t)
    linalg.qr(qs, { mode = "complete" })
    local values, vectors = linalg.eigh(qs) return values, vectors:abs(), linalg.eigvalsh(q)
    local _, vectors = linalg.eigh(q) return vectors[1] * vectors[2]:conj()
    local u, values, vh = linalg.svd(t, { full_matrices = false })
      return u:matmul(vh), values, vh:abs()
    local u, _, vh = linalg.svd(n, { full_matrices = false }) return u:matmul(vh), u:abs()
    local u, _, vh = linalg.svd(q)
      return u:matmul(vh), linalg.svdvals(grid), linalg.matrix_norm(t, { ord = "nuc" })
    linalg.pinv(t), linalg.pinv(n), linalg.pinv(linalg.outer(v, w) + 0),
      linalg.pinv(grid, { rtol = 0.5 })
    linalg.lstsq(n, v), linalg.lstsq(t, q), linalg.lstsq(grid, grid * grid, { rtol = 0.5 })
  ]])

  cases("through jagged arrays", [[
    j * k + j, j * per_row, j / (per_row:reshape { 5, 1 } + 3), j * single, j * s, jv * j, jm * jv
    jv * per_rows, jv * per_rows[1], jv * per_row:reshape { 5, 1, 1 }, jm
      * per_rows:reshape { 5, 1, 1, 2 }
    j:sum(2), jv:sum(2), jv:sum(3), jm:sum { axis = { 2, 4 } },
      jm:sum { axis = { 1, 2 }, keep = true }, jv:sum()
    j:mean(2), jv:mean { axis = 2, keep = true }, jm:mean { axis = { 3, 4 } },
      jm:mean { axis = { 2, 3 } }, j:mean()
    j:max(2), jv:min(2), jm:max(3), jv:max(), j:logsumexp(2), jv:logsumexp { axis = { 2, 3 } }
    j:prod(2), jv:prod(2), jm:prod(3), jv:prod(), jm:prod { axis = { 2, 3 } }
    j:var(2), jv:std(2), jm:var { axis = 3, correction = 1 }, j:std()
    j:median(2), jv:quantile(0.3, 2), j:softmax(), jv:softmax(), jv:softmax(3), j:sort(),
      jv:sort { descending = true }
    j:cumsum(), jv:cumsum(3), j:cumprod(), jv:cumprod(), jm:cumprod(3)
    j.values, j[4], jv[1][2], j:slice(3, 4), j:slice(2, -1, { axis = 2 }),
      jm:slice(2, 3, { axis = 3 }), j:flip(), jv:flip(1)
    j:take { 4, 4, 2, 1 }, jm:take({ 3, 1 }, { axis = 3 }), j:filter(j:positions():ne(2)),
      jv:filter { true, true, false, true, false }
    j:take_along_axis { { 3, 3 }, {}, { 1 }, { 5, 1, 2 }, {} }, (j:topk(2)), j:diff(),
      j:unique_values()
    j:pad(0), jv:pad(1, 2), cuda.unpad(m, { 2, 0, 4 }), cuda.group(v, { 2, 1, 2, 3 }, 4),
      cuda.from_offsets(v, { 0, 1, 1, 4 })
    cuda.concat { j, k }, cuda.concat({ j, k }, 2), cuda.concat({ jv, jv * 2 }, 3),
      jv:matmul(per_rows:transpose())
    m:take(j:positions() % 3 + 1):sum(2), v:take(k:row_ids() % 4 + 1) * k
    local first, second = j:combinations()
      return j:take_along_axis(first) * k:take_along_axis(second)
  ]])
end)
