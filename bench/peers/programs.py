"""The whole programs of bench/programs.lua, with one step to a call.

Each takes an array library and gives its number of steps, a step, and the loop around it.
"""

import functools
import math

import measure


def option_prices(xp, numbers, sizes):
    n, rate, volatility = sizes.program, 0.02, 0.3
    inputs = numbers(1, 5, 30, n), numbers(2, 1, 100, n), numbers(3, 0.25, 10, n)

    def cdf(d):
        k = 1 / (1 + 0.2316419 * abs(d))
        series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937
                 + k * (-1.821255978 + k * 1.330274429))))
        tail = 0.3989423 * xp.exp(-0.5 * d * d) * series
        return xp.where(d > 0, 1 - tail, tail)

    def step(spot, strike, years):
        spread = volatility * xp.sqrt(years)
        d = (xp.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
        return spot * cdf(d) - strike * xp.exp(-rate * years) * cdf(d - spread)

    def loop(step, steps):
        for _ in range(steps):
            price = step(*inputs)
        return price.sum()

    return 20, step, loop


def adam(xp, numbers, sizes):
    n, steps = sizes.program, 40
    start, gradient, zero = numbers(1, 1, 2, n), numbers(2, -1, 2, n), numbers(3, 0, 0, n)
    # On the device already, so that a new value causes no compilation or transfer.
    shares = [
        [numbers(0, 1 - decay**t, 1 - decay**t, 1) for decay in (0.9, 0.999)]
        for t in range(1, steps + 1)
    ]

    def step(p, m, v, gradient, first, second):
        m = 0.9 * m + 0.1 * gradient
        v = 0.999 * v + 0.001 * gradient * gradient
        return p - 0.01 * (m / first) / (xp.sqrt(v / second) + 1e-8), m, v

    def loop(step, steps):
        state = start, zero, zero + 0
        for t in range(steps):
            state = step(*state, gradient, *shares[t])
        return state[0].sum()

    return steps, step, loop


def stencil(xp, numbers, sizes):
    start = numbers(1, 0, 1, sizes.grid, sizes.grid)

    def step(u):
        inner = 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        if hasattr(u, "at"):
            return u.at[1:-1, 1:-1].set(inner)
        u[1:-1, 1:-1] = inner
        return u

    def loop(step, steps):
        u = start + 0
        for _ in range(steps):
            u = step(u)
        return u.sum()

    return 40, step, loop


def n_bodies(xp, numbers, sizes):
    n, dt = sizes.grid, 1e-3
    start = [numbers(seed, 0, 9, n) for seed in (1, 2, 3)] + [numbers(5, 0, 0, n) for _ in "xyz"]
    masses = numbers(4, 0, 1, n)

    def step(mass, x, y, z, vx, vy, vz):
        dx, dy, dz = x - x[:, None], y - y[:, None], z - z[:, None]
        squared = dx * dx + dy * dy + dz * dz + 0.01
        pull = mass / (squared * xp.sqrt(squared))
        vx, vy = vx + dt * (dx * pull).sum(1), vy + dt * (dy * pull).sum(1)
        vz = vz + dt * (dz * pull).sum(1)
        return x + dt * vx, y + dt * vy, z + dt * vz, vx, vy, vz

    def loop(step, steps):
        state = start
        for _ in range(steps):
            state = step(masses, *state)
        return sum(v * v for v in state[3:]).sum()

    return 20, step, loop


def norm_and_softmax(xp, numbers, sizes):
    data = numbers(1, -3, 3, sizes.program // 1024, 1024)
    weights = numbers(2, 0.5, 2, 1024), numbers(3, -1, 1, 1024)

    def step(x, gain, bias):
        if xp.__name__ == "torch":
            return xp.nn.functional.layer_norm(x, (1024,), gain, bias).softmax(1)
        centred = x - x.mean(1, keepdims=True)
        y = centred / xp.sqrt((centred * centred).mean(1, keepdims=True) + 1e-5) * gain + bias
        e = xp.exp(y - y.max(1, keepdims=True))
        return e / e.sum(1, keepdims=True)

    def loop(step, steps):
        for _ in range(steps):
            chances = step(data, *weights)
        return (chances * data).sum()

    return 40, step, loop


def lorenz(xp, numbers, sizes):
    start, dt = [numbers(seed, 1, 2, sizes.small) for seed in (1, 2, 3)], 0.002

    def step(x, y, z):
        return x + dt * 10 * (y - x), y + dt * (x * (28 - z) - y), z + dt * (x * y - 8 / 3 * z)

    def loop(step, steps):
        state = start
        for _ in range(steps):
            state = step(*state)
        return state[2].sum()

    return 300, step, loop


def small_network(xp, numbers, sizes):
    batch, rate = (numbers(1, -1, 1, 64, 32), numbers(2, 0, 1, 64, 8)), 0.01
    start = (
        numbers(3, -0.2, 0.2, 32, 64), numbers(4, 0, 0.1, 64),
        numbers(5, -0.2, 0.2, 64, 8), numbers(6, 0, 0.1, 8),
    )

    def step(x, wanted, w1, b1, w2, b2):
        hidden = (x @ w1 + b1).clip(min=0)
        wrong = (hidden @ w2 + b2 - wanted) / 64
        blame = (wrong @ w2.T) * (hidden > 0)
        return (w1 - rate * (x.T @ blame), b1 - rate * blame.sum(0),
                w2 - rate * (hidden.T @ wrong), b2 - rate * wrong.sum(0))

    def loop(step, steps):
        state = start
        for _ in range(steps):
            state = step(*batch, *state)
        return state[3].sum()

    return 100, step, loop


PROGRAMS = {
    "option prices": option_prices,
    "Adam": adam,
    "stencil": stencil,
    "n bodies": n_bodies,
    "norm and softmax": norm_and_softmax,
    "Lorenz": lorenz,
    "small network": small_network,
}


@functools.cache
def host_numbers(seed, low, high, *shape):
    import numpy

    scattered = (numpy.arange(1, math.prod(shape) + 1) * (7919 + 2 * seed) + seed) % 10007
    return (scattered * ((high - low) / 10007) + low).astype("float32").reshape(shape)


@functools.cache
def prepared(peer, form, name, sizes):
    """The program's number of steps, and a call that runs them. It is compiled only once."""
    steps, step, loop = PROGRAMS[name](peer.api, lambda *how: peer.upload(host_numbers(*how)), sizes)
    step = step if form == peer.name else peer.compile(step, overwrites=name == "stencil")
    return steps, lambda: float(loop(step, steps))


def run(torch, jax, sizes):
    for name in PROGRAMS:
        for peer, form in (torch, torch.name), (torch, "torch.compile"), (jax, "jax.jit"):
            with peer.trying(name, form) as present:
                if present:
                    steps, call = prepared(peer, form, name, sizes)
                    measure.answer(name, form, call())
                    measure.record(name, form, measure.seconds(call, peer.wait) / steps)
