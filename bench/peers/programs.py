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


def is_numpy(xp):
    return xp.__name__ == "numpy"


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


def logsumexp(xp, a, axis):
    if is_torch(xp):
        return a.logsumexp(axis)
    most = a.max(axis)
    return most + xp.log(xp.exp(a - xp.expand_dims(most, axis)).sum(axis))


def constant(xp, numbers, values):
    """An array of these float32 values, on the device that `numbers` uses."""
    if is_torch(xp):
        return xp.tensor(values, dtype=xp.float32, device=numbers(0, 0, 0, 1).device)
    return xp.asarray(values, dtype="float32")


def arange(xp, numbers, n):
    """The int32 values from 0 to n - 1, likewise."""
    if is_torch(xp):
        return xp.arange(n, dtype=xp.int32, device=numbers(0, 0, 0, 1).device)
    return xp.arange(n, dtype="int32")


def add_at(xp, totals, indices, values):
    """`totals` must be new, since it may be overwritten."""
    if is_numpy(xp):
        return xp.add.at(totals, indices, values) or totals
    return totals.index_add_(0, indices, values) if is_torch(xp) else totals.at[indices].add(values)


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
    if is_numpy(xp):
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
    def step(data, centres):
        nearest = ((centres * centres).sum(1) - 2 * (data @ centres.T)).argmin(1)
        counts = add_at(xp, xp.zeros_like(centres[:, :1]), nearest, xp.ones_like(data[:, :1]))
        return (add_at(xp, xp.zeros_like(centres), nearest, data) / counts.clip(min=1),)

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


def bilateral_filter(xp, numbers, sizes):
    n = sizes.grid // 2

    def step(image):
        if is_torch(xp):
            padded = xp.nn.functional.pad(image[None], (2, 2, 2, 2), "reflect")[0]
        else:
            padded = xp.pad(image, 2, "reflect")
        summed = weights = 0
        for i in range(-2, 3):
            for j in range(-2, 3):
                other = padded[2 + i:n + 2 + i, 2 + j:n + 2 + j]
                weight = math.exp(-(i * i + j * j) / 4.5) * xp.exp(-(other - image) ** 2 / 0.02)
                summed, weights = summed + weight * other, weights + weight
        return (summed / weights,)

    start = numbers(1, 0, 1, n, n)
    return Program(10, (), (start,), step, lambda image: squares(image - start))


def shallow_water(xp, numbers, sizes):
    n, g, dt = sizes.grid // 2, 9.81, 0.04

    def outflow(h, along, across, axis):
        u = along / h
        speed = abs(u) + xp.sqrt(g * h)
        speed = xp.maximum(speed, xp.roll(speed, -1, axis))

        def net(q, flux):
            face = 0.5 * (flux + xp.roll(flux, -1, axis) - speed * (xp.roll(q, -1, axis) - q))
            return face - xp.roll(face, 1, axis)

        return net(h, along), net(along, along * u + 0.5 * g * h * h), net(across, across * u)

    def step(h, hu, hv):
        h_x, hu_x, hv_x = outflow(h, hu, hv, 1)
        h_y, hv_y, hu_y = outflow(h, hv, hu, 0)
        return h - dt * (h_x + h_y), hu - dt * (hu_x + hu_y), hv - dt * (hv_x + hv_y)

    x = (cast(xp, arange(xp, numbers, n), "float32") + 1 - n / 2) / n
    dam = cast(xp, x**2 + x[:, None] ** 2 < 0.05, "float32")
    start = numbers(1, 1, 1.1, n, n) + dam, numbers(2, 0, 0, n, n), numbers(3, 0, 0, n, n)
    return Program(20, (), start, step, lambda h, hu, hv: ((hu * hu + hv * hv) / h).sum())


