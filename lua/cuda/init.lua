-- GPU arrays for Lua 5.4. Every public name is described in types/.
local core = require "cuda.core"

core.set_home()

-- These add to the functions and methods that are written in C.
require "cuda.ops.allclose"
require "cuda.ops.choice"
require "cuda.ops.convolution"
require "cuda.ops.creation"
require "cuda.ops.elementwise"
require "cuda.ops.indexing"
require "cuda.ops.dtype_info"
require "cuda.ops.joining"
require "cuda.ops.products"
require "cuda.ops.quantiles"
require "cuda.ops.sets"
require "cuda.ops.softmax"
require "cuda.ops.statistics"
require "cuda.ops.subscripts"
require "cuda.ops.views"
require "cuda.jagged.creation"
require "cuda.jagged.combinations"
require "cuda.jagged.selecting"
require "cuda.jagged.within_rows"
require "cuda.complex.arithmetic"
require "cuda.complex.arrays"
require "cuda.complex.products"
require "cuda.linalg.basics"
require "cuda.linalg.factors"
require "cuda.linalg.norms"
require "cuda.linalg.solving"
require "cuda.fft"
require "cuda.kernel.modules"
require "cuda.kernel.variables"
require "cuda.compiler.parallel_for"
require "cuda.distributed.communicator"
require "cuda.io.load"
require "cuda.io.save"
require "cuda.io.tabular.columns"
require "cuda.await"
require "cuda.format.arrays"
require "cuda.format.tables"
require "cuda.graph"
require "cuda.help"
require "cuda.info"
require "cuda.profile"
require "cuda.scope"
require "cuda.time"
require "cuda.autograd.custom_grad"
require "cuda.autograd.grad"
require "cuda.autograd.elementwise"
require "cuda.autograd.indexing"
require "cuda.autograd.linalg"
require "cuda.autograd.products"
require "cuda.autograd.reductions"
require "cuda.autograd.writes"
require "cuda.nn.activations"
require "cuda.nn.attention"
require "cuda.nn.clip_norm"
require "cuda.nn.convolution"
require "cuda.nn.cross_entropy"
require "cuda.nn.linear"
require "cuda.nn.norms"
require "cuda.nn.optimizers"
require "cuda.nn.pooling"

-- Scripts get copies, so that none can take a finalizer away.
for _, metatable in pairs(core.metatables) do
  local copy = {}
  for key, value in pairs(metatable) do
    copy[key] = key ~= "__metatable" and value or nil
  end
  metatable.__metatable = copy
end

local cuda = {}
for name, fn in pairs(core.public) do
  cuda[name] = fn
end

return cuda --[[@as cuda]]
