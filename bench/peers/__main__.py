"""The peers' side of the benchmark: `python3 bench/peers DEVICE "NAME=SIZE ..." GROUP ...`.

A group is a function named as in bench/groups, and gives its work the names used there.
"""

import collections
import os
import sys
import warnings

import algebra
import cpu
import dense
import events
import gpt2
import groups as ranks
import jagged
import launches
import library
import programs
import transfer
from adapters import CuPy, Jax, Torch

GROUPS = {
    "arrays": dense.arrays,
    "transfer": transfer.run,
    "maths": dense.maths,
    "library": library.run,
    "algebra": algebra.run,
    "gpt2": gpt2.run,
    "jagged": jagged.run,
    "events": events.run,
    "kernels": launches.run,
    "groups": ranks.run,
}


def main(device, sizes, *groups):
    warnings.simplefilter("ignore")
    # Starting a pool of compilers takes longer than compiling two kernels.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    sizes = dict(word.split("=") for word in sizes.split())
    sizes = collections.namedtuple("Sizes", sizes)(*map(int, sizes.values()))
    torch, cupy, jax = Torch(device), CuPy(device), Jax(device)
    for group in groups:
        if group == "programs":
            programs.run(torch, jax, sizes)
        elif group == "cpu":
            cpu.run()
        elif group in GROUPS:
            GROUPS[group](torch, cupy, sizes)


main(*sys.argv[1:])
