local cuda = require "cuda"
local pin = ...

local v, m = cuda.range(10, 50, 10), cuda.range(1, 6):reshape { 2, 3 }
pin("index", v[1], v[2.0], v[0], v[-1], v[6], v[1.5], m[2], m[2][3], m[3])
pin("slice", v:slice(2), v:slice(2, 3), v:slice(-2), v:slice(0, 99), v:slice(4, 2))
pin("slice step", v:slice(1, -1, { step = 2 }), v:slice(1, 4, { step = -2 }))
pin("slice backwards bounds", v:slice(1, 0, { step = -1 })) -- the upgrade step of 0.3
pin("slice axis", m:slice(2, nil, { axis = 2 }), m:slice(1, 1, { axis = -1 }))
pin("reshape", m:reshape(-1), m:reshape { 3, -1 }, v:slice(1, 1):reshape {})
pin("transpose", m:transpose(), m:reshape({ 1, 2, 3 }):transpose { 2, -1, 1 })

local w = cuda.zeros({ 3, 2 }, "int8")
w[1], w[2], w[3][2] = 1, { 2, 3 }, 4
pin("assignment", w)
w[3] = w[2]
w:transpose()[1]:fill(9)
pin("views share", w)
pin("set", w:set(5) == w, w:copy(), w:set({ 1, 2 }):copy())
pin("set from an array", w:set(cuda.array { { 1 }, { 2 }, { 3 } }))
pin("set from a device", cuda.zeros(2):set(cuda.array({ 1, 2 }):to "cpu"))
local shifted = v:copy()
shifted:slice(2):set(shifted:slice(1, -2))
pin("set overlapping", shifted)

pin("take", v:take { 5, 1 }, v:take(2), cuda.take(m, cuda.array({ { 2 }, { 1 } }, "uint8")))
pin("take into", v:take {}, v:take({ 1, 2 }, cuda.zeros(2)), m:transpose():take { 3 })
pin("take jagged", v:take(cuda.jagged { { 2, 1 }, {} }))
local p = cuda.zeros(3, "int32")
pin("put", p:put({ 1, 3 }, 7) == p, p:copy(), cuda.put(p, cuda.array { 2 }, { 5 }):copy())
pin("put add", p:put({ 1, 1, 2 }, cuda.array { 1, 2, 3 }, "add"))
pin("put rows", m:copy():put(2, { 7, 8, 9 }), m:copy():transpose():put({ 3 }, 0))
pin("put jagged", cuda.zeros(2):put(cuda.jagged { { 1, 2 }, { 2 } }, cuda.array { 1, 10 }, "add"))
pin("nonzero", m:gt(4):nonzero(), cuda.nonzero(cuda.array { 0, 0.5 }), cuda.zeros(2):nonzero())

local kept = v:copy():put({ 9, 1 }, 0)
pin("out of range", (pcall(cuda.synchronize)), kept)
