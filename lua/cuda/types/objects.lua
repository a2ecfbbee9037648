---@meta _

--# Arrays and jagged arrays
-- `tostring(a)` waits, and shows only the ends of each axis past 1,000 values and rows. `<close>`
-- frees.
--
-- `a[{ y, x }]` is [indexing](../guide.md#indexing) along several axes, where a range is as for
-- `slice` and an integer out of range is an error. `a[mask]` and `a[indices]` are read-only results
-- of `filter` and `take`, and a mask with several axes picks along them all. Taking part of every
-- jagged row gives a read-only copy.

---@class cuda.Common: cuda.Operations
---@operator add(any): cuda.Array
---@operator sub(any): cuda.Array
---@operator mul(any): cuda.Array
---@operator div(any): cuda.Array
---@operator idiv(any): cuda.Array
---@operator mod(any): cuda.Array
---@operator pow(any): cuda.Array
---@operator band(any): cuda.Array
---@operator bor(any): cuda.Array
---@operator bxor(any): cuda.Array
---@operator shl(any): cuda.Array
---@operator shr(any): cuda.Array
---@operator unm: cuda.Array
---@operator bnot: cuda.Array
---@operator len: integer
---The dimensions, as a new list; of a jagged array, `{#j, -1, inner...}`.
---@field shape integer[]
---How many dimensions there are.
---@field ndim integer
---How many elements there are.
---@field size integer
---How many bytes they take.
---@field nbytes integer
---The type of the elements.
---@field dtype cuda.Dtype
---The name of the device.
---@field device string
---Writes one value everywhere, and returns the array.
---@field fill fun(self, value: cuda.Value): self
---Writes a value, a table or an array, broadcasting, and returns the array. From another device it
---waits.
---@field set fun(self, source: table|cuda.Operand): self
---The values as nested tables. Waits.
---@field totable fun(self): table
---A contiguous copy.
---@field copy fun(self): self
---A copy in another dtype. Floats truncate and saturate to integers, with NaN as 0; integers wrap.
---Complex numbers become only complex, or `bool`.
---@field astype fun(self, dtype: cuda.Dtype): self
---A copy on a device. To another device it waits.
---@field to fun(self, device: string): self
---Releases the array at once, and with it, if it owns the memory, its views.
---@field free fun(self)

--# Arrays
-- `#a` is the first dimension. `a[i]` counts from 1, and is nil outside; it gives a view, or of a
-- 1-D array a value, which waits. `a[i] = v` takes what `set` takes.

---@class cuda.Array: cuda.Common, cuda.DenseOperations
---@field [integer|table|cuda.Any] any
---The only element. Waits.
---@field item fun(self): any
---The elements as row-major bytes in native order. Waits.
---@field tobytes fun(self): string
---A view, with bounds as in `string.sub`. The options are `axis` and `step`. A negative step walks
---the same range backwards, so `first` still comes before `last`.
---@field slice fun(self, first: integer, last?: integer, options?: cuda.SliceOptions): cuda.Array
---A view of another shape, in which one dimension may be -1. Where no view is possible, as in
---flattening a transposed matrix, it is a read-only copy.
---@field reshape fun(self, shape: cuda.Shape): cuda.Array
---A view with the axes in this order, by default reversed.
---@field transpose fun(self, axes?: integer[]): cuda.Array
---The address of a contiguous array, valid while the array is. Waits.
---@field pointer fun(self): lightuserdata
---The same as an integer, for `string.pack`. Waits.
---@field address fun(self): integer
---A `DLManagedTensorVersioned *` over the same memory, whose deleter the taker must call. Waits.
---@field to_dlpack fun(self): lightuserdata

--# Pointer tables
-- `#p` is the number of rows. `<close>` frees.

---@class cuda.Pointers
---@operator len: integer
---The rows, as a kernel reads them through the table. Waits.
---@field totable fun(self): table
---Releases the table, and leaves the rows alone.
---@field free fun(self)

--# Fused functions
-- `f(...)` calls the function.

---@class cuda.Fused
---@overload fun(...): ...
---Writes the function's first result into `out`, or its results into a list of up to 32 arrays, as
---if all were computed first, in their own dtypes. Returns `out`.
---@field into fun(self, out: cuda.Any|cuda.Any[], ...): cuda.Any|cuda.Any[]

--# Kernels
-- `<close>` frees.

---@class cuda.Kernel
---Queues the [kernel](../kernels.md). `size` is the least number of threads, or
---`{grid =, block =, shared =, cooperative =}`.
---@field launch fun(self, size: integer|cuda.Launch, ...)
---Writes an array or a string of bytes to the start of a `__constant__` or `__device__` variable.
---@field set fun(self, name: string, value: cuda.Array|string)
---The bytes of such a variable. Waits.
---@field get fun(self, name: string): string
---The bytes that a type of the source takes.
---@field sizeof fun(self, type: string): integer
---Unloads the kernel, once no graph uses it. Waits.
---@field free fun(self)

--# Modules
-- `<close>` frees.

---@class cuda.Module
---One of its kernels, named as for `cuda.kernel`.
---@field kernel fun(self, name: string): cuda.Kernel
---Unloads the module, once its kernels are gone. Waits.
---@field free fun(self)

--# Graphs
-- `g(...)` runs the operations as one launch, and returns the function's results: new arrays if it
-- has arguments, and otherwise the same ones each time. `<close>` frees.

---@class cuda.Graph
---@overload fun(...: any): ...
---Releases the graph and what only it kept alive. Waits.
---@field free fun(self)

--# Events
-- `<close>` frees.

---@class cuda.Event
---Whether the work that it marks has ended. It raises no device's error.
---@field ready fun(self): boolean
---Returns when it has, or raises the error. Waits.
---@field wait fun(self)
---A descriptor that becomes readable then. It is the event's: poll it, but do not read or close it.
---@field fd fun(self): integer
---The same, for `cqueues.poll`.
---@field pollfd fun(self): integer
---`"r"`, for `cqueues.poll`.
---@field events string
---Lets go of the descriptor.
---@field free fun(self)

--# Communicators
-- An `op` is `"sum"` (the default), `"prod"`, `"min"`, `"max"` or `"mean"`. `<close>` frees.

---@class cuda.Communicator
---This process's place in the group, from 1.
---@field rank integer
---Its place among those on this machine, which picks its GPU.
---@field local_rank integer
---How many there are.
---@field size integer
---Combines all the ranks' arrays in place, and returns `a`.
---@field all_reduce fun(self, a: cuda.Array, op?: cuda.Combination): cuda.Array
---Gives `a` the values that it has on the rank `root`, and returns it.
---@field broadcast fun(self, a: cuda.Array, root: integer): cuda.Array
---All the ranks' arrays, along a new first axis.
---@field all_gather fun(self, a: cuda.Array): cuda.Array
---`a[c.rank]`, combined over all the ranks.
---@field reduce_scatter fun(self, a: cuda.Array, op?: cuda.Combination): cuda.Array
---Sends the values that `a` has now.
---@field send fun(self, a: cuda.Array, rank: integer)
---Fills a contiguous array with that rank's next message, and returns it.
---@field receive fun(self, a: cuda.Array, rank: integer): cuda.Array
---Sends row `r` to rank `r`, and gives the rows that arrive. Waits.
---@field exchange fun(self, j: cuda.Jagged): cuda.Jagged
---Leaves the group, once its messages have gone. Waits.
---@field free fun(self)
