"""Prints PyTorch's results for spec/nn/pytorch_spec.lua.

    python3 spec/oracle/networks.py > spec/oracle/networks.txt

Each line has a Lua expression of the arrays a, b, c and so on; their shapes; the result's shape; and a
digest of the result and of each array's gradient. The spec makes the arrays and digests in the same way.
"""

import math

import torch
from torch.nn import functional as F


def numbers(shape, seed):
    """Multiples of 1/64 from -1 to 1, which halves hold exactly."""
    i = torch.arange(1, math.prod(shape) + 1)
    return (((i * i * 31 + i * (17 + 2 * seed) + seed * 59) % 509 % 129 - 64) / 64).reshape(shape)


def digest(x):
    return [(x * (numbers(x.shape, seed) + 1.5)).sum().item() for seed in (20, 21)]


def lua(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {lua(item)}" for key, item in value.items()) + " }"
    if isinstance(value, (list, tuple)):
        return "{" + ",".join(map(lua, value)) + "}"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.13g}" if isinstance(value, float) else repr(value)


def conv(name, x, w, channels, **options):
    function = getattr(F, f"{name}{len(x) - 2}d")
    return f"nn.{name}(a, b, c, {lua(options)})", [x, w, [channels]], lambda *a: function(*a, **options)


def pool(name, x, size, **options):
    function = getattr(F, f"{name}{len(x) - 2}d")
    # Rounding makes ties.
    return (f"nn.{name}(a - a:detach() % 0.5, {lua(size)}, {lua(options)})", [x],
            lambda a: function(a - a.detach() % 0.5, size, **options))


def attend(q, k, v, mask=None, causal=False, scale=None):
    if causal:
        seen = torch.ones(q.shape[2], k.shape[2], dtype=torch.bool).tril(k.shape[2] - q.shape[2])
        mask = seen if mask is None else mask & seen if mask.dtype == torch.bool else mask.where(seen, -math.inf)
    return F.scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=True)


def attention(heads, key_heads, queries, keys, width, value_width=None, **options):
    shapes = [[2, heads, queries, width], [2, key_heads, keys, width], [2, key_heads, keys, value_width or width]]
    return f"nn.attention(a, b, c, {lua(options)})", shapes, lambda *a: attend(*a, **options)


def masked(queries, keys, shape, text, make, causal=False):
    shapes = attention(4, 2, queries, keys, 16)[1] + [shape]
    return (f"nn.attention(a, b, c, {{ mask = {text}, causal = {lua(causal)} }})", shapes,
            lambda q, k, v, d: attend(q, k, v, make(d), causal))


def in_rows(query_lengths, key_lengths, key_heads, causal):
    def each(q, k, v):
        rows = zip(q.split(query_lengths), k.split(key_lengths), v.split(key_lengths))
        return torch.cat([attend(*(x.transpose(0, 1)[None] for x in row), causal=causal)[0].transpose(0, 1)
                          for row in rows])

    q, k = lua(query_lengths), lua(key_lengths)
    return (f"nn.attention(rows(a, {q}), rows(b, {k}), rows(c, {k}), {{ causal = {lua(causal)} }}).values",
            [[sum(query_lengths), 4, 16], *[[sum(key_lengths), key_heads, 16]] * 2], each)


def batch_norm(a, b, c, momentum):
    mean, var = b.detach().clone(), c.detach().abs() + 1
    y = F.batch_norm(a, mean, var, b, c, True, momentum)
    return torch.cat([y.flatten(), mean, var])


def descend(name, theirs, **options):
    """Four steps, in the second of which `b` is frozen. The gradients of this are not compared."""
    def steps(a, b):
        params = [a.detach().clone(), b.detach().clone()]
        optimizer = getattr(torch.optim, name)(params, **{"weight_decay": 0, **theirs})
        for step in range(1, 5):
            params[0].grad, params[1].grad = params[0] * step - 0.25, None if step == 2 else params[1].cos()
            optimizer.step()
        return torch.cat([p.flatten() for p in params])

    return f"descend(nn.{name.lower().rstrip('w')}, {lua(options)}, a, b)", [[3, 5], [7]], steps


