"""The query of bench/cases/events.lua, in Awkward Array."""

import numpy as np

import measure
from adapters import Library


def uniform(count, seed):
    i = np.arange(1, count + 1)
    return (((i + seed) * i // 7 * seed % 1000003 + 0.5) / 1000003).astype("float32")


def prepare(ak, arrays, backend, events):
    counts = (uniform(events, 3) * 5).astype("int64")
    size = counts.sum()
    fields = {
        "pt": 5 - 25 * np.log(uniform(size, 101)),
        "eta": uniform(size, 211) * 5 - 2.5,
        "phi": uniform(size, 307) * 2 * np.pi,
        "charge": uniform(size, 401) > 0.5,
    }
    muons = ak.to_backend(ak.unflatten(ak.zip(fields), counts), backend)
    missing = arrays.asarray(uniform(events, 503) * 150)

    def query():
        a, b = ak.unzip(ak.combinations(muons, 2))
        mass = np.sqrt(2 * a.pt * b.pt * (np.cosh(a.eta - b.eta) - np.cos(a.phi - b.phi)))
        passed = ak.any((a.charge != b.charge) & (mass >= 60) & (mass <= 120), axis=1)
        return int(arrays.histogram(missing[passed.layout.data], 100, (0, 150))[0].sum())

    measure.answer("muon query", "Awkward", query())
    return query


def run(torch, cupy, sizes):
    ak = Library("Awkward", "awkward", "cpu").api
    backend = "cuda" if cupy.on_gpu else "cpu"
    if ak:
        cupy.compare("muon query", lambda: prepare(ak, cupy.api, backend, sizes.list), "Awkward")
