-- Making, reading, writing and reducing complex arrays.
local arguments = require "cuda.ops.arguments"
local core = require "cuda.core"
local define = require "cuda.ops.define"
local dtypes = require "cuda.dtypes"
local parts = require "cuda.complex.parts"
local rows = require "cuda.jagged.rows"
local shapes = require "cuda.ops.shapes"

local cuda, methods = core.public, core.methods.array

---@param position integer
---@param dtype any
---@return cuda.Dtype that of its parts
local function part_dtype(position, dtype)
  local facts = dtypes.facts[dtype == nil and "complex128" or arguments.dtype(position, dtype)]
  arguments.that(facts.kind == "complex", position, "a complex number does not fit %s", dtype)
  return facts.native
end

---@param position integer
---@param make function cuda.array or cuda.jagged
---@param dtype cuda.Dtype of the parts
---@return any
local function upload(position, make, list, dtype)
  local re, im = parts.of_table(position, list)
  return parts.join(make(re, dtype), make(im, dtype))
end

-- What `set` and `put` take, as something that the functions in C can store in `a`.
---@return any
local function source_for(a, position, source)
  arguments.array(1, a)
  arguments.that(dtypes.kind(a) == "complex", position, "a complex number does not fit %s", a.dtype)
  local dtype = dtypes.facts[a.dtype].native
  if dtypes.is_complex_value(source) then
    return cuda.full({}, source, a.dtype)
  elseif type(source) ~= "table" then
    return source
  end
  local first = rawget(source, 1)
  local has_rows = cuda.type(a) == "jagged"
    and type(first) == "table"
    and not dtypes.is_complex_value(first)
  return upload(position, has_rows and cuda.jagged or cuda.array, source, dtype)
end

for _, name in ipairs { "array", "jagged" } do
  define.complex(name, function(list, dtype)
    return upload(1, cuda[name], list, part_dtype(2, dtype))
  end)
end

define.complex("full", function(shape, value, dtype)
  local re, im = parts.of(2, value)
  return parts.store(cuda.alloc(shape, core.promote(part_dtype(3, dtype), "complex64")), re, im)
end)

define.complex("range", function(first, last, step, dtype)
  arguments.integer(1, first)
  arguments.integer(2, last)
  arguments.integer(3, step or 1)
  return cuda.range(first, last, step, part_dtype(4, dtype)):astype(dtype)
end)

define.complex("linspace", function(first, last, n, dtype)
  local a, b = parts.of(1, first)
  local c, d = parts.of(2, last)
  n, dtype = arguments.count(3, n), part_dtype(4, dtype)
  return parts.join(cuda.linspace(a, c, n, dtype), cuda.linspace(b or 0, d or 0, n, dtype))
end)

for name, scale in pairs { random = 1, randn = math.sqrt(0.5) } do
  define.complex(name, function(shape, dtype)
    shape, dtype = arguments.integers(1, shape), part_dtype(2, dtype)
    return parts.join(cuda[name](shape, dtype) * scale, cuda[name](shape, dtype) * scale)
  end)
end

for _, name in ipairs { "item", "totable" } do
  define.complex(name, function(z)
    arguments.array(1, z)
    return parts.to_table(methods[name](z:real()), methods[name](z:imag()))
  end)
end

define.complex("__index", function(z, index)
  arguments.array(1, z)
  return parts.to_table(z:real()[index], z:imag()[index])
end)

define.complex("__newindex", function(a, index, source)
  arguments.array(1, a)
  index = arguments.integer(2, index)
  a[index] = source_for(cuda.type(a) == "jagged" and a.values or a, 3, source)
end)

for _, name in ipairs { "set", "fill" } do
  define.complex(name, function(a, source)
    return a:set(source_for(a, 2, source))
  end)
end

define.complex("put", function(a, indices, values, mode)
  arguments.dense(1, a)
  arguments.that(mode == nil or mode == "add", 4, "complex numbers have no order")
  indices = dtypes.is_array(indices) and indices or arguments.indices(2, indices)
  values = source_for(a, 3, values)
  if not mode then
    return a:put(indices, values)
  end
  -- The values may be a view of `a`, which the first part would change.
  local re, im = parts.of(3, dtypes.is_array(values) and values:copy() or values)
  a:real():put(indices, re, mode)
  a:imag():put(indices, im or 0, mode)
  return a
end)

