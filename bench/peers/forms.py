"""Times the whole programs in each form that PyTorch and JAX can give them.

Compiling takes most of the time, so several processes share it. When all are ready, they take turns
to be timed.
"""

import multiprocessing
import os
import time

import measure
import programs
from adapters import Jax, Torch

ROUNDS = 3


def in_torch(torch, program):
    """Yields each form's name, whether it takes a step to a call, and what makes its call."""
    api = torch.api
    compiled = api.compile(program.step, dynamic=False)

    def graph():
        recorded = api.cuda.CUDAGraph()
        with api.cuda.graph(recorded):
            answer = programs.loop(program, compiled)
        return lambda: recorded.replay() or answer

    yield "PyTorch", True, lambda: lambda: programs.loop(program, program.step)
    yield "torch.compile", True, lambda: lambda: programs.loop(program, compiled)
    if torch.on_gpu:
        yield "torch.compile, graph", False, graph


def in_jax(jax, program):
    jit, lax = jax.jax.jit, jax.jax.lax
    compiled = jit(program.step, donate_argnums=(0,) if program.overwrites else ())

    def whole(unroll):
        @jit
        def run(inputs, start):
            def step(_, state):
                return program.step(*inputs, *state)

            return program.answer(*lax.fori_loop(0, program.steps, step, start, unroll=unroll))

        return lambda: run(program.inputs, program.start)

    yield "jax.jit", True, lambda: lambda: programs.loop(program, compiled)
    yield "jax.jit, loop", False, lambda: whole(1)
    yield "jax.jit, unrolled", False, lambda: whole(10)


def prepare_program(peer, name, sizes):
    """Yields each form that works, once it has run."""
    forms = in_torch if isinstance(peer, Torch) else in_jax
    with peer.trying(name, peer.name) as present:
        if not present:
            return
        program = programs.PROGRAMS[name](
            peer.api, lambda *how: peer.upload(programs.host_numbers(*how)), sizes)
        compiling = 0
        for form, by_steps, make in forms(peer, program):
            with peer.trying(name, form):
                start = time.perf_counter()
                call = make()
                measure.answer(name, form, float(call()))
                # A graph needs the step that was compiled before it.
                compiling = time.perf_counter() - start + (compiling if "graph" in form else 0)
                measure.record(f"{name}, ready as {form}", form, compiling)
                yield peer, name, form, by_steps, program.steps, call


def work(prepare, device, sizes, names, barrier, turn):
    try:
        peers = Torch(device), Jax(device)
        ready = [each for name in names for peer in peers for each in prepare(peer, name, sizes)]
        barrier.wait()
    except BaseException:
        barrier.abort()
        raise
    try:
        with turn:
            for peer, name, form, by_steps, steps, call in ready * ROUNDS:
                seconds = measure.seconds(lambda: float(call()), peer.wait) / steps
                measure.record(name, form, seconds)
                if by_steps:
                    measure.record(name + ", a step to a call", form, seconds)
    finally:
        barrier.wait()


def run(device, sizes, names, prepare=prepare_program):
    context = multiprocessing.get_context("spawn")
    count = max(1, min(len(os.sched_getaffinity(0)) * 2 // 3, len(names)))
    barrier, turn = context.Barrier(count), context.Lock()
    workers = [context.Process(target=work, args=(prepare, device, sizes, names[i::count], barrier, turn))
               for i in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        if worker.exitcode:
            measure.note(f"A process of the programs' peers ended with status {worker.exitcode}.")
