"""Row reductions and a PageRank step, on the row lengths of bench/groups/jagged.lua."""

from functools import partial

import measure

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


def sparse_product(torch, offsets, columns, width):
    parts = offsets.int(), columns.int(), torch.random(len(columns))
    size = len(offsets) - 1, width
    matrix = torch.api.sparse_csr_tensor(*parts, size=size, check_invariants=False)
    return partial(torch.api.mv, matrix, torch.random(width))


def sparse_sum(torch, shape, n):
    # With every value in the first column, the vector costs no bandwidth.
    offsets = row_offsets(torch, shape, n)
    return sparse_product(torch, offsets, offsets.new_zeros(n), int(offsets.diff().max()))


def pagerank(torch, n):
    offsets = row_offsets(torch, "short", n)
    nodes, edge = len(offsets) - 1, torch.api.arange(1, n + 1, device=torch.device)
    return sparse_product(torch, offsets, edge * edge // 7 % nodes, nodes)


def run(torch, cupy, sizes):
    n = sizes.medium
    torch.compare_on_random("copy, large", lambda a, b: a.copy_(b), sizes.large, sizes.large)
    cupy.compare_on_random("copy, large", lambda a, b: cupy.api.copyto(a, b), *[sizes.large] * 2)

    for shape in SHAPES:
        for reduction in "sum", "max":
            prepare = partial(segment_reduce, torch, shape, n, reduction)
            torch.compare(f"row {reduction}, {shape}", prepare, "segment_reduce")
        torch.compare(f"row sum, {shape}", partial(sparse_sum, torch, shape, n), "torch.mv")
    torch.compare("row max, short", partial(scatter_max, torch, "short", n), "scatter_reduce")
    torch.compare("PageRank step", partial(pagerank, torch, n), "torch.mv")
    measure.note(
        "On a GPU, torch.mv is cuSPARSE and torch.segment_reduce is CUB's segmented reduction, "
        "which CuPy offers only for equal rows. scatter_reduce runs only on short rows, as its "
        "atomics collide on long ones. Our PageRank step also scales and damps; theirs does not."
    )