LABELS = [[3, 1, 7], [7, 2, 5]]
CASES = [
    ("nn.linear(a, b, c)", [[2, 3, 7], [5, 7], [5]], F.linear),
    ("nn.linear(a, b)", [[7], [5, 7]], F.linear),
    ("nn.linear(a, b, c)", [[3, 87, 259], [261, 259], [261]], F.linear),
    ("nn.linear(a:transpose(), b:transpose(), c)", [[264, 272], [264, 256], [256]],
     lambda a, b, c: F.linear(a.T, b.T, c)),
    ("nn.relu(a)", [[3, 101]], F.relu),
    ("nn.silu(a * 8)", [[3, 101]], lambda a: F.silu(a * 8)),
    ("nn.gelu(a * 4)", [[3, 101]], lambda a: F.gelu(a * 4)),
    ("nn.gelu(a * 4, { approximate = 'tanh' })", [[3, 101]], lambda a: F.gelu(a * 4, approximate="tanh")),
    ("nn.log_softmax(a * 4)", [[3, 5, 7]], lambda a: F.log_softmax(a * 4, -1)),
    ("nn.log_softmax(a, 2)", [[3, 5, 7]], lambda a: F.log_softmax(a, 1)),
    ("nn.layer_norm(a, b, c)", [[2, 3, 37], [37], [37]], lambda a, b, c: F.layer_norm(a, [37], b, c)),
    ("nn.layer_norm(a, nil, b, { eps = 0.5 })", [[3, 9], [9]], lambda a, b: F.layer_norm(a, [9], None, b, 0.5)),
    ("nn.layer_norm(a)", [[9]], lambda a: F.layer_norm(a, [9])),
    ("nn.rms_norm(a, b)", [[2, 3, 37], [37]], lambda a, b: F.rms_norm(a, [37], b)),
    ("nn.rms_norm(a, { eps = 0.5 })", [[3, 9]], lambda a: F.rms_norm(a, [9], None, 0.5)),
    ("nn.batch_norm(a, b:detach(), c:detach() + 2, b, c, { eps = 0.5 })", [[2, 3, 5, 7], [3], [3]],
     lambda a, b, c: F.batch_norm(a, b.detach(), c.detach() + 2, b, c, eps=0.5)),
    ("nn.batch_norm(a, nil, nil, { training = true })", [[9, 3]],
     lambda a: F.batch_norm(a, None, None, training=True)),
    ("train_batch_norm(a, b, c)", [[2, 3, 5, 7], [3], [3]], lambda *a: batch_norm(*a, 0.1)),
    ("train_batch_norm(a, b, c, 0.75)", [[5, 3, 3], [3], [3]], lambda *a: batch_norm(*a, 0.75)),
    conv("conv", [2, 3, 11], [5, 3, 3], 5, stride=2, padding=1),
    conv("conv", [1, 4, 13], [4, 1, 4], 4, padding="same", dilation=3, groups=4),
    conv("conv", [3, 3, 9, 11], [8, 3, 3, 3], 8, padding=1),
    conv("conv", [2, 8, 12, 7], [16, 8, 1, 1], 16, stride=2),
    conv("conv", [2, 6, 12, 11], [4, 3, 3, 2], 4, stride=[3, 2], padding=[4, 0], dilation=[2, 3], groups=2),
    conv("conv", [1, 2, 5, 6], [3, 2, 2, 5], 3, padding="valid"),
    conv("conv", [2, 4, 5, 6, 7], [6, 2, 2, 3, 2], 6, stride=[1, 2, 3], padding=1, groups=2),
    conv("conv_transpose", [2, 3, 7], [3, 5, 4], 5, stride=3, padding=1, output_padding=2),
    conv("conv_transpose", [2, 4, 5, 3], [4, 3, 3, 2], 6, stride=2, padding=[2, 0], dilation=[2, 1], groups=2),
    conv("conv_transpose", [1, 2, 4, 5], [2, 2, 3, 3], 2, dilation=3, output_padding=[2, 1]),
    conv("conv_transpose", [2, 8, 3, 2, 3], [8, 8, 2, 2, 3], 8, stride=2),
    *(case for name in ("max_pool", "avg_pool") for case in (
        pool(name, [2, 3, 11], 2, stride=2),
        pool(name, [2, 3, 9, 12], 3, stride=2, padding=1),
        pool(name, [1, 2, 13, 15], [5, 7], stride=[2, 3], padding=[2, 1]),
        pool(name, [2, 1, 5, 6, 7], [1, 2, 3], padding=[0, 1, 1]))),
    attention(3, 3, 5, 7, 3, 2, scale=-0.5),
    attention(4, 2, 1, 9, 8, causal=True),
    attention(2, 1, 7, 4, 8, causal=True),
    attention(2, 2, 64, 64, 32, causal=True),
    attention(4, 2, 37, 37, 16, causal=True, scale=0.125),
    attention(4, 1, 19, 150, 24, 8),
    attention(2, 2, 32, 128, 16, causal=True),
    attention(2, 2, 21, 45, 16, causal=True),
    masked(20, 33, [2, 1, 1, 33], "d:gt(-0.5)", lambda d: d > -0.5),
    masked(32, 32, [2, 1, 1, 32], "d:gt(0.25)", lambda d: d > 0.25, causal=True),
    masked(19, 23, [19, 1], "d:gt(-0.5)", lambda d: d > -0.5),
    masked(17, 40, [4, 17, 40], "d:detach()", lambda d: d.detach()),
    masked(6, 9, [4, 1, 9], "d", lambda d: d, causal=True),
    in_rows([3, 0, 70, 1, 17, 4], [3, 0, 70, 1, 17, 4], 4, False),
    in_rows([33, 2, 0, 9, 130], [33, 2, 0, 9, 130], 2, True),
    in_rows([3, 20, 1], [40, 21, 7], 1, True),
    in_rows([3, 0, 5, 18], [2, 4, 0, 9], 2, True),
    (f"nn.cross_entropy(a * 4, {lua(LABELS)})", [[2, 3, 7]],
     lambda a: F.cross_entropy(a.flatten(0, 1) * 4, torch.tensor(LABELS).flatten() - 1)),
    (f"nn.cross_entropy(a, {lua(LABELS)}, {{ ignore = 7 }})", [[2, 3, 5]],
     lambda a: F.cross_entropy(a.flatten(0, 1), torch.tensor(LABELS).flatten() - 1, ignore_index=6)),
    (f"nn.cross_entropy(a, {lua(LABELS)}, {{ ignore = 2, reduce = false }})", [[2, 3, 7]],
     lambda a: F.cross_entropy(a.transpose(1, 2), torch.tensor(LABELS) - 1, ignore_index=1, reduction="none")),
    descend("AdamW", {"eps": 1e-8}, eps=1e-8),
    descend("AdamW", {"lr": 0.1, "betas": (0.5, 0.75), "eps": 0.01, "weight_decay": 0.5},
            rate=0.1, betas=[0.5, 0.75], eps=0.01, decay=0.5),
    descend("SGD", {"lr": 0.1}, rate=0.1),
    descend("SGD", {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.5}, rate=0.1, momentum=0.9, decay=0.5),
]


def main():
    torch.set_default_dtype(torch.float64)
    for source, shapes, function in CASES:
        arrays = [numbers(shape, seed).requires_grad_() for seed, shape in enumerate(shapes, 1)]
        y = function(*arrays)
        gradients = y.requires_grad and torch.autograd.grad(y, arrays, numbers(y.shape, 9), materialize_grads=True)
        digests = [digest(x) for x in (y, *(gradients or ()))]
        print(source, lua(shapes), lua(list(y.shape)), lua(digests), sep="\t")


if __name__ == "__main__":
    main()
