"""Prints the answers of NumPy 2, SciPy and ml_dtypes for spec/ops/array_api_spec.lua.

    python3 spec/oracle/arrays.py > spec/oracle/arrays.txt

Each line is a Lua expression, a tab, and its results, separated by semicolons. A result is
`dtype shape values...`, with a shape such as 2x3 or -, or `lua` in place of both for a Lua value.
A complex value is two numbers. A line that begins with `name =` defines an input. Indices count from 1.
"""

import ml_dtypes
import numpy as np
from scipy import special

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = ["float16", "bfloat16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]
KINDS = ["bool", "int8", "uint16", "int64", "float16", "float32", "float64", "complex64"]
ALL = ["bool", *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)), *FLOATS, *COMPLEX]
INF, NAN = np.inf, np.nan


def is_half(dtype):
    return np.dtype(dtype).name in FLOATS[:2]


def text_of(value, digits):
    if isinstance(value, complex):
        return f"{text_of(value.real, digits)} {text_of(value.imag, digits)}"
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value).lower()


def result_text(result):
    if not isinstance(result, np.ndarray):
        return "lua - " + text_of(np.asarray(result).item(), 17)
    values = result.astype("float32") if is_half(result.dtype) else result
    values = values.view("int64") if values.dtype == "uint64" else values
    digits = 17 if result.dtype in ("float64", "complex128") else 9
    shape = "x".join(map(str, result.shape)) or "-"
    return " ".join([result.dtype.name, shape, *(text_of(v, digits) for v in values.ravel().tolist())])


def show(expression, *results):
    print(expression, ";".join(map(result_text, results)), sep="\t")


def given(name, values, dtype):
    array = np.array(values).astype(dtype)
    show(f"{name} =", array)
    return array


def precisely(function, *arrays, dtype=None):
    """Computed in double precision, and rounded once to what the module gives."""
    first = arrays[0].dtype
    dtype = np.dtype(dtype or (first if first.name in FLOATS + COMPLEX else "float64"))
    wide = np.asarray(function(*(a.astype("complex128" if a.dtype.kind == "c" else "float64") for a in arrays)))
    if wide.dtype == bool:
        return wide
    return wide.astype(np.finfo(dtype).dtype if dtype.kind == "c" and wide.dtype.kind == "f" else dtype)


UNARY = {name: getattr(np, name) for name in
         "asin acos atan sinh cosh asinh acosh atanh expm1 log1p log2 log10 reciprocal".split()}
UNARY.update(erf=special.erf, erfc=special.erfc, sigmoid=special.expit, rsqrt=lambda x: 1 / np.sqrt(x),
             lgamma=lambda x: np.where(np.isinf(x), INF, special.gammaln(x)))
KEEPING = "trunc sign square positive signbit isinf isfinite logical_not conj real imag".split()


def real_elementwise():
    for dtype in [*FLOATS, "int16", "uint8"]:
        specials = [0.0, -0.0, 1, -1, 0.375, -2.5, 7.75, 1e-3, -90, INF, -INF, NAN]
        x = given("x", specials if dtype in FLOATS else [0, 1, -1, 2, 7, -90], dtype)
        y = given("y", x[[0, 2, 3, -1, -3]][:, None], dtype)
        for name, function in UNARY.items():
            show(f"x:{name}()", precisely(function, x))
        for name in KEEPING:
            function = getattr(np, name)
            show(f"x:{name}()", precisely(function, x) if dtype in FLOATS else function(x))
        for name in "hypot", "copysign", "logaddexp":
            show(f"x:{name}(y)", precisely(getattr(np, name), x, y))
        if dtype in ("float32", "float64", "bfloat16"):
            show("x:nextafter(y)", np.nextafter(x, y))
        for name in "and", "or", "xor":
            show(f"x:logical_{name}(y)", getattr(np, f"logical_{name}")(x != 0, y != 0))
        show("x:clamp(1), x:clamp(nil, 1)", *(np.clip(x, *b).astype(dtype) for b in ((1, None), (None, 1))))
        for name in ("add", "multiply", "divide", "less", "exp", "tanh") if is_half(dtype) else ():
            ours = {"multiply": "mul", "divide": "div", "less": "lt"}.get(name, name)
            operands = (x, y)[:getattr(np, name).nin]
            show(f"x:{ours}({'y' * (len(operands) - 1)})", precisely(getattr(np, name), *operands))


