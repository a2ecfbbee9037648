"""The peers' side of the benchmark: `python3 bench/peers DEVICE "NAME=SIZE ..." GROUP ...`.

A group is a function named as in bench/groups, and gives its work the names used there.
"""

import os
import sys
import types
import warnings

import dense
import jagged
import kernels
import transfer
from libraries import CuPy, Torch

GROUPS = {
    "arrays": dense.arrays,
    "transfer": transfer.run,
    "maths": dense.maths,
    "jagged": jagged.run,
    "kernels": kernels.run,
}


def main(device, sizes, *groups):
    warnings.simplefilter("ignore")
    # Starting a pool of compilers takes longer than compiling two kernels.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    pairs = (word.split("=") for word in sizes.split())
    sizes = types.SimpleNamespace(**{name: int(size) for name, size in pairs})
    torch, cupy = Torch(device), CuPy(device)
    for group in groups:
        if group in GROUPS:
            GROUPS[group](torch, cupy, sizes)


main(*sys.argv[1:])
