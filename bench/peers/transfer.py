"""Python lists to the device and back, and the start of a process."""

import itertools
import random
import subprocess
import sys
from functools import partial

import measure
from adapters import Library


def random_list(n):
    return [random.random() for _ in range(n)]


def upload_list(peer, values):
    import numpy

    return peer.upload(numpy.fromiter(values, numpy.float32, len(values)))


def upload_rows(peer, rows):
    import numpy

    lengths = itertools.chain([0], map(len, rows))
    offsets = numpy.fromiter(lengths, numpy.int64, len(rows) + 1).cumsum()
    values = numpy.fromiter(itertools.chain.from_iterable(rows), numpy.float32, offsets[-1])
    return peer.upload(values), peer.upload(offsets)


def upload_rows_by_arrow(peer, arrow, rows):
    packed = arrow.array(rows, arrow.large_list(arrow.float32()))
    return peer.upload(packed.values.to_numpy()), peer.upload(packed.offsets.to_numpy())


def first_result(peer, n):
    device = f", device='{peer.device}'" if peer.module == "torch" else ""
    ones = f"api.ones({n}, dtype=api.float32{device})"
    source = f"import {peer.module} as api; print(({ones} + 1).sum().item())"
    subprocess.run([sys.executable, "-c", source], check=True, capture_output=True)


def run(torch, cupy, sizes):
    # The time goes on Python objects, where CuPy is ahead, and PyTorch is 4 times slower to start.
    peer = cupy if cupy.api else torch
    measure.note(
        f"transfer: only {peer.name} is run. Left out as much slower: uploads that do not go "
        "through numpy.fromiter or pyarrow, and starting PyTorch where CuPy is installed."
    )

    def prepare_list():
        return partial(upload_list, peer, random_list(sizes.list))

    peer.compare("list to device", prepare_list, "numpy.fromiter")
    peer.compare_on_random("device to list", lambda a: a.tolist(), sizes.list)

    rows = [random_list(1 + i % 31) for i in range(1, sizes.rows + 1)]
    peer.compare("jagged upload", lambda: partial(upload_rows, peer, rows), "numpy.fromiter")
    if arrow := Library("pyarrow", "pyarrow", "cpu").api:
        by_arrow = partial(upload_rows_by_arrow, peer, arrow, rows)
        peer.compare("jagged upload", lambda: by_arrow, "pyarrow")

    peer.compare("start to first result", lambda: partial(first_result, peer, sizes.small))
