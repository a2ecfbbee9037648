"""Prints PyTorch's gradients for spec/autograd/pytorch_spec.lua.

    python3 spec/oracle/gradients.py > spec/oracle/gradients.txt

Each line has a Lua expression of `x`, then `x`, and then the gradient of the sum of the real part of
each result times 1, 2, 3 and so on, less half that for its imaginary part. Values are Lua tables.
"""

import math

import torch
from torch import fft, linalg

INF = math.inf
KINKS = [-1.0, 0.0, 0.0, 2.0]
TIES = [[1.0, 3.0, 3.0], [3.0, 1.0, 1.0]]
COMPLEX = [0.5 + 0.25j, -0.75 + 0.5j, -0.25 - 1.5j, 0.5 + 0j]
SQUARE = [[2.0, -1.0, 0.5], [0.25, 3.0, 1.0], [-1.5, 0.5, 1.0]]
TALL = [[1 + 1j, 2.0], [-0.5j, 1 - 2j], [3.0, 0.5 + 0.5j]]
GRAM = "x:conj():transpose():matmul(x)"


def gram(x):
    return x.mH @ x


CASES = [
    ("x:abs()", KINKS, torch.abs),
    ("x:maximum(0)", KINKS, lambda x: x.maximum(torch.tensor(0.0))),
    ("x:minimum(x:flip())", KINKS, lambda x: x.minimum(x.flip(0))),
    ("x:sigmoid()", KINKS, torch.sigmoid),
    ("x:logaddexp(x:flip())", KINKS, lambda x: x.logaddexp(x.flip(0))),
    ("x:copysign(-1)", KINKS, lambda x: x.copysign(torch.tensor(-1.0))),
    ("x:sign() + x:floor() + x % 1.5", KINKS, lambda x: x.sign() + x.floor() + x % 1.5),
    ("x ^ 0 + x ^ 1 + x ^ 2 + x ^ 3", KINKS, lambda x: x**0 + x**1 + x**2 + x**3),
    ("cuda.zeros(2) ^ x", [1.0, 2.5], lambda x: torch.zeros(2) ** x),
    ("x:lgamma()", [0.01, 1.0, -2.5, 100.0], torch.lgamma),
    ("x:prod()", [2.0, 0.0, 3.0], torch.prod),
    ("x:prod()", KINKS, torch.prod),
    ("x:cumprod()", [2.0, 0.0, 3.0, 0.0, 5.0], lambda x: x.cumprod(0)),
    ("x:logsumexp()", [1.0, -INF, 0.5], lambda x: x.logsumexp(0)),
    ("x:softmax()", [1.0, -INF, 0.5], lambda x: x.softmax(0)),
    ("x:max()", TIES, torch.amax),
    ("x:max(2)", TIES, lambda x: x.amax(1)),
    ("x:min(2)", TIES, lambda x: x.amin(1)),
    ("x:sort()", TIES, lambda x: x.sort(stable=True).values),
    ("x:sort { descending = true }", TIES, lambda x: x.sort(stable=True, descending=True).values),
    ("x[1]:copy():put({ 2, 2, 1 }, x[2] + 2, 'max')", [[1.0, 3.0, 3.0], [1.0, 1.0, 0.0]],
     lambda x: x[0].scatter_reduce(0, torch.tensor([1, 1, 0]), x[1] + 2, "amax")),
    ("x:std(2)", [[2.0, 2.0], [1.0, 4.0]], lambda x: x.std(1, correction=0)),
    *((f"linalg.vector_norm(x, {{ axis = 2, ord = {text} }})", [[0.0, 0.0], [3.0, 0.0], [2.0, -2.0]],
       lambda x, order=order: linalg.vector_norm(x, order, dim=1))
      for text, order in (("2", 2), ("1", 1), ("3", 3), ("0.5", 0.5), ("math.huge", INF))),
    *((f"x:{name}()", COMPLEX, getattr(torch, name)) for name in
      "abs sqrt exp log sin tanh asin acos atan asinh acosh atanh conj prod".split()),
    ("x:abs()", [0j, 3 - 4j], torch.abs),
    ("x:sign()", COMPLEX, torch.sgn),
    ("x * x:flip() / (x + 2)", COMPLEX, lambda x: x * x.flip(0) / (x + 2)),
    ("x ^ x:flip()", COMPLEX, lambda x: x ** x.flip(0)),
    ("x:var()", COMPLEX, lambda x: x.var(correction=0)),
    (GRAM, TALL, gram),
    ("linalg.inv(x)", SQUARE, linalg.inv),
    ("linalg.det(x)", SQUARE, linalg.det),
    ("linalg.det(x)", [[1.0, 2.0], [2.0, 4.0]], lambda x: x[0, 0] * x[1, 1] - x[0, 1] * x[1, 0]),
    ("linalg.solve(x, x[1])", SQUARE, lambda x: linalg.solve(x, x[0])),
    ("linalg.slogdet(x:slice(2))", TALL, lambda x: tuple(linalg.slogdet(x[1:]))),
    (f"linalg.cholesky({GRAM})", TALL, lambda x: linalg.cholesky(gram(x))),
    (f"linalg.eigvalsh({GRAM})", TALL, lambda x: linalg.eigvalsh(gram(x))),
    (f"select(2, linalg.eigh({GRAM})):abs()", TALL, lambda x: linalg.eigh(gram(x))[1].abs()),
    ("linalg.eigvalsh(x + x:transpose()):sum()", [[1.0, 0.0], [0.0, 1.0]], lambda x: linalg.eigvalsh(x + x.T).sum()),
    ("select(2, linalg.qr(x)):abs()", TALL, lambda x: linalg.qr(x)[1].abs()),
    ("linalg.svdvals(x)", TALL, linalg.svdvals),
    ("linalg.svd(x, { full_matrices = false }):abs()", TALL, lambda x: linalg.svd(x, False)[0].abs()),
    ("linalg.pinv(x)", TALL, linalg.pinv),
    ("linalg.matrix_norm(x, { ord = 'nuc' })", SQUARE, lambda x: linalg.matrix_norm(x, "nuc")),
    ("fft.fftn(x, { norm = 'ortho' })", TALL, lambda x: fft.fftn(x, norm="ortho")),
    ("fft.ifft(x, { n = 6 })", COMPLEX, lambda x: fft.ifft(x, 6)),
    ("fft.rfft(x)", KINKS, fft.rfft),
    ("fft.rfftn(x)", SQUARE, fft.rfftn),
    ("fft.irfft(x)", COMPLEX, fft.irfft),
    ("fft.irfft(x, { n = 7 })", COMPLEX, lambda x: fft.irfft(x, 7)),
    ("fft.hfft(x)", COMPLEX, fft.hfft),
]


def lua(value):
    if isinstance(value, list):
        return "{" + ",".join(map(lua, value)) + "}"
    if isinstance(value, complex):
        return f"{{re={value.real!r},im={value.imag!r}}}"
    return "-1/0" if value == -INF else repr(value)


def total(results):
    results = results if isinstance(results, tuple) else (results,)
    parts = (y.flatten().real - y.flatten().imag / 2 if y.is_complex() else y.flatten() for y in results)
    return sum((part * torch.arange(1, len(part) + 1)).sum() for part in parts)


def main():
    torch.set_default_dtype(torch.float64)
    for source, values, function in CASES:
        x = torch.tensor(values, requires_grad=True)
        (gradient,) = torch.autograd.grad(total(function(x)), x)
        print(source, lua(x.tolist()), lua(gradient.tolist()), sep="\t")


if __name__ == "__main__":
    main()
