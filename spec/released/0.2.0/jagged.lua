local cuda = require "cuda"
local pin, _, _, roughly = ...

local j = cuda.jagged { { 5, 1, 5 }, {}, { 2, 7 } }
pin("properties", j.shape, j.ndim, j.size, j.nbytes)
pin("places", j:row_ids(), j:positions())
pin("from_offsets", cuda.from_offsets(j.values, { 0, 1, 5 }),
  cuda.from_offsets(j.values, j.offsets))
pin("unpad", cuda.unpad(j:pad(0), j:lengths()), cuda.unpad(cuda.eye(2), { 2, 0 }))
pin("take", j:take { 3, 3, 2 }, j:take(cuda.array { 1 }))
pin("slice", j:slice(2), j:slice(1, -1, { step = -2 }), j:slice(2, -1, { axis = 2 }))
local shared = j:copy()
shared:slice(3):fill(0)
pin("a run of rows shares", shared)
pin("filter", j:filter(j:gt(2)), j:filter(cuda.array { true, true, false }))
pin("take_along_axis", j:take_along_axis(j:argsort()),
  j:take_along_axis(cuda.jagged { { 2 }, {}, { 2, 2, 1 } }, 2))
pin("combinations", j:combinations())
pin("cartesian", j:cartesian(cuda.jagged { { 1 }, { 1 }, { 1, 1 } }))
pin("topk", j:topk(2))
pin("topk smallest", j:topk(1, { smallest = true }))
pin("flip", j:flip(), j:flip(1), j:flip(2))
pin("diff", j:diff(), j:diff { axis = 2, n = 2 })
pin("unique_values", j:unique_values(), j:unique_values(2))
pin("concat", cuda.concat { j, j }, cuda.concat({ j, j * 10 }, 2))

local p = cuda.jagged { { { 1, 2 }, { 3, -4 } }, {}, { { 5, 0 } } }
pin("vectors", p, p.shape, p.ndim, p.size, p.values, p[1], p:pad(0), tostring(p))
pin("making vectors", cuda.unflatten(p.values, { 1, 2 }), cuda.group(p.values, { 2, 1, 2 }, 2),
  p.values:take(cuda.jagged { { 3, 1 }, { 2 } }))
pin("reducing vectors", p:sum(), p:sum(2), p:sum(-1), p:argmax(2), p:max { axis = 3, keep = true },
  p:sum { axis = { 2, 3 } })
pin("scanning vectors", p:cumsum(), p:cumsum(3), p:sort(), p:sort(3), p:argsort())
pin("inner axes", p:take(1, { axis = 3 }), p:slice(2, 2, { axis = 3 }), p:flip(3),
  p:diff { axis = 3 })
pin("broadcasting", p + cuda.array { 10, 20 }, p + p:sum(2), p * p:sum { axis = 3, keep = true },
  p * p:lengths():reshape { #p, 1, 1 })
pin("matmul", p:matmul(cuda.array { { 1, 0, 2 }, { 0, 1, 2 } }), p:matmul(cuda.array { 1, -1 }))
pin("selecting vectors", p:filter(p:sum(3):gt(0)), p:take { 3, 1 }, p:take_along_axis(p:argsort()))
roughly("statistics of vectors", p:softmax(), p:mean(2), p:var(3))
pin("other dtypes", j:astype("float16"):sum(2), cuda.complex(j, 1):sum(2))
pin("free", p:free(), p)
