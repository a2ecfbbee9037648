"""The work of bench/cases/algebra.lua."""

from functools import partial

import numpy as np

from adapters import Library

SYSTEMS = 10000


def normal(*shape):
    return np.random.default_rng(1).standard_normal(shape, dtype="float32")


def call(peer, function, *hosts):
    return partial(function, *map(peer.upload, hosts))


def halves(peer, n):
    a = peer.api.asarray(peer.upload(normal(n, n)), dtype=peer.api.float16)
    return partial(peer.api.matmul, *(peer.api.stack([a] * 64) for _ in range(2)))


def convolutions(torch, cupy, grid):
    work, image, kernel = "7 x 7 convolution", normal(grid, grid), normal(7, 7)

    def by_cudnn():
        torch.api.backends.cudnn.benchmark = True
        convolve = partial(torch.api.nn.functional.conv2d, padding="same")
        return call(torch, convolve, image[None, None], kernel[None, None])

    torch.compare(work, by_cudnn)
    images = Library("ndimage", ("cupyx." if cupy.on_gpu else "") + "scipy.ndimage", "cpu").api
    if images:
        cupy.compare(work, lambda: call(cupy, partial(images.convolve, mode="constant"), image, kernel))


def run(torch, cupy, sizes):
    n, grid = sizes.matmul // 2, sizes.grid
    a = normal(n, n)
    definite = a @ a.T + n * np.eye(n, dtype="float32")
    systems = normal(SYSTEMS, 8, 8) + 8 * np.eye(8, dtype="float32")
    signal = normal(grid * grid).astype("complex64")
    for peer in filter(lambda peer: peer.api, (torch, cupy)):
        linalg, fft = peer.api.linalg, peer.api.fft
        for work, *job in (
            ("solve", linalg.solve, a, normal(n)),
            ("cholesky", linalg.cholesky, definite),
            ("eigh", linalg.eigh, definite),
            ("svd", linalg.svd, a),
            ("10,000 solves of 8 x 8", linalg.solve, systems, normal(SYSTEMS, 8, 1)),
            ("fft", fft.fft, signal),
            ("fft of a grid", fft.fft2, signal.reshape(grid, grid)),
        ):
            peer.compare(work, partial(call, peer, *job))
        if peer.on_gpu:
            peer.compare("float16 matmul, batched", partial(halves, peer, n // 2))
    convolutions(torch, cupy, grid)
