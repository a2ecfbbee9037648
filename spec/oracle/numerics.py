"""Prints NumPy's and SciPy's answers for linalg, fft and convolution, in the form of arrays.py.

    python3 -B spec/oracle/numerics.py > spec/oracle/numerics.txt

Factors are not unique, so spec/linalg/linalg_spec.lua checks those by their residuals.
"""

import numpy as np
from scipy import signal

from arrays import given, precisely, show

RANDOM = np.random.default_rng(15)
NORMS = "backward", "ortho", "forward"


def drawn(name, shape, dtype, plus=0):
    values = RANDOM.integers(-9, 10, shape) + plus
    is_complex = np.dtype(dtype).kind == "c"
    return given(name, values + 1j * RANDOM.integers(-9, 10, shape) if is_complex else values, dtype)


def lua(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {lua(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "{ " + ", ".join(map(lua, value)) + " }"
    return f'"{value}"' if isinstance(value, str) else str(value).lower().replace("inf", "1 / 0")


def from_zero(options):
    axis = lambda d: tuple(map(axis, d)) if isinstance(d, list) else d - (d > 0)
    names = {"keep": "keepdims"}
    return {names.get(key, key): axis(item) if key in ("axis", "axes") else item
            for key, item in options.items()}


def case(path, inputs, dtype=None, **options):
    """`inputs` has arrays by name. The answer is the NumPy function's of the same name."""
    module, name = path.split(".")
    function = lambda *arrays: getattr(getattr(np, module), name)(*arrays, **from_zero(options))
    words = [*inputs, *([lua(options)] if options else [])]
    show(f"cuda.{path}({', '.join(words)})", precisely(function, *inputs.values(), dtype=dtype))


def linalg(dtype):
    a = drawn("a", (2, 3, 3), dtype, 25 * np.eye(3) * [[[1]], [[-1]]])
    b, v, w = drawn("b", (2, 1, 3, 2), dtype), drawn("v", 3, dtype), drawn("w", (3, 5), dtype)
    for name in "inv", "det", "svdvals", "eigvalsh":
        case("linalg." + name, {"a": a})
    for inputs in {"a": a, "b": b}, {"a": a, "v": v}, {"a[2]": a[1], "b": b}:
        case("linalg.solve", inputs)
    show("cuda.linalg.slogdet(a)", *(precisely(lambda x: np.linalg.slogdet(x)[i], a) for i in (0, 1)))
    show("cuda.linalg.matrix_power(a, -2)", precisely(lambda x: np.linalg.matrix_power(x, -2), a))
    show("cuda.linalg.matrix_power(a, 3), cuda.linalg.matrix_power(a, 0)",
         *(precisely(lambda x: np.linalg.matrix_power(x, n), a, dtype=dtype) for n in (3, 0)))
    case("linalg.pinv", {"b": b})
    case("linalg.pinv", {"w": w}, rtol=0.6)
    show("cuda.linalg.lstsq(w, v), cuda.linalg.lstsq(b[1][1], w)",
         *(precisely(lambda x, y: np.linalg.lstsq(x, y)[0], *pair) for pair in ((w, v), (b[0, 0], w))))
    for order in "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf:
        case("linalg.matrix_norm", {"b": b}, ord=order, keep=order == 1)
    for order in 0, 1, 2, 3.5, -2, np.inf, -np.inf:
        case("linalg.vector_norm", {"a": a}, ord=order, axis=[1, 3], keep=order == 1)
    case("linalg.vector_norm", {"w": w})
    for offset in -4, -1, 0, 3:
        case("linalg.diagonal", {"w": w}, dtype, offset=offset)
    case("linalg.trace", {"a": a}, np.sum(a).dtype, offset=1)
    case("linalg.outer", {"v": v, "w[1]": w[0]}, dtype)
    case("linalg.cross", {"a": a, "v": v}, dtype)
    case("linalg.cross", {"b": b, "b:flip()": np.flip(b)}, dtype, axis=-2)
    for inputs in {"a": a, "b": b}, {"v": v, "b": b}, {"a": a, "v": v}, {"v": v, "v:flip()": v[::-1]}:
        case("linalg.matmul", inputs, dtype)


def fourier(dtype):
    x = {"x": drawn("x", (2, 7), dtype)}
    is_complex = x["x"].dtype.kind == "c"
    real = "float32" if dtype in ("float16", "float32", "complex64") else "float64"
    whole = np.result_type(real, "complex64")
    for name in "fft", "ifft", "irfft", "hfft", *([] if is_complex else ["rfft", "ihfft"]):
        result = real if name in ("irfft", "hfft") else whole
        case("fft." + name, x, result)
        for norm, options in zip(NORMS * 2, ({"n": 1}, {"n": 4}, {"n": 11}, {"axis": 1, "n": 3})):
            case("fft." + name, x, result, norm=norm, **options)
    if dtype in ("float16", "int32"):
        return
    y = {"y": drawn("y", (2, 3, 1, 2, 4), dtype)}
    for name in "fftn", "ifftn", "irfftn", *([] if is_complex else ["rfftn"]):
        result = real if name == "irfftn" else whole
        case("fft." + name, y, result)
        case("fft." + name, x, result, s=[5, 3], axes=[2, 1], norm="ortho")
        case("fft." + name, x, result, s=[-1, 1], axes=[1, 2], norm="forward")
        case("fft." + name, {"y[1]": y["y"][0]}, result, s=[3, 2, 5], axes=[1, -2, -1])
    for name in "fftshift", "ifftshift":
        case("fft." + name, x, dtype)
        case("fft." + name, x, dtype, axes=2)


def convolution(dtype):
    for shape, taps in ((7,), (4,)), ((2,), (5,)), ((4, 3), (3, 2)), ((2, 3, 2), (2, 2, 1)):
        a, k = drawn("a", shape, dtype), drawn("k", taps, dtype)
        for name in "convolve", "correlate":
            for mode in "full", "same", "valid":
                function = lambda x, y: getattr(signal, name)(x, y, mode, "direct")
                show(f'a:{name}(k, {{ mode = "{mode}" }})', precisely(function, a, k, dtype=dtype))


def main():
    for dtype in "int32", "float16", "float32", "float64", "complex64", "complex128":
        linalg(dtype)
        fourier(dtype)
    for dtype in "int32", "float16", "float64", "complex64":
        convolution(dtype)
    for n in 1, 4, 5:
        show(f'cuda.fft.fftfreq({n}), cuda.fft.rfftfreq({n}, "float32", {{ d = 0.25 }})',
             np.fft.fftfreq(n), np.fft.rfftfreq(n, 0.25).astype("float32"))


main()