define.complex("pad", function(j, value, width)
  arguments.that(
    cuda.type(j) == "jagged" and dtypes.kind(j) == "complex",
    1,
    "complex rows expected"
  )
  local re, im = parts.of(2, value)
  width = width ~= nil and arguments.count(3, width) or nil
  return parts.join(j:real():pad(re, width), j:imag():pad(im, width))
end)

define.complex("astype", function(z, dtype)
  arguments.array(1, z)
  arguments.that(
    dtype == "bool",
    2,
    "cannot cast complex numbers to real; take real, imag or abs first"
  )
  return z:ne(0)
end)

for _, name in ipairs { "any", "all", "nonzero" } do
  define.complex(name, function(z, options)
    arguments.that(dtypes.is_array(z) and dtypes.kind(z) == "complex", 1, "complex array expected")
    return cuda[name](z:ne(0), options)
  end)
end

-- `reducer` gets the parts, and the axis or options without any `out`.
---@param name string
---@param reducer fun(re: any, im: any, axis: any): any, any
local function define_reduction(name, reducer)
  define.complex(name, function(z, axis)
    arguments.array(1, z)
    local out
    if type(axis) == "table" then
      axis = arguments.options(2, axis, { axis = "number", keep = "boolean", out = "userdata" })
      out, axis.out = axis.out, nil
    end
    return define.deliver_exactly(2, out, parts.join(reducer(z:real(), z:imag(), axis)))
  end)
end

for _, name in ipairs { "sum", "mean", "cumsum" } do
  define_reduction(name, function(re, im, axis)
    return cuda[name](re, axis), cuda[name](im, axis)
  end)
end

-- Multiplies one half by the other until one value is left.
---@return any
local function product_along(z, axis)
  while z.shape[axis] > 1 do
    local half, length = z.shape[axis] // 2, z.shape[axis]
    local pairs = shapes.slice(z, axis, 1, half) * shapes.slice(z, axis, half + 1, 2 * half)
    z = length % 2 == 0 and pairs or cuda.concat({ pairs, shapes.slice(z, axis, length) }, axis)
  end
  return z.shape[axis] == 1 and z or cuda.ones(shapes.replace(z.shape, axis, 1), z.dtype)
end

define_reduction("prod", function(re, im, given)
  local z = parts.join(re, im)
  local axis = type(given) == "table" and given.axis or type(given) ~= "table" and given
  local model, has_rows = re:sum(given), cuda.type(z) == "jagged"
  axis = axis and arguments.axis(2, axis, z.ndim)
  local values = has_rows and z.values or z
  z = not axis and product_along(shapes.flat(values), 1)
    or has_rows and axis == 2 and rows.pick(z:cumprod(), z:lengths(), 1)
    or product_along(values, has_rows and axis - 1 or axis)
  return parts.of(
    1,
    not given and z:item()
      or cuda.type(model) == "jagged" and core.with_rows(z:reshape(model.values.shape), model)
      or z:reshape(model.shape)
  )
end)

---@param j any
---@return any
local function running_product_of_rows(j)
  local products, positions, reach = j:copy(), rows.positions(j), 1
  local longest = #j.values > 0 and positions:max() or 0
  while reach < longest do
    local longer <close> = products * rows.earlier(products, reach)
    products:set(cuda.where(positions:gt(reach), longer, products))
    reach = 2 * reach
  end
  return products
end

-- Each round doubles how many values before it a product covers.
define.complex("running_product", function(z, axis)
  if cuda.type(z) == "jagged" then
    return axis == 2 and running_product_of_rows(z) or rows.on_values(z, cuda.cumprod, axis - 1)
  end
  local products, reach = z:copy(), 1
  while reach < z.shape[axis] do
    local later = shapes.slice(products, axis, reach + 1)
    later:mul(shapes.slice(products, axis, 1, -reach - 1), later)
    reach = 2 * reach
  end
  return products
end)

define.complex("allclose", function(a, b, options)
  options = arguments.options(3, options, { rtol = "number", atol = "number" })
  local rtol, atol = options.rtol or 1e-5, options.atol or 1e-8
  arguments.that(rtol >= 0 and atol >= 0, 3, "a tolerance cannot be negative or NaN")
  a, b = dtypes.cast(a, "complex128"), dtypes.cast(b, "complex128")
  local close =
    cuda.bor(cuda.eq(a, b), cuda.le(cuda.abs(cuda.sub(a, b)) - rtol * cuda.abs(b), atol))
  return close == true or close ~= false and close:all()
end)
