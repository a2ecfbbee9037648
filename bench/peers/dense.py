"""Work on dense arrays."""

from functools import partial


def arrays(torch, cupy, sizes):
    large, small = sizes.large, sizes.small
    torch.compare_on_random("fill, large", lambda a: a.fill_(7), large)
    cupy.compare_on_random("fill, large", lambda a: a.fill(7), large)
    for peer in torch, cupy:
        peer.compare_on_random("add into out, large", adder(peer), large, large, large)
        peer.compare_on_random("a + b, small", lambda a, b: a + b, small, small)


def adder(peer):
    return lambda a, b, out: peer.api.add(a, b, out=out)


def take(peer, n):
    values, out = peer.random(n), peer.random(n)
    if peer.module == "torch":
        indices = peer.api.randint(n, (n,), device=peer.device)
        return partial(peer.api.index_select, values, 0, indices, out=out)
    return partial(values.take, peer.api.random.randint(0, n, n, dtype="int64"), out=out)


def maths(torch, cupy, sizes):
    matrix, factor = (sizes.side, sizes.side), (sizes.matmul, sizes.matmul)
    for peer in torch, cupy:
        compare, add, api = peer.compare_on_random, adder(peer), peer.api
        compare("sum to a number, small", lambda a: a.sum().item(), sizes.small)
        compare("sum to a number, large", lambda a: a.sum().item(), sizes.large)
        compare("matrix + row", add, matrix, sizes.side, matrix)
        compare("matrix + transposed matrix", lambda a, b, out: add(a, b.T, out), *[matrix] * 3)
        compare("sum over axis 1", lambda a: a.sum(0), matrix)
        compare("sum over axis 2", lambda a: a.sum(1), matrix)
        compare("cumsum, medium", lambda a: a.cumsum(0), sizes.medium)
        compare("sort, medium", lambda a: api.sort(a), sizes.medium)
        compare("matmul", lambda a, b, out: api.matmul(a, b, out=out), *[factor] * 3)
        peer.compare("take, medium", partial(take, peer, sizes.medium))
        peer.compare("random, large", lambda: partial(peer.random, sizes.large))
