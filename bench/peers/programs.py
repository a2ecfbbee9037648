"""The whole programs of programs.lua and small_programs.lua in bench/workloads.

Each takes an array library, and gives a Program: `step(*inputs, *state)` gives the next state, and
`answer(*state)` one number.
"""

import collections
import functools
import math

Program = collections.namedtuple("Program", "steps inputs start step answer overwrites", defaults=[False])


def is_torch(xp):
    return xp.__name__ == "torch"


def total(first, *_):
    return first.sum()


def squares(first, *_):
    return (first * first).sum()


def cast(xp, a, dtype):
    return a.to(getattr(xp, dtype)) if is_torch(xp) else a.astype(dtype)


def softmax(xp, x):
    if is_torch(xp):
        return x.softmax(1)
    e = xp.exp(x - x.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)


def option_prices(xp, numbers, sizes):
    n, rate, volatility = sizes.program, 0.02, 0.3

    def cdf(d):
        k = 1 / (1 + 0.2316419 * abs(d))
        series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937
                 + k * (-1.821255978 + k * 1.330274429))))
        tail = 0.3989423 * xp.exp(-0.5 * d * d) * series
        return xp.where(d > 0, 1 - tail, tail)

    def step(strike, years, spot):
        spread = volatility * xp.sqrt(years)
        d = (xp.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
        return (spot + 0.01 * (spot * cdf(d) - strike * xp.exp(-rate * years) * cdf(d - spread)),)

    inputs = numbers(2, 1, 100, n), numbers(3, 0.25, 10, n)
    return Program(20, inputs, (numbers(1, 5, 30, n),), step, total)


def adam(xp, numbers, sizes):
    n = sizes.program

    # The powers of the decays are on the device, so that a new one causes no compilation.
    def step(wanted, p, m, v, first, second):
        gradient = p - wanted + 0.1 * p.mean()
        m = 0.9 * m + 0.1 * gradient
        v = 0.999 * v + 0.001 * gradient * gradient
        p = p - 0.01 * (m / (1 - first)) / (xp.sqrt(v / (1 - second)) + 1e-8)
        return p, m, v, first * 0.9, second * 0.999

    start = (numbers(1, 1, 2, n), numbers(3, 0, 0, n), numbers(4, 0, 0, n),
             numbers(0, 0.9, 0.9, 1), numbers(0, 0.999, 0.999, 1))
    return Program(40, (numbers(2, -1, 2, n),), start, step, total)


def stencil(xp, numbers, sizes):
    def step(u):
        inner = 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        if hasattr(u, "at"):
            return (u.at[1:-1, 1:-1].set(inner),)
        u[1:-1, 1:-1] = inner
        return (u,)

    return Program(40, (), (numbers(1, 0, 1, sizes.grid, sizes.grid),), step, total, overwrites=True)


def n_bodies(xp, numbers, sizes):
    n, dt = sizes.grid, 1e-3

    def step(mass, x, y, z, vx, vy, vz):
        dx, dy, dz = x - x[:, None], y - y[:, None], z - z[:, None]
        squared = dx * dx + dy * dy + dz * dz + 0.01
        pull = mass / (squared * xp.sqrt(squared))
        vx, vy = vx + dt * (dx * pull).sum(1), vy + dt * (dy * pull).sum(1)
        vz = vz + dt * (dz * pull).sum(1)
        return x + dt * vx, y + dt * vy, z + dt * vz, vx, vy, vz

    start = *(numbers(seed, 0, 9, n) for seed in (1, 2, 3)), *(numbers(5, 0, 0, n) for _ in "xyz")
    return Program(20, (numbers(4, 0, 1, n),), start, step,
                   lambda *state: sum(v * v for v in state[3:]).sum())


def norm_and_softmax(xp, numbers, sizes):
    def step(gain, bias, x):
        if is_torch(xp):
            y = xp.nn.functional.layer_norm(x, (1024,), gain, bias)
        else:
            centred = x - x.mean(1, keepdims=True)
            y = centred / xp.sqrt((centred * centred).mean(1, keepdims=True) + 1e-5) * gain + bias
        return (x + softmax(xp, y),)

    inputs = numbers(2, 0.5, 2, 1024), numbers(3, -1, 1, 1024)
    return Program(40, inputs, (numbers(1, -3, 3, sizes.program // 1024, 1024),), step, squares)


def lorenz(xp, numbers, sizes):
    dt = 0.002

    def step(x, y, z):
        return x + dt * 10 * (y - x), y + dt * (x * (28 - z) - y), z + dt * (x * y - 8 / 3 * z)

    start = tuple(numbers(seed, 1, 2, sizes.small) for seed in (1, 2, 3))
    return Program(300, (), start, step, lambda x, y, z: z.sum())


def small_network(xp, numbers, sizes):
    rate = 0.01

    def step(x, wanted, w1, b1, w2, b2):
        hidden = (x @ w1 + b1).clip(min=0)
        wrong = (hidden @ w2 + b2 - wanted) / 64
        back = (wrong @ w2.T) * (hidden > 0)
        return (w1 - rate * (x.T @ back), b1 - rate * back.sum(0),
                w2 - rate * (hidden.T @ wrong), b2 - rate * wrong.sum(0))

    start = (numbers(3, -0.2, 0.2, 32, 64), numbers(4, 0, 0.1, 64),
             numbers(5, -0.2, 0.2, 64, 8), numbers(6, 0, 0.1, 8))
    batch = numbers(1, -1, 1, 64, 32), numbers(2, 0, 1, 64, 8)
    return Program(100, batch, start, step, lambda *state: state[3].sum())


def periodic_heat(xp, numbers, sizes):
    def step(u):
        around = xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1)
        return (u + 0.1 * (around - 4 * u),)

    return Program(40, (), (numbers(1, 0, 1, sizes.grid, sizes.grid),), step, squares)


def game_of_life(xp, numbers, sizes):
    def step(cells):
        column = cells + xp.roll(cells, 1, 0) + xp.roll(cells, -1, 0)
        around = column + xp.roll(column, 1, 1) + xp.roll(column, -1, 1) - cells
        return (cast(xp, (around == 3) | (around == 2) & (cells == 1), "uint8"),)

    start = cast(xp, numbers(1, 0, 1, sizes.grid, sizes.grid) > 0.6, "uint8")
    return Program(40, (), (start,), step, total)


def poisson(xp, numbers, sizes):
    def step(source, u):
        p = xp.nn.functional.pad(u, (1, 1, 1, 1)) if is_torch(xp) else xp.pad(u, 1)
        return (0.25 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] + source),)

    source = numbers(1, 0, 1, sizes.grid, sizes.grid)
    return Program(40, (source,), (source + 0,), step, total)


def heat_in_3d(xp, numbers, sizes):
    def step(u):
        centre = u[1:-1, 1:-1, 1:-1]
        inner = (centre + 0.125 * (u[2:, 1:-1, 1:-1] - 2 * centre + u[:-2, 1:-1, 1:-1])
                 + 0.125 * (u[1:-1, 2:, 1:-1] - 2 * centre + u[1:-1, :-2, 1:-1])
                 + 0.125 * (u[1:-1, 1:-1, 2:] - 2 * centre + u[1:-1, 1:-1, :-2]))
        if hasattr(u, "at"):
            return (u.at[1:-1, 1:-1, 1:-1].set(inner),)
        u[1:-1, 1:-1, 1:-1] = inner
        return (u,)

    side = round(sizes.program ** (1 / 3))
    return Program(20, (), (numbers(1, 0, 1, side, side, side),), step, squares, overwrites=True)


def reaction_and_diffusion(xp, numbers, sizes):
    def laplacian(a):
        p = xp.nn.functional.pad(a[None], (1, 1, 1, 1), "replicate")[0] if is_torch(xp) else xp.pad(a, 1, "edge")
        return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * a

    def step(v, u):
        reaction = u * v * v
        return v + 0.08 * laplacian(v) + reaction - 0.1 * v, u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u)

    n = sizes.grid
    return Program(20, (), (numbers(2, 0, 0.25, n, n), numbers(1, 0.5, 1, n, n)), step, total)