def complex_grid(name, parts, dtype):
    return given(name, [complex(re, im) for re in parts for im in parts], dtype)


def complex_elementwise():
    for dtype in COMPLEX:
        huge, tiny = float(np.finfo(dtype).max) * 0.9, float(np.finfo(dtype).smallest_normal) / 8
        z = complex_grid("z", [0.0, -0.0, 0.5, 1, -2, INF, -INF, NAN], dtype)
        for name in "sqrt exp log sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh".split():
            show(f"z:{name}()", precisely(getattr(np, name), z))
        show("z:abs(), z:isnan(), z:isinf(), z:isfinite()", abs(z), np.isnan(z), np.isinf(z), np.isfinite(z))
        z = complex_grid("z", [huge, -tiny, 1], dtype)
        for name in "sqrt log asin acosh atanh".split():
            show(f"z:{name}()", precisely(getattr(np, name), z))
        show("z / z, z:slice(1, 1) / (z:slice(1, 1) * 0.5)", np.ones_like(z), np.full(1, 2, dtype))
        z = given("z", [3 + 4j, -0.25 + 1.5j, -2 - 0.125j, 0.03 - 0.01j], dtype)
        w = given("w", [[1 - 2j], [0.25 + 0.5j], [-3]], dtype)
        for name in "expm1 log1p log2 log10 square reciprocal sign round conj real imag".split():
            show(f"z:{name}()", precisely(getattr(np, name), z))
        for name, function in {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}.items():
            show(f"z {name} w, z {name} 3, 2.5 {name} z, z {name} {{ re = 1, im = -2 }}, w:real() {name} z",
                 *(precisely(function, *pair, dtype=dtype) for pair in (
                     (z, w), (z, np.array(3)), (np.array(2.5), z), (z, np.array(1 - 2j)), (w.real, z))))
        show("z ^ -2, z ^ 0, -z, z:eq(z[2]), w:ne(-3)", z**-2, z**0, -z, z == z[1], w != -3)
        show("cuda.where(z:real():gt(0), z, w), cuda.complex(z:imag(), w:real())",
             np.where(z.real > 0, z, w), (z.imag + 1j * w.real).astype(dtype))
        show("(w * z):matmul(z), z:vecdot(z * w)", (w * z) @ z, np.vecdot(z, z * w))


def promotion():
    for a in FLOATS[:2] + COMPLEX:
        for b in ALL:
            pair = [np.dtype(a), np.dtype(b)]
            small = [d.itemsize == 1 or d == BFLOAT16 for d in pair]
            pair = pair if all(small) else [np.dtype("float32") if d == BFLOAT16 else d for d in pair]
            show(f'cuda.ones(1, "{a}") + cuda.ones(1, "{b}")', np.full(1, 2, np.result_type(*pair)))


def sample(dtype, shape):
    values = np.arange(np.prod(shape)).reshape(shape) * 5 % 7 - 2
    return values > 0 if dtype == "bool" else values + 1j * (values % 2) if dtype in COMPLEX else values


