"""The peers behind one interface. On the CPU, NumPy stands in for CuPy."""

import contextlib
import functools
import importlib

import measure


class Library:
    """A peer that may be missing or may raise: either is noted, and the run goes on."""

    def __init__(self, name, module, device):
        self.name, self.module, self.device = name, module, device
        self.on_gpu = device != "cpu"
        self.errors = set()

    @functools.cached_property
    def api(self):
        """The imported module, or None."""
        try:
            api = importlib.import_module(self.module)
            self.start(api)
        except Exception as error:
            measure.note(f"{self.name} is missing ({measure.describe(error)}).")
            return None
        package = importlib.import_module(self.module.partition(".")[0])
        if hasattr(package, "__version__"):
            measure.note(f"{self.name} {package.__version__}.")
        return api

    def start(self, api):
        """Selects the device."""

    @contextlib.contextmanager
    def trying(self, work, form):
        """Gives whether the library is there, and notes what it raises."""
        try:
            yield self.api is not None
        except Exception as error:
            reason = measure.describe(error)
            if reason not in self.errors:
                self.errors.add(reason)
                measure.note(f"{form} raised, first in '{work}' ({reason}).")

    def compare(self, work, prepare, form=None, per_call=1):
        """Times the function that `prepare()` returns, which does the work `per_call` times."""
        form = form or self.name
        with self.trying(work, form) as present:
            if present:
                measure.record(work, form, measure.seconds(prepare(), self.wait) / per_call)

    def compare_on_random(self, work, function, *shapes):
        """Times `function` on random float32 arrays of the given shapes."""
        self.compare(work, lambda: functools.partial(function, *map(self.random, shapes)))


class Torch(Library):
    def __init__(self, device):
        super().__init__("PyTorch", "torch", device)

    def start(self, api):
        api.set_grad_enabled(False)
        if self.on_gpu:
            api.cuda.set_device(self.device)

    def wait(self):
        if self.on_gpu:
            self.api.cuda.synchronize()

    def random(self, shape):
        return self.api.rand(shape, device=self.device)

    def upload(self, host):
        return self.api.from_numpy(host).to(self.device)


class Jax(Library):
    def __init__(self, device):
        super().__init__("JAX", "jax.numpy", device)

    def start(self, api):
        self.jax = importlib.import_module("jax")
        self.jax.config.update("jax_default_matmul_precision", "float32")
        kind, _, number = self.device.partition(":")
        self.place = self.jax.devices(kind)[int(number or 0)]

    def wait(self):
        """Each program ends by reading a number."""

    def upload(self, host):
        return self.jax.device_put(host, self.place)


class CuPy(Library):
    def __init__(self, device):
        super().__init__(*(("NumPy", "numpy") if device == "cpu" else ("CuPy", "cupy")), device)

    def start(self, api):
        if self.on_gpu:
            api.cuda.Device(int(self.device.partition(":")[2])).use()

    def wait(self):
        if self.on_gpu:
            self.api.cuda.runtime.deviceSynchronize()

    def random(self, shape):
        if self.on_gpu:
            return self.api.random.random(shape, dtype=self.api.float32)
        return self.api.random.random(shape).astype(self.api.float32)

    def upload(self, host):
        return self.api.asarray(host)
