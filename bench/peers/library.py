"""The work of bench/cases/library.lua."""

from functools import partial

ROW, BINS = 1024, 256


def keys(peer, n, scale=1):
    if peer.module == "torch":
        return peer.api.randint(n // 64, (n,), device=peer.device) * scale
    return peer.api.random.randint(0, n // 64, n, dtype="int64") * scale


def search(peer, n):
    line = peer.api.sort(peer.random(n // 64))
    return partial(peer.api.searchsorted, getattr(line, "values", line), peer.random(n))


def add_halves(peer, n):
    a, b, out = (peer.api.asarray(peer.random(n), dtype=peer.api.float16) for _ in range(3))
    return partial(peer.api.add, a, b, out=out)


def run(torch, cupy, sizes):
    n, rows = sizes.medium, (sizes.medium // ROW, ROW)
    torch.compare_on_random("softmax by row", lambda a: a.softmax(1), rows)
    torch.compare_on_random("top 10 by row", lambda a: a.topk(10), rows)
    torch.compare_on_random("histogram", lambda a: a.histc(BINS, 0, 1), n)
    cupy.compare_on_random("histogram", lambda a: cupy.api.histogram(a, BINS, (0, 1)), n)
    for peer in torch, cupy:
        api = peer.api
        peer.compare_on_random("var by row", lambda a: a.var(1), rows)
        peer.compare_on_random("median", lambda a: api.median(a).item(), n)
        for work, scale in ("unique_counts", 1), ("unique_counts, far apart", 1000003):
            peer.compare(work, lambda: partial(api.unique, keys(peer, n, scale), return_counts=True))
        peer.compare("bincount", lambda: partial(api.bincount, keys(peer, n), minlength=n // 64))
        peer.compare("searchsorted", partial(search, peer, n))
        peer.compare("float16 add, large", partial(add_halves, peer, sizes.large))
