"""The peers' side of the benchmark: `python3 bench/peers DEVICE "NAME=SIZE ..." GROUP ...`.

A group is a function named as in bench/cases, and gives its work the names used there.
"""

import os
import sys
import types
import warnings

import algebra
import cpu
import dense
import distributed
import events
import files
import forms
import gradients
import jagged
import launches
import library
import llama
import networks
import programs
import transfer
from adapters import CuPy, Torch

GROUPS = {
    "arrays": dense.arrays,
    "transfer": transfer.run,
    "files": files.run,
    "maths": dense.maths,
    "library": library.run,
    "algebra": algebra.run,
    "llama": llama.run,
    "jagged": jagged.run,
    "events": events.run,
    "kernels": launches.run,
    "distributed": distributed.run,
}


def main(device, sizes, *groups):
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"
    # Starting a pool of compilers takes longer than compiling two kernels.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    sizes = types.SimpleNamespace(**{name: int(size) for name, size in (word.split("=") for word in sizes.split())})
    torch, cupy = Torch(device), CuPy(device)
    lists = {"programs": programs.LARGE, "small": programs.SMALL}
    names = [name for group in lists if group in groups for name in lists[group]]
    if names:
        forms.run(device, sizes, names)
    if "gradients" in groups:
        forms.run(device, sizes, gradients.NAMES, gradients.prepare)
    if "networks" in groups:
        forms.run(device, sizes, list(networks.CASES), networks.prepare)
    for group in groups:
        if group == "cpu":
            cpu.run()
        elif group in GROUPS:
            GROUPS[group](torch, cupy, sizes)


if __name__ == "__main__":
    main(*sys.argv[1:])