def shapes(dtype):
    a, v = given("a", sample(dtype, (2, 3, 2)), dtype), given("v", sample(dtype, (3,)), dtype)
    e, m = given("e", np.zeros((0, 3)), dtype), a[:, :, 0]
    show("m =", m)
    show("a:flip(), a:flip { 1, -1 }, e:flip(2)", np.flip(a), np.flip(a, (0, -1)), e)
    show("a:moveaxis(1, -1), a:moveaxis({ 3, 1 }, { 2, 3 }), a:matrix_transpose()",
         np.moveaxis(a, 0, -1), np.moveaxis(a, (2, 0), (1, 2)), a.mT)
    show("v:expand_dims { 1, -1 }, v:expand_dims():squeeze(), e:expand_dims(2):squeeze(2)", v[None, :, None], v, e)
    show("cuda.stack({ m, m:flip() }, -1), cuda.stack { e, e }", np.stack([m, np.flip(m)], -1), np.stack([e, e]))
    show("table.unpack(m:unstack(2))", *np.unstack(m, axis=1))
    show("cuda.broadcast_arrays(v, m)", *np.broadcast_arrays(v, m))
    show("cuda.meshgrid(v, m[1]:slice(2))", *np.meshgrid(v, m[0, 1:]))
    show('cuda.meshgrid(v, m[1]:slice(2), { indexing = "ij" })', *np.meshgrid(v, m[0, 1:], indexing="ij"))
    show("m:tile(2), v:tile { 2, 1 }, m:tile { 0, 2 }", np.tile(m, 2), np.tile(v, (2, 1)), np.tile(m, (0, 2)))
    show("m:repeat_each(2), m:repeat_each({ 2, 0, 1 }, 2), e:repeat_each(2, { axis = 2 })",
         np.repeat(m, 2), np.repeat(m, [2, 0, 1], 1), np.repeat(e, 2, 1))
    show("m:roll(4), a:roll({ 1, -4 }, { 1, 2 }), e:roll(1)", np.roll(m, 4), np.roll(a, (1, -4), (0, 1)), e)
    show("a:tril(), m:triu { k = 1 }, m:tril(-1), e:triu()", np.tril(a), np.triu(m, 1), np.tril(m, -1), e)
    show(f'cuda.eye(2, 3, "{dtype}", {{ k = 1 }}), v:zeros_like(), e:ones_like(), v:ones_like "int8"',
         np.eye(2, 3, 1, dtype), np.zeros_like(v), e, np.ones(3, "int8"))
    show("a:take({ { 3 }, { 1 } }, { axis = 2 }), m:take(2, { axis = -1 }), e:take({ 1 }, { axis = 2 })",
         a.take([[2], [0]], 1), m.take(1, -1), e.take([0], 1))
    show("m:take_along_axis { { 3, 3 }, { 1, 2 } }, m:take_along_axis({ { 2, 1, 2 } }, 1)",
         np.take_along_axis(m, np.array([[2, 2], [0, 1]]), -1), np.take_along_axis(m, np.array([[1, 0, 1]]), 0))
    show("m:filter { false, true }, table.unpack(a:nonzero { split = true })", m[1:], *(i + 1 for i in a.nonzero()))
    show("m:windows(2), a:windows(2, 2)", *(np.lib.stride_tricks.sliding_window_view(x, 2, 1) for x in (m, a)))
    show("m:border(1), e:border { 1, { 0, 2 } }", np.pad(m, 1), np.pad(e, ((1, 1), (0, 2))))
    for mode in "edge", "reflect", "wrap":
        show(f'm:border({{ 0, {{ 5, 1 }} }}, {{ mode = "{mode}" }})', np.pad(m, ((0, 0), (5, 1)), mode))
    show("m:diff(), a:diff { axis = 2, n = 2 }, v:diff { prepend = v, append = v[1] }, v:diff { n = 9 }",
         np.diff(m), np.diff(a, 2, 1), np.diff(v, prepend=v, append=v[0]), v[:0])
    values, firsts, inverse, counts = np.unique(m, True, True, True)
    show("m:unique_all()", values, firsts + 1, inverse + 1, counts)
    show("e:unique_values(), m:unique_inverse()", e.ravel(), values, inverse + 1)
    show("m:unique_counts()", values, counts)
    show("m:isin(v:slice(2)), m:isin(e, { invert = true })", np.isin(m, v[1:]), np.isin(m, e, invert=True))
    show("a:count_nonzero(), a:count_nonzero { axis = { 1, 3 } }", np.count_nonzero(a), np.count_nonzero(a, (0, 2)))
    show("a:any { axis = { 1, 2 } }, a:all { axis = { 3 }, keep = true }", a.any((0, 1)), a.all(2, keepdims=True))
    if dtype != "bool":
        total = np.sum(v).dtype
        show("a:sum { axis = { 1, 3 } }, a:prod { axis = { 2, 3 }, keep = true }, e:prod(1), m:cumsum(1)",
             a.sum((0, 2)), a.prod((1, 2), keepdims=True), e.prod(0), m.cumsum(0))
        show("m:cumprod(), v:cumprod { include_initial = true }, v:cumsum { include_initial = true }",
             m.cumprod(1), np.cumulative_prod(v, include_initial=True).astype(total),
             np.cumulative_sum(v, include_initial=True).astype(total))
        show("a:tensordot(m, { { 2, 1 }, { 2, 1 } }), m:tensordot(v, 1), v:tensordot(v, 0), m:vecdot(v)",
             np.tensordot(a, m, ((1, 0), (1, 0))), m @ v, np.outer(v, v), np.vecdot(m, v))
    show("a:var(2), a:std { axis = { 1, 3 }, correction = 1 }, e:var(1), a:mean { axis = { 1, 2 } }",
         precisely(lambda x: x.var(1), a), precisely(lambda x: x.std((0, 2), ddof=1), a),
         precisely(lambda x: x.var(0), e), precisely(lambda x: x.mean((0, 1)), a))