def lattice_boltzmann(xp, numbers, sizes):
    def each(values):
        return xp.stack([numbers(0, value, value, 1, 1) for value in values])

    def step(cx, cy, weight, f):
        density = f.sum(0)
        ux, uy = (f * cx).sum(0) / density, (f * cy).sum(0) / density
        along = 3 * (cx * ux + cy * uy)
        balance = density * weight * (1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy))
        collided = f + 0.8 * (balance - f)
        return (xp.stack([xp.roll(collided[i], (i // 3 - 1, i % 3 - 1), (0, 1)) for i in range(9)]),)

    n, weight = sizes.grid // 2, each((1, 4, 1, 4, 16, 4, 1, 4, 1)) / 36
    inputs = each(i // 3 - 1 for i in range(9)), each(i % 3 - 1 for i in range(9)), weight
    return Program(10, inputs, (numbers(1, 0.9, 1.1, 9, n, n) * weight,), step, squares)


def pooling(xp, numbers, sizes):
    half, repeat = sizes.grid // 2, xp.repeat_interleave if is_torch(xp) else xp.repeat

    def step(image):
        coarse = image.reshape(half, 2, half, 2).mean((1, 3))
        return (0.9 * image + 0.1 * repeat(repeat(coarse, 2, 0), 2, 1).T,)

    return Program(20, (), (numbers(1, 0, 1, 2 * half, 2 * half),), step, squares)


def rotary_embedding(xp, numbers, sizes):
    def step(cos, sin, x):
        turned = x * cos + xp.concatenate((-x[..., 64:], x[..., :64]), 2) * sin
        return (turned / xp.sqrt((turned * turned).mean(2)[..., None] + 1e-6),)

    length = sizes.program >> 12
    angle = numbers(2, 0, 6, length, 128)
    start = numbers(1, -1, 1, 32, length, 128)
    return Program(20, (xp.cos(angle), xp.sin(angle)), (start,), step, lambda x: abs(x).sum())


def mandelbrot(xp, numbers, sizes):
    def step(c, count, z):
        inside = abs(z) < 2
        return count + inside, xp.where(inside, z * z + c, z)

    n = sizes.grid // 2
    c = numbers(1, -2, 0.5, n, n) + 1j * numbers(2, -1.2, 1.2, n, n)
    return Program(20, (c,), (numbers(3, 0, 0, n, n), c + 0), step, total)


def random_walks(xp, numbers, sizes):
    start = (numbers(1, 1, 2, sizes.program),)

    def walk(x, noise):
        return x * xp.exp(0.001 + 0.01 * noise)

    if is_torch(xp):
        return Program(20, (), start, lambda x: (walk(x, xp.randn_like(x)),), total)
    if xp.__name__ == "numpy":
        normal = xp.random.default_rng(1).standard_normal
        return Program(20, (), start, lambda x: (walk(x, normal(x.shape, "float32")),), total)
    from jax import random

    def step(x, key):
        key, own = random.split(key)
        return walk(x, random.normal(own, x.shape)), key

    return Program(20, (), (*start, random.key(1)), step, total)


def points(xp, numbers, sizes):
    n, dt = sizes.grid, 1e-3

    def step(mass, v, x):
        d = x - x[:, None]
        squared = (d * d).sum(2)[..., None] + 0.01
        v = v + dt * (d * mass / (squared * xp.sqrt(squared))).sum(1)
        return v, x + dt * v

    start = numbers(3, 0, 0, n, 3), numbers(1, 0, 9, n, 3)
    return Program(20, (numbers(2, 0, 1, n, 1),), start, step, squares)


def colours(xp, numbers, sizes):
    def step(weights, image):
        grey = (image * weights).sum(2)[..., None]
        return ((grey + 1.05 * (image - grey)).clip(0, 1) / (0.9 + 0.1 * grey),)

    start = numbers(1, 0, 1, sizes.grid, sizes.grid // 2, 3)
    return Program(20, (numbers(2, 0.2, 0.4, 3),), (start,), step, total)


def batch_norm(xp, numbers, sizes):
    def step(gain, x):
        mean = x.mean((0, 2, 3))[:, None, None]
        variance = xp.var(x, (0, 2, 3), correction=0)[:, None, None]
        return (((x - mean) / xp.sqrt(variance + 1e-5) * gain).clip(min=-1),)

    start = numbers(1, -1, 3, sizes.program >> 18, 64, 64, 64)
    return Program(20, (numbers(2, 0.5, 2, 64, 1, 1),), (start,), step, squares)


def long_rows(xp, numbers, sizes):
    start = numbers(1, -3, 3, sizes.program >> 14, 50000)
    return Program(10, (), (start,), lambda x: (x + 100 * softmax(xp, x),), squares)


def split_step(xp, numbers, sizes):
    def step(drift, wave):
        wave = wave * xp.exp(abs(wave) ** 2 * 0.1j)
        return (xp.fft.ifft2(xp.fft.fft2(wave) * drift),)

    n = sizes.grid // 2
    drift, start = xp.exp(1j * numbers(2, 0, 0.1, n, n)), cast(xp, numbers(1, 0, 1, n, n), "complex64")
    return Program(20, (drift,), (start,), step, lambda wave: abs(wave).sum())


def k_means(xp, numbers, sizes):
    def add_at(totals, indices, values):
        if xp.__name__ == "numpy":
            return xp.add.at(totals, indices, values) or totals
        return totals.index_add(0, indices, values) if is_torch(xp) else totals.at[indices].add(values)

    def step(data, centres):
        nearest = ((centres * centres).sum(1) - 2 * (data @ centres.T)).argmin(1)
        counts = add_at(xp.zeros_like(centres[:, :1]), nearest, xp.ones_like(data[:, :1]))
        return (add_at(xp.zeros_like(centres), nearest, data) / counts.clip(min=1),)

    data = numbers(1, 0, 1, sizes.program // 64, 32)
    return Program(10, (data,), (data[:64] + 0,), step, total)


def perceptron(xp, numbers, sizes):
    def step(up, bias, down, x):
        h = x @ up + bias
        return (x + (0.5 * h * (1 + xp.tanh(0.7978846 * (h + 0.044715 * h * h * h)))) @ down,)

    inputs = numbers(2, -0.1, 0.1, 256, 1024), numbers(3, 0, 0.1, 1024), numbers(4, -0.02, 0.02, 1024, 256)
    return Program(10, inputs, (numbers(1, -1, 1, sizes.grid, 256),), step, squares)


def power_iteration(xp, numbers, sizes):
    def step(matrix, v):
        w = matrix @ v
        return (w / xp.sqrt((w * w).sum()),)

    n = 2 * sizes.grid
    return Program(20, (numbers(1, 0, 1, n, n),), (numbers(2, 0, 1, n),), step, total)


def recurrent_cell(xp, numbers, sizes):
    def step(x, to_gate, to_fresh, h):
        gate = 1 / (1 + xp.exp(-(x + h @ to_gate)))
        return (h + gate * (xp.tanh(x + (gate * h) @ to_fresh) - h),)

    inputs = numbers(1, -1, 1, 16, 128), numbers(3, -0.1, 0.1, 128, 128), numbers(4, -0.1, 0.1, 128, 128)
    return Program(100, inputs, (numbers(2, -1, 1, 16, 128),), step, squares)


def chain_of_springs(xp, numbers, sizes):
    dt = 0.05

    def step(v, x):
        stretch = xp.roll(x, -1) - x
        tension = stretch + 0.1 * stretch * stretch * stretch
        v = v + dt * (tension - xp.roll(tension, 1))
        return v, x + dt * v

    return Program(200, (), (numbers(2, 0, 0, sizes.small), numbers(1, -1, 1, sizes.small)), step, squares)


def softmax_regression(xp, numbers, sizes):
    def step(x, wanted, w, b):
        wrong = softmax(xp, x @ w + b) - wanted
        return w - 0.01 * (x.T @ wrong), b - 0.1 * wrong.mean(0)

    batch = numbers(1, -1, 1, 32, 20), numbers(2, 0, 0.2, 32, 10)
    return Program(100, batch, (numbers(3, -0.2, 0.2, 20, 10), numbers(4, 0, 0.1, 10)), step, squares)


LARGE = {
    "option prices": option_prices,
    "Adam": adam,
    "stencil": stencil,
    "n bodies": n_bodies,
    "norm and softmax": norm_and_softmax,
    "periodic heat": periodic_heat,
    "game of life": game_of_life,
    "Poisson": poisson,
    "heat in 3-D": heat_in_3d,
    "reaction and diffusion": reaction_and_diffusion,
    "lattice Boltzmann": lattice_boltzmann,
    "pooling": pooling,
    "rotary embedding": rotary_embedding,
    "Mandelbrot": mandelbrot,
    "random walks": random_walks,
    "3-D points": points,
    "colours": colours,
    "batch norm": batch_norm,
    "long rows": long_rows,
    "split step": split_step,
    "k-means": k_means,
    "perceptron": perceptron,
    "power iteration": power_iteration,
}
SMALL = {
    "Lorenz": lorenz,
    "small network": small_network,
    "recurrent cell": recurrent_cell,
    "chain of springs": chain_of_springs,
    "softmax regression": softmax_regression,
}
PROGRAMS = LARGE | SMALL


@functools.cache
def host_numbers(seed, low, high, *shape):
    import numpy

    scattered = (numpy.arange(1, math.prod(shape) + 1) * (7919 + 2 * seed) + seed) % 10007
    return (scattered * ((high - low) / 10007) + low).astype("float32").reshape(shape)


def loop(program, step):
    """The answer, after all the steps with one to a call."""
    state = [part + 0 for part in program.start] if program.overwrites else program.start
    for _ in range(program.steps):
        state = step(*program.inputs, *state)
    return program.answer(*state)