def cloth(xp, numbers, sizes):
    side, dt = sizes.grid // 4, 0.02

    def norm(d):
        return xp.sqrt((d * d).sum(1))[:, None]

    def step(first, second, rest, free, gravity, v, x):
        d = x[second] - x[first]
        length = norm(d)
        direction = d / length
        parting = ((v[second] - v[first]) * direction).sum(1)[:, None]
        pull = (100 * (length - rest) + 0.5 * parting) * direction
        force = add_at(xp, add_at(xp, xp.zeros_like(x), first, pull), second, -pull)
        v = (v + dt * (force + gravity)) * free
        return v, x + dt * v

    index = arange(xp, numbers, side * side)
    grid = index.reshape(side, side)
    first = xp.concatenate([part.reshape(-1) for part in (grid[:, :-1], grid[:-1], grid[:-1, :-1])])
    second = xp.concatenate([part.reshape(-1) for part in (grid[:, 1:], grid[1:], grid[1:, 1:])])
    flat = cast(xp, xp.stack((index // side, index % side, index * 0), 1), "float32")
    inputs = (first, second, norm(flat[second] - flat[first]), cast(xp, index >= side, "float32")[:, None],
              constant(xp, numbers, (0, 0, -1)))
    start = xp.zeros_like(flat), flat + numbers(1, -0.2, 0.2, side * side, 3)
    return Program(20, inputs, start, step, squares)


def particle_filter(xp, numbers, sizes):
    import numpy

    n = sizes.program // 4
    how = {} if is_numpy(xp) else {"out_int32": True} if is_torch(xp) else {"method": "scan_unrolled"}

    # The time is on the device, so that a new one causes no compilation.
    def step(noise, marks, estimates, x, t):
        seen = 1.7 + 0.5 * xp.sin(t)
        x = 1 + 0.5 * (x - 1) + noise
        likelihood = -0.5 * (x + seen * seen * xp.exp(-x))
        # Not torch.softmax, which gives one long row to one block.
        weights = xp.exp(likelihood - likelihood.max())
        running = xp.cumsum(weights / weights.sum(), 0)
        x = x[xp.searchsorted(running, marks, **how).clip(max=n - 1)]
        return estimates + x.mean(), x, t + 1

    slot, prime = numpy.arange(1, n + 1, dtype="int64"), 16777213
    hashed = constant(xp, numbers, (slot * slot % prime * 10368889 % prime / prime - 0.5) / 2)
    marks = (cast(xp, arange(xp, numbers, n), "float32") + 0.5) / n
    start = numbers(0, 0, 0, 1), numbers(1, 0, 2, n), numbers(0, 1, 1, 1)
    return Program(20, (hashed, marks), start, step, total)


def colour_transfer(xp, numbers, sizes):
    n = sizes.program // 8

    def step(turn, palette, colours, basis):
        projected = basis @ colours
        if is_torch(xp):
            matched = xp.empty_like(projected).scatter_(1, projected.argsort(1), (basis @ palette).sort(1).values)
        elif is_numpy(xp):
            matched = xp.empty_like(projected)
            xp.put_along_axis(matched, projected.argsort(1), xp.sort(basis @ palette, 1), 1)
        else:
            matched = xp.zeros_like(projected).at[xp.arange(3)[:, None], projected.argsort(1)].set(
                xp.sort(basis @ palette, 1), unique_indices=True, mode="promise_in_bounds")
        return colours + 0.5 * (basis.T @ (matched - projected)), turn @ basis

    turn = constant(xp, numbers, ((15, 0, 20), (16, 15, -12), (-12, 20, 9))) / 25
    start = numbers(1, 0, 1, 3, n)
    return Program(10, (turn, numbers(2, 0.4, 1.2, 3, n) ** 2), (start, turn + 0), step,
                   lambda colours, _: squares(colours - start))


def sigma_clipping(xp, numbers, sizes):
    # A mask does the work of the NaNs, since PyTorch has no nanstd.
    def step(frames, centre, spread):
        kept = abs(frames - centre) <= 2 * spread
        count = cast(xp, kept, "float32").sum(0)
        centre = xp.where(kept, frames, 0).sum(0) / count
        return centre, xp.sqrt(xp.where(kept, (frames - centre) ** 2, 0).sum(0) / count)

    shape = 32, sizes.grid // 4, sizes.grid // 8
    frames = numbers(1, 1, 2, *shape) + 20 * numbers(2, 0, 1, *shape) ** 8
    start = frames.mean(0), xp.std(frames, 0, correction=0)
    return Program(10, (frames,), start, step, lambda centre, spread: (centre + spread).sum())


def multidimensional_scaling(xp, numbers, sizes):
    n = sizes.grid

    # Guttman's transform as sums along rows, which the compilers can fuse, unlike a matrix product.
    def step(wanted, x, y):
        dx, dy = x[:, None] - x, y[:, None] - y
        d = xp.sqrt(dx * dx + dy * dy)
        ratio = xp.where(d > 0, wanted / d, 0)
        return (ratio * dx).sum(1) / n, (ratio * dy).sum(1) / n

    axes = numbers(1, 0, 3, n), numbers(20, 0, 2, n), numbers(300, 0, 1, n)
    wanted, moved = xp.sqrt(sum((a[:, None] - a) ** 2 for a in axes)), numbers(4, -1, 1, n, 2)
    start = axes[0] + moved[:, 0], axes[1] + moved[:, 1]
    return Program(20, (wanted,), start, step, lambda x, y: (x * x + y * y).sum())


def american_options(xp, numbers, sizes):
    n, rate, dt, dx = sizes.program // 256, 0.05, 0.002, 0.025

    # A new array, which the compilers can write in one pass.
    def step(strike, price, up, level, down, value):
        held = math.exp(-rate * dt) * (up * value[:, 2:] + level * value[:, 1:-1] + down * value[:, :-2])
        return (xp.concatenate((value[:, :1], xp.maximum(held, strike - price[1:-1]), value[:, -1:]), 1),)

    strike, volatility = numbers(1, 80, 120, n, 1), numbers(2, 0.1, 0.4, n, 1)
    price = 100 * xp.exp((cast(xp, arange(xp, numbers, 256), "float32") - 127) * dx)
    spread, drift = volatility**2 * dt / dx**2, (rate - volatility**2 / 2) * dt / dx
    inputs = strike, price, (spread + drift) / 2, 1 - spread, (spread - drift) / 2
    return Program(40, inputs, ((strike - price).clip(min=0),), step, lambda value: value[:, 127].sum())


def advection(xp, numbers, sizes):
    n, k = sizes.grid, 2 * math.pi / 512

    def step(columns, smoke, u, v):
        x, y = columns - u, columns[:, None] - v
        left, top = xp.floor(x), xp.floor(y)
        s, t = x - left, y - top
        i, j = cast(xp, top, "int32"), cast(xp, left, "int32")

        def carried(field):
            def at(down, right):
                return field[(i + down) % n, (j + right) % n]

            return (1 - t) * ((1 - s) * at(0, 0) + s * at(0, 1)) + t * ((1 - s) * at(1, 0) + s * at(1, 1))

        return carried(smoke), carried(u), carried(v)

    places = cast(xp, arange(xp, numbers, n), "float32")
    sin, cos = xp.sin(k * places), xp.cos(k * places)
    u0, v0 = 1 + 2 * sin * cos[:, None], 0.5 - 2 * cos * sin[:, None]
    start = numbers(1, 0, 1, n, n) * abs(u0), u0, v0
    return Program(20, (places,), start, step, lambda smoke, u, v: (smoke * smoke * (u * u + v * v)).sum())


def deconvolution(xp, numbers, sizes):
    n = sizes.grid

    # Sums of shifted slices, which the compilers can fuse, unlike a convolution of one channel.
    def correlate(a, kernel):
        padded = xp.nn.functional.pad(a, (3, 3, 3, 3)) if is_torch(xp) else xp.pad(a, 3)
        return sum(kernel[i, j] * padded[i:n + i, j:n + j] for i in range(7) for j in range(7))

    def step(seen, kernel, flipped, image):
        return (image * correlate(seen / correlate(image, flipped), kernel),)

    x = cast(xp, arange(xp, numbers, 7), "float32") - 3
    spot = xp.exp(-((x - 0.5) ** 2 + x * x[:, None] + x[:, None] ** 2) / 4)
    kernel = spot / spot.sum()
    flipped = xp.flip(kernel, (0, 1))
    seen = correlate(0.1 + 10 * numbers(1, 0, 1, n, n) ** 64, flipped)
    return Program(10, (seen, kernel, flipped), (seen + 0,), step, squares)


def griffin_lim(xp, numbers, sizes):
    clips, count, size, hop = sizes.program >> 18, 512, 512, 128

    # A sound is kept as blocks of one hop, and four in a row are a frame.
    def spectrogram(window, sound):
        if is_torch(xp):
            return xp.fft.rfft(sound.flatten(1).unfold(1, size, hop) * window)
        return xp.fft.rfft(xp.concatenate([sound[:, i:count + i] for i in range(4)], 2) * window)

    def with_magnitudes(spectrum, wanted):
        if not is_torch(xp):
            return spectrum * (wanted / (abs(spectrum) + 1e-3))
        # As real numbers, since torch.compile fuses no complex ones.
        parts = xp.view_as_real(spectrum)
        scale = wanted / (xp.sqrt(parts[..., 0] ** 2 + parts[..., 1] ** 2) + 1e-3)
        return xp.view_as_complex(parts * scale[..., None])

    def delayed(blocks, i):
        if is_torch(xp):
            return xp.nn.functional.pad(blocks, (0, 0, i, 3 - i))
        return xp.pad(blocks, ((0, 0), (i, 3 - i), (0, 0)))

    def step(window, wanted, sound):
        frames = xp.fft.irfft(with_magnitudes(spectrogram(window, sound), wanted)) * window
        return (sum(delayed(frames[..., i * hop:(i + 1) * hop], i) for i in range(4)) / 1.5,)

    hann = 0.5 - 0.5 * xp.cos(cast(xp, arange(xp, numbers, size), "float32") * (2 * math.pi / size))
    inputs = hann, abs(spectrogram(hann, numbers(1, -1, 1, clips, count + 3, hop)))
    start = numbers(2, -1, 1, clips, count + 3, hop)
    return Program(10, inputs, (start,), step, lambda sound: squares(sound - start))


def gaussian_mixture(xp, numbers, sizes):
    n, k, width = sizes.program // 16, 16, 8

    def step(data, squared, _, weights, means, variances):
        scores = (data @ (means / variances).T - squared @ (0.5 / variances).T
                  + (xp.log(weights) - 0.5 * (means * means / variances + xp.log(variances)).sum(1)))
        evidence = logsumexp(xp, scores, 1)
        shares = xp.exp(scores - evidence[:, None]).T
        counts = shares.sum(1)
        means = shares @ data / counts[:, None]
        return evidence.mean(), counts / n, means, shares @ squared / counts[:, None] - means * means + 1e-3

    centres = numbers(2, -2, 2, k, width)
    noise = [numbers(37 * i * i, -2, 2, n) for i in range(1, width + 1)]
    data = xp.tile(centres, (n // k, 1)) + xp.stack(noise, 1)
    start = (constant(xp, numbers, 0), numbers(0, 1 / k, 1 / k, k), centres + numbers(3, -1, 1, k, width),
             xp.ones_like(centres))
    return Program(10, (data, data * data), start, step, total)


def sinkhorn(xp, numbers, sizes):
    n, m, epsilon = sizes.grid, 2 * sizes.grid, 0.02

    def step(cost, f, g):
        f = epsilon * (math.log(m) - logsumexp(xp, (g - cost) / epsilon, 1))
        return f, epsilon * (math.log(n) - logsumexp(xp, (f[:, None] - cost) / epsilon, 0))

    cost = ((numbers(1, 0, 1, n, 1) - numbers(20, 0, 1.2, m) ** 2) ** 2
            + (numbers(300, 0, 1, n, 1) - numbers(4000, 0.3, 1, m)) ** 2)
    return Program(20, (cost,), (numbers(0, 0, 0, n), numbers(0, 0, 0, m)), step, lambda f, g: f.mean() + g.mean())


def value_iteration(xp, numbers, sizes):
    n, states, interest, patience = sizes.grid // 4, 64, 1.02, 0.95

    def step(wealth, odds, cash, value):
        spent, expected = cash[..., None] - wealth, (odds @ value)[:, None]
        # NumPy would warn of the logarithms that are not used.
        reward = xp.log(spent.clip(min=1e-30) if is_numpy(xp) else spent)
        return (xp.amax(xp.where(spent > 0, reward + patience * expected, -math.inf), 2),)

    wealth = cast(xp, arange(xp, numbers, n), "float32") * (20 / (n - 1))
    shock = cast(xp, arange(xp, numbers, states), "float32") * (2 / (states - 1)) - 1
    odds = softmax(xp, -(shock - 0.9 * shock[:, None]) ** 2 / 0.02)
    cash = interest * wealth + xp.exp(shock)[:, None]
    return Program(20, (wealth, odds, cash), (xp.zeros_like(cash),), step, total)


def epidemic(xp, numbers, sizes):
    n, dt = 64, 0.25

    # A sum of products, which the compilers can fuse, stands for the small matrix product.
    def slope(contacts, y):
        infected, ill, recovered = y[0] * (contacts * y[2]).sum(1), 0.2 * y[1], 0.1 * y[2]
        return xp.stack((-infected, infected - ill, ill - recovered, recovered))

    def step(contacts, y):
        k1 = slope(contacts, y)
        k2 = slope(contacts, y + dt / 2 * k1)
        k3 = slope(contacts, y + dt / 2 * k2)
        k4 = slope(contacts, y + dt * k3)
        return (y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4),)

    seeded = numbers(2, 0, 0.01, n)
    start = xp.stack((1 - seeded, 0 * seeded, seeded, 0 * seeded))
    return Program(100, (numbers(1, 0, 1 / n, n, n),), (start,), step, lambda y: y[3].sum())


def burgers(xp, numbers, sizes):
    n, dt, viscosity = sizes.small, 0.002, 0.05

    def step(derivative, decay, spectrum):
        u = xp.fft.irfft(spectrum)
        return (decay * (spectrum - dt * derivative * xp.fft.rfft(0.5 * u * u)),)

    x = cast(xp, arange(xp, numbers, n), "float32") * (2 * math.pi / n)
    k = cast(xp, arange(xp, numbers, n // 2 + 1), "float32")
    inputs = k * (k < n / 3) * 1j, xp.exp(-viscosity * dt * k * k)
    start = xp.fft.rfft(xp.sin(x) + 0.5 * xp.cos(3 * x) + numbers(1, -0.1, 0.1, n))
    return Program(200, inputs, (start,), step, lambda spectrum: squares(xp.fft.irfft(spectrum)))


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
    "bilateral filter": bilateral_filter,
    "shallow water": shallow_water,
    "cloth": cloth,
    "particle filter": particle_filter,
    "colour transfer": colour_transfer,
    "sigma clipping": sigma_clipping,
    "multidimensional scaling": multidimensional_scaling,
    "American options": american_options,
    "advection": advection,
    "deconvolution": deconvolution,
    "Griffin-Lim": griffin_lim,
    "Gaussian mixture": gaussian_mixture,
    "Sinkhorn": sinkhorn,
    "value iteration": value_iteration,
}
SMALL = {
    "Lorenz": lorenz,
    "small network": small_network,
    "recurrent cell": recurrent_cell,
    "chain of springs": chain_of_springs,
    "softmax regression": softmax_regression,
    "epidemic": epidemic,
    "Burgers": burgers,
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
