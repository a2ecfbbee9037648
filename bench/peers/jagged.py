"""The work of bench/cases/jagged.lua, on the row lengths of bench/workloads/row_lengths.lua."""

from functools import partial

import measure
from adapters import Library

WIDTH = 64
SHAPES = {
    "short": lambda i, n: i * 7 % 17,
    "medium": lambda i, n: i * 7919 % 2001,
    "skewed": lambda i, n: (n // 16) // (i * 7919 % (n // 64) + 1),
    "giant": lambda i, n: (i == 1) * (n // 2 - 32) + 32,
}


def row_offsets(torch, shape, n):
    """Offsets of rows that hold n values in all, the last row cut to fit."""
    ends = SHAPES[shape](torch.api.arange(1, n // 4 + 1, device=torch.device), n).cumsum(0)
    return torch.api.cat([ends.new_zeros(1), ends[ends < n], ends.new_full((1,), n)])


def segment_reduce(torch, shape, n, reduction):
    offsets = row_offsets(torch, shape, n)
    reduce = torch.api.segment_reduce
    return partial(reduce, torch.random(n), reduction, offsets=offsets, unsafe=True)


def scatter_max(torch, shape, n):
    lengths = row_offsets(torch, shape, n).diff()
    rows, values = torch.api.repeat_interleave(lengths), torch.random(n)
    out = torch.random(len(lengths))
    return lambda: out.fill_(-float("inf")).scatter_reduce_(0, rows, values, "amax")


def scattered(torch, count, limit):
    i = torch.api.arange(1, count + 1, device=torch.device)
    return i * i // 7 % limit


def sparse_product(torch, offsets, columns, *shape):
    parts = offsets.int(), columns.int(), torch.random(len(columns))
    size = len(offsets) - 1, shape[0]
    matrix = torch.api.sparse_csr_tensor(*parts, size=size, check_invariants=False)
    return partial(torch.api.mm if shape[1:] else torch.api.mv, matrix, torch.random(shape))


def sparse_sum(torch, shape, n):
    # With every value in the first column, the vector costs no bandwidth.
    offsets = row_offsets(torch, shape, n)
    return sparse_product(torch, offsets, offsets.new_zeros(n), int(offsets.diff().max()))


def pagerank(torch, n):
    offsets = row_offsets(torch, "short", n)
    return sparse_product(torch, offsets, scattered(torch, n, len(offsets) - 1), len(offsets) - 1)


def vectors(torch, shape, n):
    api, count, entries = torch.api, n // 16, n // 64
    offsets, words = row_offsets(torch, shape, count), scattered(torch, count, entries)
    sums, bags = f"sum of vectors, {shape}", f"bags of embeddings, {shape}"
    each = api.arange(count, device=torch.device)
    torch.compare(sums, partial(sparse_product, torch, offsets, each, count, WIDTH), "torch.mm")
    torch.compare(bags, partial(sparse_product, torch, offsets, words, entries, WIDTH), "torch.mm")
    if shape in ("short", "medium"):
        reduce = partial(api.segment_reduce, reduce="sum", offsets=offsets, unsafe=True)
        torch.compare(sums, lambda: partial(reduce, torch.random((count, WIDTH))), "segment_reduce")
        bag = partial(api.nn.functional.embedding_bag, words, offsets=offsets[:-1], mode="sum")
        torch.compare(bags, lambda: partial(bag, torch.random((entries, WIDTH))), "embedding_bag")


def awkward(torch, cupy, ak, shape, n):
    def prepare(reduction):
        offsets = ak.index.Index64(cupy.api.from_dlpack(row_offsets(torch, shape, n)))
        rows = ak.contents.ListOffsetArray(offsets, ak.contents.NumpyArray(cupy.random(n)))
        return partial(getattr(ak, reduction), ak.Array(rows), axis=1, mask_identity=False)

    for reduction in "sum", "max":
        cupy.compare(f"row {reduction}, {shape}", partial(prepare, reduction), "Awkward")


def run(torch, cupy, sizes):
    n = sizes.medium
    torch.compare_on_random("copy, large", lambda a, b: a.copy_(b), sizes.large, sizes.large)
    cupy.compare_on_random("copy, large", lambda a, b: cupy.api.copyto(a, b), *[sizes.large] * 2)

    if not torch.api:
        return
    for shape in SHAPES:
        for reduction in "sum", "max":
            prepare = partial(segment_reduce, torch, shape, n, reduction)
            torch.compare(f"row {reduction}, {shape}", prepare, "segment_reduce")
        torch.compare(f"row sum, {shape}", partial(sparse_sum, torch, shape, n), "torch.mv")
        offsets, columns = row_offsets(torch, shape, n), scattered(torch, n, n // 64)
        prepare = partial(sparse_product, torch, offsets, columns, n // 64)
        torch.compare(f"sparse product, {shape}", prepare, "torch.mv")
        vectors(torch, shape, n)
    if ak := Library("Awkward", "awkward", "cpu").api:
        for shape in "short", "medium":
            awkward(torch, cupy, ak, shape, n)
    torch.compare("row max, short", partial(scatter_max, torch, "short", n), "scatter_reduce")
    torch.compare("PageRank step", partial(pagerank, torch, n), "torch.mv")
    measure.note(
        "On a GPU, torch.mv and torch.mm are cuSPARSE, and torch.segment_reduce of single values is "
        "CUB's segmented reduction. scatter_reduce, embedding_bag, Awkward and segment_reduce of "
        "vectors are left out on the rows where they collapse. Our PageRank step also scales and "
        "damps; theirs does not."
    )
