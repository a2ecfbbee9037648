"""Queuing a collective call, as in bench/workloads/rank.lua. Run as a program, this is one rank."""

import os
import subprocess
import sys
import time
from functools import cache

import measure

BATCHES, CALLS = 5, 40


def be_a_rank():
    import torch
    import torch.distributed as group

    group.init_process_group("nccl")
    values, times = torch.zeros(1024, device="cuda"), []
    for _ in range(BATCHES):
        start = time.perf_counter()
        for _ in range(CALLS):
            group.all_reduce(values)
        times.append((time.perf_counter() - start) / CALLS)
        torch.cuda.synchronize()
    print(min(times))
    group.destroy_process_group()


def start_rank(rank):
    settings = dict(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1",
                    NCCL_DEBUG="", RANK=str(rank), WORLD_SIZE="2", MASTER_ADDR="127.0.0.1",
                    MASTER_PORT="29520")
    return subprocess.Popen([sys.executable, "-B", __file__], env=os.environ | settings,
                            stdout=subprocess.PIPE)


@cache  # Starting the ranks takes too long to do in every round.
def seconds_to_queue():
    outputs = [rank.communicate()[0] for rank in [start_rank(0), start_rank(1)]]
    return float(outputs[0].split()[-1])


def run(torch, cupy, sizes):
    work, form = "queuing an all-reduce", "torch.distributed"
    with torch.trying(work, form) as present:
        if present and torch.on_gpu:
            measure.record(work, form, seconds_to_queue())


if __name__ == "__main__":
    be_a_rank()
