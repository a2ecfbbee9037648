"""Trades arrays with NumPy, PyTorch or CuPy, in one process that embeds Lua.

    python3 spec/host/peers.py numpy|torch|cupy [--check]

LUA_LIBRARY names Lua's shared library.
"""
import ctypes
import gc
import importlib
import os
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_void_p, py_object, pythonapi

import numpy

NAME = sys.argv[1]
peer = importlib.import_module(NAME)
numpy.zeros(1).__dlpack__(max_version=(1, 0))
lua = ctypes.CDLL(os.environ.get("LUA_LIBRARY") or "liblua5.4.so.0", ctypes.RTLD_GLOBAL)
if "--check" in sys.argv:
    print("ready")
    sys.exit()

FRESH, USED = b"dltensor_versioned", b"used_dltensor_versioned"
pythonapi.PyCapsule_GetPointer.restype = c_void_p
pythonapi.PyCapsule_New.restype = py_object
lua.luaL_newstate.restype = lua.lua_touserdata.restype = c_void_p
lua.lua_tolstring.restype = c_char_p
L = c_void_p(lua.luaL_newstate())
if hasattr(lua, "luaL_openlibs"):
    lua.luaL_openlibs(L)
else:
    lua.luaL_openselectedlibs(L, -1, 0)


def run(chunk, pointer=None):
    """Leaves the chunk's result on Lua's stack."""
    lua.lua_settop(L, 0)
    status = lua.luaL_loadstring(L, chunk.encode())
    lua.lua_pushlightuserdata(L, c_void_p(pointer))
    if status or lua.lua_pcallk(L, 1, 1, 0, None, None):
        raise RuntimeError(lua.lua_tolstring(L, -1, None).decode())


def text(chunk):
    run(chunk)
    return lua.lua_tolstring(L, -1, None).decode()


class Api(ctypes.Structure):
    _fields_ = [
        ("version", c_int),
        ("others", c_void_p * 5),
        ("to_dlpack", ctypes.CFUNCTYPE(c_char_p, c_void_p, c_int, c_void_p, POINTER(c_void_p))),
        ("from_dlpack", ctypes.CFUNCTYPE(c_char_p, c_void_p, c_void_p, c_void_p)),
    ]


run("cuda = require 'cuda' return debug.getregistry()['lua-cuda api']")
api = Api.from_address(lua.lua_touserdata(L, -1))


def give(array, stream=None):
    """Makes the array Lua's global `a`: through the header if there is a stream."""
    unordered = {} if NAME == "numpy" else {"stream": -1}
    capsule = py_object(array.__dlpack__(max_version=(1, 0), **unordered))
    pointer = pythonapi.PyCapsule_GetPointer(capsule, FRESH)
    if stream is None:
        run("a = cuda.from_dlpack(...)", pointer)
    else:
        assert api.from_dlpack(L, pointer, stream) is None
        lua.lua_setglobal(L, b"a")
    pythonapi.PyCapsule_SetName(capsule, USED)


class Export:
    def __init__(self, expression, stream):
        self.expression, self.stream = expression, stream

    def __dlpack_device__(self):
        return (1 if NAME == "numpy" else 2, 0)

    def __dlpack__(self, **ignored):
        if self.stream is None:
            run(f"return ({self.expression}):to_dlpack()")
            pointer = c_void_p(lua.lua_touserdata(L, -1))
        else:
            run(f"return {self.expression}")
            pointer = c_void_p()
            assert api.to_dlpack(L, -1, self.stream, byref(pointer)) is None
        return pythonapi.PyCapsule_New(pointer, FRESH, None)


def take(expression, stream=None):
    return peer.from_dlpack(Export(expression, stream))


def make(values, dtype):
    if NAME == "torch":
        return peer.as_tensor(values).to(getattr(peer, dtype)).cuda()
    return peer.asarray(values.astype(dtype))


def on_host(array):
    if NAME == "torch":
        return array.cpu().to(peer.complex128).numpy()
    return (array.get() if NAME == "cupy" else array).astype(complex)


def trade_layouts(dtype):
    whole = make(numpy.arange(24).reshape(2, 3, 4) % 7, dtype)
    views = [whole, whole[1], whole[:, 1:, ::2], whole[1].T, whole[:, :0], whole[1, 2, 3, ...]]
    for view in views + ([] if NAME == "torch" else [whole[::-1, :, ::-2]]):
        give(view)
        shape = ",".join(map(str, view.shape))
        assert text("return a.dtype .. table.concat(a.shape, ',')") == dtype + shape
        values = text("return table.concat(a:astype('complex128'):real():copy()"
                      ":reshape(a.size):totable(), ' ')")
        assert list(map(float, values.split())) == on_host(view).real.ravel().tolist()
        for back in take("a"), take("a:copy()"), take("a:transpose():copy():transpose()"):
            assert back.dtype == view.dtype and back.shape == view.shape
            assert (on_host(back) == on_host(view)).all()
    give(whole[1, 1:])
    run("a:set(cuda.zeros(1, a.dtype)) cuda.synchronize()")
    assert not on_host(whole[1, 1:]).any() and on_host(whole[1, 0]).any()
    run("b = cuda.zeros(3, a.dtype)")
    take("b:slice(2)")[...] = make(numpy.ones(2), dtype)
    assert on_host(take("b")).tolist() == [0, 1, 1]


def check_lifetimes():
    array = make(numpy.ones(3), "float32")
    references = sys.getrefcount(array)
    give(array)
    run("a:free()")
    assert sys.getrefcount(array) == references
    if NAME == "numpy":
        give(numpy.broadcast_to(array, (2, 3)))
        assert "read-only" in text("return select(2, pcall(a.fill, a, 0))")
        assert not take("a").flags.writeable


def keep_busy(stream):
    if NAME == "torch":
        peer.cuda._sleep(200_000_000)
        return stream.cuda_stream
    spin = "long long end = clock64() + 200000000; while (clock64() < end) {}"
    peer.RawKernel(f'extern "C" __global__ void spin() {{ {spin} }}', "spin")((1,), (1,), ())
    return stream.ptr


def trade_pending_work():
    """Each side is a tenth of a second behind when the other takes its array."""
    stream = peer.cuda.Stream() if NAME == "torch" else peer.cuda.Stream(non_blocking=True)
    run("spin = cuda.kernel [[__global__ void spin() {"
        "long long end = clock64() + 200000000; while (clock64() < end) {} }]]")
    with peer.cuda.stream(stream) if NAME == "torch" else stream:
        for by_header in False, True, False, True:  # the second time, no kernel has to be loaded
            array = make(numpy.zeros(1000), "float32")
            handle = keep_busy(stream)
            array += 1
            give(array, handle if by_header else None)
            assert text("return a:sum()") == "1000.0"
            run("b = cuda.zeros(1000) cuda.synchronize() spin:launch(1) b:add(2, b)")
            assert float(take("b", handle if by_header else None).sum()) == 2000


DTYPES = ["bool", "float16", "float32", "float64", "complex64", "complex128"]
DTYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
for each in DTYPES + (["bfloat16"] if NAME == "torch" else []):
    trade_layouts(each)
check_lifetimes()
if NAME != "numpy":
    trade_pending_work()
survivor = take("cuda.range(1, 3)")
lua.lua_close(L)
assert on_host(survivor).tolist() == [1, 2, 3]
del survivor
gc.collect()
print("ok")