def ordered(dtype):
    is_float = dtype in FLOATS
    rows = [[2, -1, 2, 5, 0], [7, 7, 7, 7, 7], [1, NAN, -INF, 3, INF] if is_float else [1, 4, 0, 3, 9]]
    m, e = given("m", rows, dtype), given("e", np.zeros((0, 2)), dtype)
    wide = m.astype("float64")
    rising = np.argsort(wide, stable=True)
    falling = 4 - np.argsort(wide[:, ::-1], stable=True)[:, ::-1]
    show("m:topk(3)", np.take_along_axis(m, falling[:, :3], 1), falling[:, :3] + 1)
    show("m:transpose():topk(2, { axis = 1, smallest = true })",
         np.take_along_axis(m, rising[:, :2], 1).T, rising[:, :2].T + 1)
    show("m:sort(), m:argmax { axis = { 1, 2 } }", np.take_along_axis(m, rising, 1), np.array(wide.argmax() + 1))
    show("m:median(2), m:slice(1, 2):median(), m:quantile(0.3, { axis = 2, keep = true }), e:median(1)",
         precisely(lambda x: np.median(x, 1), m), np.median(wide[:2]),
         precisely(lambda x: np.quantile(x, 0.3, 1, keepdims=True), m), precisely(lambda x: np.median(x, 0), e))
    show("m:slice(1, 2):softmax(), m:logsumexp(1), e:logsumexp(1), e:softmax(1)",
         precisely(lambda x: special.softmax(x, 1), m[:2]), precisely(lambda x: special.logsumexp(x, 0), m),
         precisely(lambda x: np.full(2, -INF), e), precisely(lambda x: x, e))
    line = np.sort(wide.ravel())
    for side in "left", "right":
        show(f'm:copy():reshape(-1):sort():searchsorted(m, {{ side = "{side}" }})', line.searchsorted(wide, side) + 1)
    values, counts = np.unique(wide, return_counts=True, equal_nan=False)
    show("m:unique_counts()", values.astype(dtype), counts)
    edge = "float32" if dtype in FLOATS[:3] else "float64"
    counts, edges = np.histogram(wide, 4, (0, 8))
    show("m:histogram(4, { low = 0, high = 8 })", counts, edges.astype(edge))
    counts, edges = np.histogram(wide[1], 2)
    show("m[2]:histogram(2)", counts, edges.astype(edge))
    keys = np.array([2, 0, 2, 2, 0])
    totals = np.bincount(keys, wide[0], 4).astype(m.dtype if is_float else np.sum(m).dtype)
    show("cuda.array { 3, 1, 3, 3, 1 }:bincount(4, { weights = m[1] })", totals)
    for mode, function in ("min", np.minimum), ("max", np.maximum):
        table = wide[0].copy()
        function.at(table, keys, wide[2])
        show(f'm[1]:copy():put({{ 3, 1, 3, 3, 1 }}, m[3], "{mode}")', table.astype(dtype))


def main():
    assert np.__version__.startswith("2.")
    real_elementwise()
    complex_elementwise()
    promotion()
    for dtype in KINDS:
        shapes(dtype)
    for dtype in "int8", "uint32", "int64", *FLOATS:
        ordered(dtype)


if __name__ == "__main__":
    main()
