"""Fused expressions, launches of CUDA C and graphs."""

import inspect
import pathlib
import subprocess
import sys
import time
from functools import cache, partial

import measure

ADDS_IN_GRAPH = 100


def formula(a, b, c):
    return (a * b + c).tanh() * 0.5 + (a * a + b * b).sqrt()


def compiled(torch, n):
    return partial(torch.api.compile(formula, dynamic=False), *map(torch.random, [n] * 3))


@cache  # It takes too long to do in every round.
def start_to_result(torch, n):
    """A new process, which finds the kernel in the cache that an earlier one left on disk."""
    source = inspect.getsource(formula) + (
        f"import torch; inputs = [torch.rand({n}, device='{torch.device}') for _ in 'abc']\n"
        "torch.compile(formula, dynamic=False)(*inputs).cpu()")
    work, form = "start to a formula's result", "torch.compile"
    with torch.trying(work, form) as present:
        for _ in range(2 if present else 0):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", source], check=True, capture_output=True)
            measure.record(work, form, time.perf_counter() - start)


def elementwise(cupy, n):
    inputs, body = "float32 a, float32 b, float32 c", "tanhf(a*b + c) * 0.5f + sqrtf(a*a + b*b)"
    kernel = cupy.api.ElementwiseKernel(inputs, "float32 z", "z = " + body, "formula")
    return partial(kernel, *map(cupy.random, [n] * 3))


def launch(cupy, n):
    source = (pathlib.Path(__file__).parent.parent / "workloads" / "increment.cu").read_text()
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

    start_to_result(torch, sizes.small)
    torch.compare(large, partial(compiled, torch, sizes.large), "torch.compile")
    if torch.on_gpu and cupy.api:
        measure.note("torch.compile is left out of the small formula: CuPy's call is far cheaper.")
    else:
        torch.compare(small, partial(compiled, torch, sizes.small), "torch.compile")
