"""The work of bench/workloads/cpu.lua, in NumPy and numexpr on one thread."""

import collections
import re
from functools import cache, partial

import measure
import programs
from adapters import CuPy, Library

SIDE = 2048
SIZES = collections.namedtuple("Sizes", "small program grid")(1 << 10, 1 << 20, 1024)
CDF = ("0.3989423 * exp(-0.5 * d * d) * k * (0.31938153 + k * (-0.356563782 + k * (1.781477937"
       " + k * (-1.821255978 + k * 1.330274429))))")


def operations(peer, dtype):
    np = peer.api
    a, b = (np.random.random(SIDE * SIDE).astype(dtype) for _ in "ab")
    matrix = a.reshape(SIDE, SIDE)
    calls = {
        "add": partial(np.add, a, b),
        "divide": partial(np.divide, a, b),
        "sort, against a stable one": partial(np.sort, a, kind="stable"),
        "take": partial(a.take, np.random.randint(0, len(a), len(a))),
    }
    for name in "exp", "log", "tanh", "sum", "max", "cumsum", "sort":
        calls[name] = partial(getattr(np, name), a)
    for axis, along in enumerate(("down columns", "along rows")):
        calls["sum " + along] = partial(matrix.sum, axis)
        calls["argmin " + along] = partial(matrix.argmin, axis)
    for name, call in calls.items():
        peer.compare(f"CPU: {dtype} {name}", lambda: call)


def numexpr_steps(np, numexpr):
    """The first five programs' steps. numexpr's literals are doubles, so each becomes a float32 variable."""

    @cache
    def translated(text):
        literals = {f"c{i}": np.float32(word) for i, word in enumerate(re.findall(r"\d+\.\d+", text))}
        names = iter(literals)
        return re.sub(r"\d+\.\d+", lambda _: next(names), text), literals

    def at(text, **values):
        formula, literals = translated(text)
        return numexpr.evaluate(formula, {**literals, **values}, {})

    def cdf(d):
        tail = at(CDF, d=d, k=at("1 / (1 + 0.2316419 * abs(d))", d=d))
        return at("where(d > 0, 1 - tail, tail)", d=d, tail=tail)

    def prices(x, t, s):
        d = at("(log(s / x) + 0.065 * t) / (0.3 * sqrt(t))", s=s, x=x, t=t)
        p, q = cdf(d), cdf(at("d - 0.3 * sqrt(t)", d=d, t=t))
        return (at("s + 0.01 * (s * p - x * exp(-0.02 * t) * q)", s=s, x=x, t=t, p=p, q=q),)

    def adam(w, p, m, v, a, b):
        g = at("p - w + 0.1 * c", p=p, w=w, c=p.mean())
        m, v = at("0.9 * m + 0.1 * g", m=m, g=g), at("0.999 * v + 0.001 * g * g", v=v, g=g)
        p = at("p - 0.01 * (m / a) / (sqrt(v / b) + 0.00000001)", p=p, m=m, v=v, a=1 - a, b=1 - b)
        return p, m, v, a * 0.9, b * 0.999

    def stencil(u):
        u[1:-1, 1:-1] = at("0.2 * (a + b + c + d + e)", a=u[1:-1, 1:-1], b=u[:-2, 1:-1],
                           c=u[2:, 1:-1], d=u[1:-1, :-2], e=u[1:-1, 2:])
        return (u,)

    def bodies(m, *state):
        dx, dy, dz = (x - x[:, None] for x in state[:3])
        s = at("dx * dx + dy * dy + dz * dz + 0.01", dx=dx, dy=dy, dz=dz)
        pull = at("m / (s * sqrt(s))", m=m, s=s)
        speeds = [v + 1e-3 * (d * pull).sum(1) for v, d in zip(state[3:], (dx, dy, dz))]
        return (*(x + 1e-3 * v for x, v in zip(state, speeds)), *speeds)

    def softmax(g, b, x):
        y = at("(x - m) / sqrt(v + 0.00001) * g + b", x=x, g=g, b=b, m=x.mean(1, keepdims=True),
               v=x.var(1, keepdims=True))
        e = at("exp(y - m)", y=y, m=y.max(1, keepdims=True))
        return (at("x + e / s", x=x, e=e, s=e.sum(1, keepdims=True)),)

    return dict(zip(programs.PROGRAMS, (prices, adam, stencil, bodies, softmax)))


def run():
    numpy, numexpr = CuPy("cpu"), Library("numexpr", "numexpr", "cpu")
    if not numpy.api:
        return
    for dtype in "float32", "float64":
        operations(numpy, dtype)
    others = numexpr_steps(numpy.api, numexpr.api) if numexpr.api else {}
    for name, make in programs.PROGRAMS.items():
        program = make(numpy.api, programs.host_numbers, SIZES)
        for work, form, step in (name, "NumPy", program.step), (name + ", numexpr", "numexpr", others.get(name)):
            if step:
                measure.answer("CPU: " + name, form, float(programs.loop(program, step)))
                numpy.compare("CPU: " + work, lambda: partial(programs.loop, program, step), form, program.steps)
