"""Fused expressions, launches of CUDA C and graphs."""

import pathlib
import time
from functools import partial

import measure

ADDS_IN_GRAPH = 100
first_calls_seen = set()


def formula(a, b, c):
    return (a * b + c).tanh() * 0.5 + (a * a + b * b).sqrt()


def compiled(torch, n, first_call_as=None):
    call = partial(torch.api.compile(formula, dynamic=False), *map(torch.random, [n] * 3))
    start = time.perf_counter()
    call()
    torch.wait()
    if first_call_as and first_call_as not in first_calls_seen:
        first_calls_seen.add(first_call_as)
        measure.record(first_call_as, "torch.compile", time.perf_counter() - start)
    return call


def elementwise(cupy, n):
    inputs, body = "float32 a, float32 b, float32 c", "tanhf(a*b + c) * 0.5f + sqrtf(a*a + b*b)"
    kernel = cupy.api.ElementwiseKernel(inputs, "float32 z", "z = " + body, "formula")
    return partial(kernel, *map(cupy.random, [n] * 3))


def launch(cupy, n):
    source = (pathlib.Path(__file__).parent.parent / "increment.cu").read_text()
    kernel = cupy.api.RawKernel(source, "increment")
    return partial(kernel, (n // 256,), (256,), (cupy.random(n), cupy.api.int32(n)))


def graph_of_adds(torch, n):
    x, y = torch.random(n), torch.random(n)
    x.add_(y)
    graph = torch.api.cuda.CUDAGraph()
    with torch.api.cuda.graph(graph):
        for _ in range(ADDS_IN_GRAPH):
            x.add_(y)
    # The graph does not keep its tensors alive.
    return lambda tensors=(x, y): graph.replay()


def run(torch, cupy, sizes):
    small, large = "fused formula, small", "fused formula, large"
    if torch.on_gpu:
        graph = partial(graph_of_adds, torch, sizes.small)
        torch.compare("small add in a graph", graph, per_call=ADDS_IN_GRAPH)
        cupy.compare("kernel launch", partial(launch, cupy, sizes.small), "CuPy RawKernel")
        cupy.compare(small, partial(elementwise, cupy, sizes.small))
        cupy.compare(large, partial(elementwise, cupy, sizes.large))

    first = "fused formula, first call"
    torch.compare(large, partial(compiled, torch, sizes.large, first), "torch.compile")
    if torch.on_gpu and cupy.api:
        measure.note("torch.compile is left out of the small formula: CuPy's call is far cheaper.")
    else:
        torch.compare(small, partial(compiled, torch, sizes.small), "torch.compile")
