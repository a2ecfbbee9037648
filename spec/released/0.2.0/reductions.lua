local cuda = require "cuda"
local pin, _, _, roughly = ...

local m = cuda.array { { 3, 0, 8, 1 }, { 5, 2, 2, 7 } }
local rows = cuda.jagged { { 2, -1, 5 }, { 4 }, { 0, 6 } }
for name in ("count_nonzero var std median logsumexp"):gmatch "%S+" do
  local reduce = cuda[name]
  roughly(name, m[name](m), reduce(m, 1), reduce(m:astype "float32", -1), reduce(m, {}))
  roughly(name .. " options", reduce(m, { axis = { 1, 2 } }), reduce(m, 2, { keep = true }))
  roughly(name .. " rows", reduce(rows), rows[name](rows, 2))
end
roughly("correction", m:var(nil, { correction = 1 }), m:std { axis = 2, correction = 1 })
roughly("quantile", m:quantile(0.25), cuda.quantile(m, 0.9, 2), rows:quantile(0.5, { axis = 2 }))
pin("median of NaN or none", cuda.array({ 1, 0 / 0 }):median(), cuda.jagged({ {} }):median(2))
roughly("softmax", m:softmax(), cuda.softmax(m, 1), m:softmax { axis = 2 }, rows:softmax())
roughly("no overflow", cuda.array({ 1000, 1001 }):softmax(), cuda.array({ 1000, 1000 }):logsumexp())

local cube = cuda.range(1, 12):reshape { 2, 3, 2 }
pin("lists of axes", cube:sum { axis = { 1, 3 } }, cube:max { axis = { -1, 2 }, keep = true })
pin("dtype", m:sum { dtype = "float32" }, m:prod { axis = 1, dtype = "int16" })
pin("cumprod", m:cumprod(), cuda.cumprod(m, 1), rows:cumprod())
pin("scan options", m:cumsum { include_initial = true }, m:cumsum { axis = 1, dtype = "float32" },
  m:cumprod { include_initial = true, dtype = "int32" })
pin("sort options", m:sort { axis = 1, descending = true }, m:argsort { axis = 1 })

pin("isin", m:isin { 2, 8 }, cuda.isin(m, cuda.array { 2.0 }, { invert = true }), rows:isin { 4 })
pin("topk", m:topk(2))
pin("topk options", cuda.topk(m, 1, { axis = 1, smallest = true }))
pin("topk of ties and NaN", cuda.array({ 1, 4, 0 / 0, 4 }):topk(3))
pin("diff", m:diff(), cuda.diff(m, { axis = 1 }), m:diff { n = 2 })
pin("diff with ends", m[1]:diff { prepend = 1, append = cuda.array { 4, 4 } })

local sorted, v = cuda.array { 1, 3, 3, 6 }, cuda.array { 4, 1, 4, 9, 1, 4 }
pin("searchsorted", sorted:searchsorted(3), cuda.searchsorted(sorted, cuda.array { 0, 3.5, 7 }),
  sorted:searchsorted(3, { side = "right" }), v:searchsorted(sorted, { sorter = v:argsort() }))
pin("unique_values", m:unique_values(), cuda.unique_values(cuda.array { 0 / 0, 1, 0 / 0, 1 }))
pin("unique_counts", v:unique_counts())
pin("unique_inverse", m:unique_inverse())
pin("unique_all", v:unique_all())
pin("bincount", sorted:bincount(7), cuda.bincount(sorted, 6, { weights = sorted / 2 }))
pin("histogram", m:histogram(4))
pin("histogram with bounds", cuda.histogram(m, 2, { low = 1, high = 5 }))
