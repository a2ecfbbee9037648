"""The work of bench/cases/networks.lua in PyTorch: eager, compiled, and each of those in a CUDA graph.

A workload yields the name of each variant, and its step. `make` compiles a function, or leaves it.
"""

import functools
import math

import measure
import programs
from adapters import Torch

WIDTH = 384


def weight_maker(torch, dtype):
    """Gives a weight by its name, which it makes at the first call."""

    def make(name, *shape):
        inputs = math.prod(shape[1:])
        reach, middle = (math.sqrt(3 / inputs), 0) if inputs > 1 else (0.1, 1)
        values = programs.host_numbers(len(name), middle - reach, middle + reach, *shape)
        return torch.upload(values).to(dtype, copy=True)

    weights = {}

    def get(name, *shape):
        if name not in weights:
            weights[name] = make(name, *shape)
        return weights[name]

    return get, weights


def attention(torch, dtype, make, length, has_gradient=False):
    api, kinds = torch.api, torch.api.nn.attention
    shape = (8192 // length, 16, length, 64) if torch.on_gpu else (1, 2, length // 16, 64)
    *arrays, g = (torch.upload(programs.host_numbers(seed, -2, 2, *shape)).to(dtype).requires_grad_()
                  for seed in (1, 2, 3, 4))

    def step(backend):
        with kinds.sdpa_kernel(backend), api.set_grad_enabled(has_gradient):
            y = api.nn.functional.scaled_dot_product_attention(*arrays, is_causal=True)
            return api.autograd.grad(y, arrays, g)[2] if has_gradient else y

    if make is not api.compile:
        yield ", flash", functools.partial(step, kinds.SDPBackend.FLASH_ATTENTION)
        if torch.on_gpu:
            yield ", cuDNN", functools.partial(step, kinds.SDPBackend.CUDNN_ATTENTION)


def encoder(torch, dtype, make):
    api, functional, (get, _) = torch.api, torch.api.nn.functional, weight_maker(torch, dtype)
    lengths = (api.arange(1, 513 if torch.on_gpu else 9, device=torch.device) * 37 % 101) ** 3 // 8064 + 4
    is_real = api.arange(int(lengths.max()), device=torch.device) < lengths[:, None]
    texts = is_real.flatten().cumsum(0).view(is_real.shape) * 7919 % 30522

    def linear(x, name, outputs=WIDTH):
        return functional.linear(x, get(name + ".weight", outputs, x.shape[-1]), get(name + ".bias", outputs))

    def normalise(x, name):
        return functional.layer_norm(x, (WIDTH,), get(name + ".weight", WIDTH), get(name + ".bias", WIDTH))

    def step():
        x = (get("embeddings.word_embeddings.weight", 30522, WIDTH)[texts]
             + get("embeddings.token_type_embeddings.weight", 2, WIDTH)[0]
             + get("embeddings.position_embeddings.weight", 512, WIDTH)[:texts.shape[1]])
        x = normalise(x, "embeddings.LayerNorm")
        for i in range(6 if torch.on_gpu else 1):
            at = f"encoder.layer.{i}."
            heads = [linear(x, at + "attention.self." + name).unflatten(2, (12, -1)).transpose(1, 2)
                     for name in ("query", "key", "value")]
            mixed = functional.scaled_dot_product_attention(*heads, is_real[:, None, None]).transpose(1, 2)
            x = x + linear(mixed.flatten(2), at + "attention.output.dense")
            x = normalise(x, at + "attention.output.LayerNorm")
            x = x + linear(functional.gelu(linear(x, at + "intermediate.dense", 4 * WIDTH)), at + "output.dense")
            x = normalise(x, at + "output.LayerNorm")
        return functional.normalize((x.float() * is_real[..., None]).sum(1))

    step()
    yield ", padded", make(step)


def resnet(torch, dtype, make):
    api, functional, (get, weights) = torch.api, torch.api.nn.functional, weight_maker(torch, dtype)

    def convolve(x, conv, norm, outputs, side, stride):
        x = functional.conv2d(x, get(conv + ".weight", outputs, x.shape[1], side, side), None, stride, side // 2)
        return functional.batch_norm(
            x, *(get(norm + name, outputs) for name in (".running_mean", ".running_var", ".weight", ".bias")))

    def step(pictures):
        x = functional.max_pool2d(convolve(pictures, "conv1", "bn1", 64, 7, 2).relu(), 3, 2, 1)
        for stage in (1, 2, 3, 4):
            for block in (0, 1):
                at, channels, stride = f"layer{stage}.{block}.", 32 << stage, 2 if stage > 1 and block == 0 else 1
                y = convolve(x, at + "conv1", at + "bn1", channels, 3, stride).relu()
                y = convolve(y, at + "conv2", at + "bn2", channels, 3, 1)
                if stride == 2:
                    x = convolve(x, at + "downsample.0", at + "downsample.1", channels, 1, 2)
                x = (x + y).relu()
        return functional.linear(x.mean((2, 3)), get("fc.weight", 1000, 512), get("fc.bias", 1000))

    pictures = torch.upload(programs.host_numbers(1, -2, 2, 32 if torch.on_gpu else 1, 3, 224, 224)).to(dtype)
    step(pictures)
    if dtype != api.float32:  # tensor cores want the channels last
        pictures = pictures.to(memory_format=api.channels_last)
        weights.update({name: w.to(memory_format=api.channels_last) for name, w in weights.items() if w.ndim == 4})
    yield "", functools.partial(make(step), pictures)


def gpt_parameters(torch):
    get, params = weight_maker(torch, torch.api.float32)
    shapes = dict(norm1=(WIDTH,), norm2=(WIDTH,), qkv=(3 * WIDTH, WIDTH), out=(WIDTH, WIDTH),
                  up=(4 * WIDTH, WIDTH), down=(WIDTH, 4 * WIDTH))
    get("bytes", 256, WIDTH), get("places", 256, WIDTH), get("norm", WIDTH)
    for i in range(1, 7 if torch.on_gpu else 2):
        for name, shape in shapes.items():
            get(f"{i}.{name}", *shape)
    return params


def optimizer(torch, params):
    return torch.api.optim.AdamW([p.requires_grad_() for p in params.values()], weight_decay=0, fused=True,
                                 capturable=torch.on_gpu)


def gpt(torch, dtype, make):
    api, functional, p = torch.api, torch.api.nn.functional, gpt_parameters(torch)
    adam, batch = optimizer(torch, p), 64 if torch.on_gpu else 1
    texts = (api.arange(1, batch * 257 + 1, device=torch.device) ** 2 // 7 % 256).view(batch, 257)

    def normalised(x, norm, weight):
        return functional.linear(functional.layer_norm(x, (WIDTH,), p[norm]), p[weight])

    @make
    def loss():
        x = functional.embedding(texts[:, :-1], p["bytes"]) + p["places"]
        for i in range(1, len(p) // 6 + 1):
            qkv = normalised(x, f"{i}.norm1", f"{i}.qkv").unflatten(2, (3, -1, 64)).permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(*qkv.unbind(), is_causal=True)
            x = x + functional.linear(mixed.transpose(1, 2).flatten(2), p[f"{i}.out"])
            x = x + functional.linear(functional.gelu(normalised(x, f"{i}.norm2", f"{i}.up")), p[f"{i}.down"])
        return functional.cross_entropy(normalised(x, "norm", "bytes").flatten(0, 1), texts[:, 1:].flatten())

    @api.enable_grad()
    def step():
        with api.autocast(texts.device.type, api.bfloat16, dtype == api.bfloat16, cache_enabled=False):
            value = loss()
        value.backward()
        adam.step()
        adam.zero_grad()
        return value.detach()

    yield "", step


def adam(torch, dtype, make):
    params = gpt_parameters(torch)
    for p in params.values():
        p.grad = p.clone()
    fused = optimizer(torch, params)
    if make is not torch.api.compile:
        yield ", fused", lambda: fused.step() or params["norm"]


CASES = {
    "attention over 1,024": (attention, "bfloat16", 1024),
    "attention over 1,024, with its gradient": (attention, "bfloat16", 1024, True),
    "attention over 8,192": (attention, "bfloat16", 8192),
    "attention over 8,192, with its gradient": (attention, "bfloat16", 8192, True),
    "sentence encoder, float32": (encoder, "float32"),
    "sentence encoder, bfloat16": (encoder, "bfloat16"),
    "ResNet-18, float32": (resnet, "float32"),
    "ResNet-18, bfloat16": (resnet, "bfloat16"),
    "GPT step, float32": (gpt, "float32"),
    "GPT step, bfloat16": (gpt, "bfloat16"),
    "Adam step": (adam, "float32"),
}


def repeated(step, steps):
    for _ in range(1, steps):
        step()
    return step().float().abs().sum()


def in_graph(api, step):
    """Gives the step's replay, and the most bytes that it needs."""
    stream, graph = api.cuda.Stream(), api.cuda.CUDAGraph()
    api.cuda.synchronize()
    with api.cuda.stream(stream):
        step()
        api.cuda.reset_peak_memory_stats()
        before = api.cuda.memory_allocated()
        step()
    peak = api.cuda.max_memory_allocated() - before
    with api.cuda.graph(graph, stream=stream):
        result = step()
    return lambda: graph.replay() or result, peak


def prepare(torch, name, sizes):
    """As forms.prepare_program."""
    if not isinstance(torch, Torch) or not torch.api:
        return
    api, (workload, dtype, *more), steps = torch.api, CASES[name], 10 if torch.on_gpu else 1
    api.backends.cudnn.allow_tf32, api.backends.cudnn.benchmark = False, True
    for way, make in ("PyTorch", lambda function: function), ("torch.compile", api.compile):
        with torch.trying(name, way):
            for variant, step in workload(torch, getattr(api, dtype), make, *more):
                measure.answer(name, way + variant, float(repeated(step, 1)))
                yield torch, name, way + variant, False, steps, functools.partial(repeated, step, steps)
                if torch.on_gpu:
                    (replay, peak), form = in_graph(api, step), way + variant + ", graph"
                    for each in way + variant, form:
                        measure.record(f"{name}, memory as {each}", each, peak)
                    yield torch, name, form, False, steps, functools.partial(repeated, replay, steps)
