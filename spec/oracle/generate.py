"""Prints NumPy 2's answers for spec/ops/numpy_spec.lua.

    python3 spec/oracle/generate.py > spec/oracle/numpy.txt

Each line is `operation operands... : dtype values...`. An operand is a dtype, standing for its
`input` line (reversed, as a second operand), or a number. Indices count from 1.
"""

import numpy as np

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS]

# The operations for which the module follows NumPy rather than Lua.
ON_NUMBERS = {
    "add": np.add, "mul": np.multiply, "div": np.divide, "idiv": np.floor_divide, "mod": np.mod,
    "minimum": np.minimum, "maximum": np.maximum, "le": np.less_equal,
}
ON_ONE_NUMBER = {"neg": np.negative, "abs": np.abs, "round": np.round}
ON_ONE_FLOAT = ["floor", "ceil", "sqrt", "exp", "log", "sin", "cos", "tan", "tanh"]
ON_ANY = {
    "sum": np.sum, "prod": np.prod, "mean": np.mean, "min": np.min, "max": np.max,
    "argmax": lambda a: np.argmax(a) + 1, "cumsum": np.cumsum,
    "argsort": lambda a: np.argsort(a, kind="stable") + 1,
}


def sample(dtype):
    if dtype == "bool":
        return np.array([True, False, False, True, True])
    if dtype in FLOATS:
        return np.array([2.5, -7.25, 0.375, 40.5, -3], dtype)
    limits = np.iinfo(dtype)
    return np.array([limits.max, 3, limits.min + 5, 0, limits.max // 3], dtype)


def show(words, result):
    result = np.atleast_1d(result)
    values = result.view("int64") if result.dtype == "uint64" else result
    print(*words, ":", result.dtype, *(repr(value).lower() for value in values.tolist()))


def main():
    assert np.__version__.startswith("2.")
    np.seterr(all="ignore")
    for dtype in DTYPES:
        show(["input", dtype], sample(dtype))
    for dtype in DTYPES:
        a = sample(dtype)
        for other in DTYPES:
            if (dtype, other) != ("bool", "bool"):
                show(["sub", dtype, other], a - sample(other)[::-1])
        for number in (3, 0.1):
            show(["mul", dtype, number], a * number)
        for name, operation in ON_ANY.items():
            show([name, dtype], operation(a))
        if dtype != "bool":
            for name, operation in ON_NUMBERS.items():
                show([name, dtype, dtype], operation(a, a[::-1]))
            for name, operation in ON_ONE_NUMBER.items():
                show([name, dtype], operation(a))
        if dtype in FLOATS:
            for name in ON_ONE_FLOAT:
                show([name, dtype], getattr(np, name)(a))
            show(["pow", dtype, dtype], a ** a[::-1])
            show(["atan2", dtype, dtype], np.arctan2(a, a[::-1]))


if __name__ == "__main__":
    main()
