"""The work of bench/cases/llama.lua, written as ours is, since transformers' own model is slower."""

import functools
import statistics
import time

import measure

PROMPT, TOKENS = 32, 64
WORDS, WIDTH, HIDDEN, HEADS, GROUPS, HEAD = 49152, 576, 1536, 9, 3, 64


def model(api, device, layers):
    """Gives `read(token, position)`, with random weights and a static cache."""
    functional, room = api.nn.functional, PROMPT + TOKENS

    def random(*shape):
        return (api.randn(shape, device=device) * 0.02).to(api.bfloat16)

    words, last_gain, places = random(WORDS, WIDTH), random(WIDTH), api.arange(room, device=device)
    angles = places[:, None] * 1e5 ** (api.arange(HEAD // 2, device=device) * (-2 / HEAD))
    cosines = api.cat([angles.cos(), angles.cos()], 1).to(api.bfloat16)
    sines = api.cat([-angles.sin(), angles.sin()], 1).to(api.bfloat16)
    blocks = [(random(WIDTH), random(WIDTH, WIDTH), random(GROUPS * HEAD, WIDTH),
               random(GROUPS * HEAD, WIDTH), random(WIDTH, WIDTH), random(WIDTH),
               random(HIDDEN, WIDTH), random(HIDDEN, WIDTH), random(WIDTH, HIDDEN),
               random(GROUPS, room, HEAD), random(GROUPS, room, HEAD)) for _ in range(layers)]

    def read(token, position):
        x, hidden, cos, sin = words[token], places > position, cosines[position], sines[position]

        def heads(x, weight):
            return functional.linear(x, weight).view(GROUPS, -1, HEAD)

        def rotate(v):
            return v * cos + v.roll(HEAD // 2, -1) * sin

        for gain, q, k, v, o, second_gain, gate, up, down, keys, values in blocks:
            h = functional.rms_norm(x, (WIDTH,), gain, 1e-5)
            keys.index_copy_(1, position, rotate(heads(h, k)))
            values.index_copy_(1, position, heads(h, v))
            scores = rotate(heads(h, q)) @ keys.mT / HEAD**0.5
            mixed = scores.masked_fill(hidden, -api.inf).softmax(-1) @ values
            x = x + functional.linear(mixed.view(1, HEADS * HEAD), o)
            h = functional.rms_norm(x, (WIDTH,), second_gain, 1e-5)
            h = functional.silu(functional.linear(h, gate)) * functional.linear(h, up)
            x = x + functional.linear(h, down)
        return functional.linear(functional.rms_norm(x, (WIDTH,), last_gain, 1e-5), words).argmax()

    return read


@functools.cache
def forms(torch):
    """The inputs, and the compiled step on them, alone and as a graph. Later rounds reuse these."""
    api = torch.api
    inputs = [api.zeros(1, dtype=api.int64, device=torch.device) for _ in range(2)]
    read = api.compile(model(api, torch.device, 30 if torch.on_gpu else 2), dynamic=False)
    step = functools.partial(read, *inputs)
    step()
    if not torch.on_gpu:
        return inputs, step, None
    graph = api.cuda.CUDAGraph()
    with api.cuda.graph(graph):
        token = step()
    return inputs, step, lambda: graph.replay() or token


def seconds_a_token(inputs, step):
    """Each token's id goes to the host and back."""
    token, start = 0, time.perf_counter()
    for position in range(PROMPT, PROMPT + TOKENS):
        inputs[0].fill_(token)
        inputs[1].fill_(position)
        token = step().item()
    return (time.perf_counter() - start) / TOKENS


def run(torch, cupy, sizes):
    with torch.trying("Llama token", "torch.compile") as present:
        if not present:
            return
        inputs, alone, graph = forms(torch)
        for work, form, step in (("Llama token, peer without a graph", "torch.compile", alone),
                                 ("Llama token", "torch.compile, graph", graph)):
            if step:
                times = [seconds_a_token(inputs, step) for _ in range(4)]
                measure.record(work, form, statistics.median(times[1:]))
