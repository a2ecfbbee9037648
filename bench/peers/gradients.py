"""The work of bench/cases/gradients.lua, in each form that PyTorch and JAX can give it.

An objective is a Program, and the places among its inputs and its start that get a gradient.
"""

import functools

import jagged
import measure
import programs
from adapters import Torch

WIDTH = 64
TRAINING, TRAINING_STEPS = "training a small network", 100


def of_program(name, steps, *places):
    def variants(xp, numbers, sizes, _):
        yield "", programs.PROGRAMS[name](xp, numbers, sizes)._replace(steps=steps), places

    return variants


def skewed_rows(count):
    """The offsets of the rows, and each item's row."""
    import numpy

    ends = jagged.SHAPES["skewed"](numpy.arange(1, count // 4 + 1), count).cumsum()
    offsets = numpy.concatenate([[0], ends[ends < count], [count]]).astype("int32")
    return offsets, numpy.repeat(numpy.arange(len(offsets) - 1, dtype="int32"), numpy.diff(offsets))


def scattered(count, limit):
    import numpy

    return (numpy.arange(1, count + 1) ** 2 // 7 % limit).astype("int32")


def sum_rows(xp, items, rows, count):
    if programs.is_torch(xp):
        return items.new_zeros(count, WIDTH).index_add(0, rows, items)
    return xp.zeros((count, WIDTH), items.dtype).at[rows].add(items, indices_are_sorted=True)


def embedding_bags(xp, numbers, sizes, upload):
    count, entries = sizes.medium // 16, sizes.medium // 64
    offsets, rows = map(upload, skewed_rows(count))
    words, start = upload(scattered(count, entries)), (numbers(1, -1, 1, entries, WIDTH),)

    def by_scatter(words, rows, table):
        return (xp.tanh(sum_rows(xp, table[words], rows, len(offsets) - 1) * 0.01).sum(),)

    def by_bags(words, starts, table):
        return (xp.tanh(xp.nn.functional.embedding_bag(words, table, starts, mode="sum") * 0.01).sum(),)

    yield "", programs.Program(1, (words, rows), start, by_scatter, programs.total), (2,)
    if programs.is_torch(xp):
        yield ", embedding_bag", programs.Program(1, (words, offsets[:-1]), start, by_bags, programs.total), (2,)


def graph_network(xp, numbers, sizes, upload):
    count = sizes.medium // 16
    offsets, rows = skewed_rows(count)
    nodes = len(offsets) - 1

    def step(neighbours, rows, weights, x):
        return (xp.tanh(sum_rows(xp, x[neighbours] * weights[:, None], rows, nodes)).sum(),)

    inputs = upload(scattered(count, nodes)), upload(rows), numbers(2, 0, 0.1, count)
    yield "", programs.Program(1, inputs, (numbers(1, -1, 1, nodes, WIDTH),), step, programs.total), (2, 3)


OBJECTIVES = {
    "option prices": of_program("option prices", 4, 2),
    "stencil": of_program("stencil", 20, 0),
    "n bodies": of_program("n bodies", 4, 1, 2, 3),
    "norm and softmax": of_program("norm and softmax", 8, 0, 1, 2),
    "periodic heat": of_program("periodic heat", 100, 0),
    "reaction and diffusion": of_program("reaction and diffusion", 10, 0, 1),
    "perceptron": of_program("perceptron", 10, 0, 1, 2),
    "embedding bags": embedding_bags,
    "graph network": graph_network,
}
NAMES = [*OBJECTIVES, TRAINING]


def in_torch(torch, program, places):
    """Yields each form's name, its call, which gives the value and the gradients, and its bytes."""
    api, count = torch.api, len(program.inputs)
    arrays = [a.detach().requires_grad_(i in places) for i, a in enumerate(program.inputs + program.start)]
    program = program._replace(inputs=arrays[:count], start=arrays[count:])

    def step_on_copy(*arguments):
        return program.step(*arguments[:count], *(a.clone() for a in arguments[count:]))

    compiled = api.compile(step_on_copy if program.overwrites else program.step, dynamic=False)

    @api.enable_grad()
    def call():
        value = programs.loop(program._replace(overwrites=False), compiled)
        return value.detach(), api.autograd.grad(value, [arrays[i] for i in places])

    if not torch.on_gpu:
        yield "torch.compile", call, None
        return
    stream = api.cuda.Stream()
    with api.cuda.stream(stream):
        call()
        api.cuda.reset_peak_memory_stats()
        before = api.cuda.memory_allocated()
        call()
    peak = api.cuda.max_memory_allocated() - before
    api.cuda.empty_cache()
    graph = api.cuda.CUDAGraph()
    with api.cuda.graph(graph, stream=stream):
        results = call()
    # A graph does not keep its inputs alive, but the call does.
    yield "torch.compile, graph", lambda _=call: graph.replay() or results, peak


def in_jax(peer, program, places):
    jax, count = peer.jax, len(program.inputs)
    arrays = program.inputs + program.start

    def value(wrap, unroll, *arrays):
        step = wrap(program.step)
        if program.steps == 1:
            return program.answer(*step(*arrays))
        state, _ = jax.lax.scan(lambda state, _: (step(*arrays[:count], *state), None), arrays[count:],
                                length=program.steps, unroll=unroll)
        return program.answer(*state)

    forms = (("jax.jit", lambda step: step, 1), ("jax.jit, unrolled", lambda step: step, 10),
             ("jax.checkpoint", jax.checkpoint, 1))
    for form, wrap, unroll in forms[:1 if program.steps == 1 else None]:
        both = jax.value_and_grad(functools.partial(value, wrap, unroll), places)
        compiled = jax.jit(both).lower(*arrays).compile()
        memory = compiled.memory_analysis()
        yield form, functools.partial(compiled, *arrays), memory.temp_size_in_bytes + memory.output_size_in_bytes


def training(torch, sizes):
    api = torch.api
    program = programs.small_network(api, lambda *how: torch.upload(programs.host_numbers(*how)), sizes)
    x, wanted = program.inputs

    def train():
        p = [a.clone().requires_grad_() for a in program.start]
        for _ in range(TRAINING_STEPS):
            with api.enable_grad():
                wrong = (x @ p[0] + p[1]).relu() @ p[2] + p[3] - wanted
                gradients = api.autograd.grad((wrong * wrong).sum() / 128, p)
            api._foreach_add_(p, gradients, alpha=-0.01)
        return p[3].sum()

    measure.answer(TRAINING, "PyTorch", float(train()))
    yield torch, TRAINING, "PyTorch", False, TRAINING_STEPS, train


def prepare(peer, name, sizes):
    """As forms.prepare_program."""
    work, forms = "gradient of " + name, in_torch if isinstance(peer, Torch) else in_jax
    with peer.trying(name, peer.name) as present:
        if present and name == TRAINING and forms is in_torch:
            yield from training(peer, sizes)
        if not present or name == TRAINING:
            return
        variants = OBJECTIVES[name](peer.api, lambda *how: peer.upload(programs.host_numbers(*how)), sizes, peer.upload)
        for variant, program, places in variants:
            for form, call, peak in forms(peer, program, places):
                measure.answer(work, form + variant, sum(float(abs(g).sum()) for g in call()[1]))
                if peak:
                    measure.record(f"{work}, memory as {form}{variant}", form + variant, peak)
                yield peer, work, form + variant, False, 1, lambda call=call: finished(*call())


def finished(value, gradients):
    for g in gradients:
        getattr(g, "block_until_ready", bool)()
    return value
