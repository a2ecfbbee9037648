-- nn.cross_entropy.
local arguments = require "cuda.nn.arguments"
local check = require "cuda.internal.check"
local core = require "cuda.core"
local define = require "cuda.internal.define"
local dtypes = require "cuda.internal.dtypes"
local shapes = require "cuda.internal.shapes"
local tape = require "cuda.autograd.tape"

local cuda = core.public

local EACH = { axis = 2, keep = true }

---@return any top, any total of the weights that are relative to it
local function statistics(x)
  local top = x:max(EACH)
  return top, (x - top):exp():sum(EACH)
end

---@return any
local function marks(labels, x)
  return cuda.range(1, x.shape[2]):eq(labels)
end

-- A reduction picks the label's logit, in the pass that finds the top. A gather would have the
-- logits stored.
---@return any losses, any top, any total
local function compute(logits, labels)
  local x = dtypes.as_float(logits)
  local picked = cuda.where(marks(labels, x), x, -math.huge):max(EACH)
  local top, total = statistics(x)
  return top - picked + total:log(), top, total
end

-- The saved statistics are constants, so for a higher derivative they are computed again.
local function pull(g, logits, labels, top, total)
  local x = dtypes.widen(logits)
  if tape.tracks(x) then
    top, total = statistics(x)
  end
  return core.chain(g, (x - top):exp() * (1 / total) - marks(labels, x))
end

-- As a column.
---@return any
local function labels_for(logits, labels)
  local shape = shapes.replace(logits.shape, logits.ndim)
  if logits.values then
    labels = type(labels) == "table" and cuda.jagged(labels, "int64") or labels
    core.check_rows(logits, check.value(2, labels, "jagged"))
  end
  local values = check.indices(2, logits.values and labels.values or labels)
  local given = logits.values and labels.shape or values.shape
  check.that(shapes.same(shape, given), 2,
    "shape %s expected, with a label for each vector of logits, got %s", shape, given)
  check.same_device(2, logits, values)
  return values:reshape { values.size, 1 }
end

local CROSS_ENTROPY = "nn.cross_entropy(logits: real array, labels: array|list|number, "
  .. "{ignore: integer, reduce: boolean})"

define.composed(CROSS_ENTROPY, function(logits, labels, ignore, reduce)
  local values = logits.values and arguments.values_of_vectors(logits) or logits
  local vectors = arguments.vectors(values)
  local classes = vectors.shape[2]
  check.that(classes > 0, 1, "there are no classes")
  labels = labels_for(logits, labels)
  local losses, top, total = core.untracked(compute, vectors, labels)
  tape.link(losses, vectors, pull, vectors, labels, top, total)
  -- A gather checks the labels, apart from the pass over the logits.
  local counts = ignore and labels:astype("int64"):ne(ignore)
  local counted = counts and cuda.where(counts, labels, 1) or labels
  losses = losses * core.take_label(cuda.ones(1, losses.dtype):broadcast_to(classes), counted)
  losses = counts and cuda.where(counts, losses, 0) or losses
  local dtype = dtypes.fractional(logits.dtype)
  if reduce == false then
    losses = dtypes.cast(losses, dtype):reshape(shapes.replace(values.shape, values.ndim))
    return logits.values and core.with_rows(losses, logits) or losses
  end
  local count = counts and counts:sum({}):astype(losses.dtype) or #losses
  return dtypes.cast(losses:sum {} / count, dtype)
end)
