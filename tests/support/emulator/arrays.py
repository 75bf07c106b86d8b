"""NumPy behind CuPy's restrictions: no mixing with host arrays, and no name or keyword that CuPy lacks.

Whatever would make CuPy copy to or from the host is logged. It waits for the GPU at every download, including
those that its own functions make, such as of the length of their result.
"""

import inspect
import itertools
import operator
import re
import traceback
import types
import warnings
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy.sparse

try:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import cupy
        import cupyx.scipy.sparse as cupy_sparse
except ImportError:  # There is no CuPy for macOS. Mixing host and device arrays is still refused.
    cupy, cupy_sparse = np, scipy.sparse

POISONS = itertools.cycle([0xA5, 0x5A, 0x5A])
downloads = []  # the size in bytes of everything that has crossed to the host
_logs = []


class Transfer(NamedTuple):
    direction: str  # "up" or "down"
    size: int  # in bytes
    cause: str
    place: str  # the line of gpulink behind it


@contextmanager
def logged_transfers():
    """Yield a list that collects the transfers made in this block."""
    _logs.append([])
    try:
        yield _logs[-1]
    finally:
        _logs.pop()


def log_transfer(direction, size, cause):
    if direction == "down":
        downloads.append(size)
    for log in _logs:
        log.append(Transfer(direction, size, cause, calling_line()))


def calling_line():
    for frame, line in traceback.walk_stack(None):
        module = frame.f_globals.get("__name__", "")
        if module.startswith("gpulink.") and module != "gpulink.device.base":
            return f"{module}:{line}"
    return "outside gpulink"


def _repeat_waits(a, repeats, axis=None):
    """CuPy downloads the total and the minimum of an array of counts."""
    return min(len(repeats), 2) if isinstance(repeats, (DeviceArray, list, tuple)) else 0


def _unique_waits(ar, return_index=False, return_inverse=False, return_counts=False, **_):
    return (1 + return_index + return_counts) * (ar.size > 0)


def _waits_once(array, *_, **__):
    return int(array.size > 0)


# How many numbers each of CuPy 14.2's functions, and the method of that name, downloads implicitly.
# Sorting, partition, searchsorted, isin, count_nonzero, take, cumsum and ufunc.at download none.
HIDDEN_WAITS = {
    **dict.fromkeys(("nonzero", "flatnonzero", "argwhere", "extract", "place"), _waits_once),
    **dict.fromkeys(("nanmin", "nanmax", "histogram", "delete", "union1d", "unravel_index"), _waits_once),
    "compress": lambda *_, **__: 1,
    "where": lambda condition, *choices: 0 if choices else _waits_once(condition),
    "bincount": lambda x, *_, **__: 1 + _waits_once(x),  # whether any is negative, and the greatest
    "repeat": _repeat_waits,
    "unique": _unique_waits,
}


def _refuse(condition, what):
    if condition:
        raise NotImplementedError(f"CuPy does not support {what}")


def _sorting(*_, kind=None, **__):
    _refuse(kind not in (None, "stable"), f"sorting with {kind=}")


def _searching(a, v, *_, **__):
    _refuse(not isinstance(v, (DeviceArray, int, float)), f"searching for a {type(v).__name__}")


def _joining(parts, *_, **__):
    _refuse(not all(isinstance(part, DeviceArray) for part in parts), "joining anything but its own arrays")


def _interpolating(x, *_, **__):
    _refuse(not x._held.flags.c_contiguous, "interpolating at a strided array")


def _diagonalising(a, *_, **__):
    _refuse(a.ndim > 2 and a.shape[-1] > 32, "a stack of large matrices, except by Jacobi's slow method")


# What CuPy 14.2 refuses, or does far too slowly, although the signature allows it.
REFUSALS = {
    **dict.fromkeys(("sort", "argsort"), _sorting),
    **dict.fromkeys(("concatenate", "stack"), _joining),
    "searchsorted": _searching,
    "interp": _interpolating,
    "eigh": _diagonalising,
}
_WORDS = ("int32", "uint32", "uint64", "int64")
SCATTERED_TYPES = {
    **dict.fromkeys(("add", "maximum", "minimum"), (*_WORDS, "float32", "float64")),
    **dict.fromkeys(("bitwise_and", "bitwise_or", "bitwise_xor"), _WORDS),
    "subtract": _WORDS[:2],
}


@cache
def _signature(function):
    """Return a CuPy function's signature. A compiled method has it in the first line of its docstring."""
    if isinstance(function, types.FunctionType):
        return inspect.signature(function)
    if isinstance(function, types.MethodDescriptorType) and cupy is not np:
        listed = re.match(r"[\w.]+\((.*)\)", function.__doc__ or "")
        if listed:  # A parameter may follow its C type, and only the presence of a default matters.
            untyped = re.sub(r"=[^,]+", "=None", re.sub(r"\w+ (?=\w)", "", listed[1]))
            return inspect.signature(eval(f"lambda {untyped}: None"))
    return None


def require_signature(function, arguments, keywords):
    if callable(function) and (signature := _signature(function)):
        signature.bind(*arguments, **keywords)


def on_host(value):
    """Return the NumPy arrays behind device arrays. Raise if given a host array."""
    if isinstance(value, OnOtherCard):
        raise ValueError("The device where the array resides (1) is different from the current device (0)")
    if isinstance(value, Held):
        return value._held
    if isinstance(value, np.ndarray) and value.ndim > 0:
        raise TypeError("Unsupported type numpy.ndarray: a host array met a device array")
    if type(value) in (list, tuple):
        return type(value)(map(on_host, value))
    return value


def on_device(value):
    if isinstance(value, (np.ndarray, np.generic)):
        return DeviceArray(np.asarray(value))
    if scipy.sparse.issparse(value):
        return DeviceSparse(value)
    if isinstance(value, (list, tuple)) and not all(isinstance(item, int) for item in value):
        return (list if isinstance(value, list) else tuple)(map(on_device, value))
    return value


def through_device(function, like=None, owner=()):
    """Wrap `function` for device arrays. It accepts only the arguments that CuPy's `like` accepts."""
    name = getattr(function, "__name__", "")

    def call(*arguments, **keywords):
        require_signature(like, (*owner, *arguments), keywords)
        if name in REFUSALS:
            REFUSALS[name](*owner, *arguments, **keywords)
        if owner and name in ("sort", "partition"):
            _refuse(not owner[0]._held.flags.c_contiguous, "sorting a strided array in place")
        with np.errstate(all="ignore"):
            result = function(*on_host(arguments), **{key: on_host(value) for key, value in keywords.items()})
        for _ in range(HIDDEN_WAITS[name](*owner, *arguments, **keywords) if name in HIDDEN_WAITS else 0):
            log_transfer("down", 8, name)
        return on_device(result)

    return call


def _index(key):
    """CuPy does take host arrays as indexes."""
    if isinstance(key, tuple):
        return tuple(map(_index, key))
    return key if isinstance(key, np.ndarray) else on_host(key)


def _logged_index(key):
    """An index from the host is uploaded, and a mask's number of trues is downloaded."""
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, (np.ndarray, list)):
            part = np.asarray(_index(part))
            log_transfer("up", part.nbytes, "index")
        if isinstance(part, (np.ndarray, DeviceArray)) and part.dtype == bool and part.size:
            log_transfer("down", 8, "mask")
    return _index(key)


class Card(NamedTuple):
    id: int

    def synchronize(self):
        pass


SPARSE_FIELDS = ("data", "indices", "indptr", "row", "col")  # Only instances have these.


class Held:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, held):
        object.__setattr__(self, "_held", held)

    def __reduce__(self):
        return type(self), (self._held,)

    def __repr__(self):
        return f"device {self._held!r}"

    def __array__(self, *arguments, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed: use device.to_host")

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        is_dense = isinstance(self, DeviceArray)
        like = cupy.ndarray if is_dense else getattr(cupy_sparse, type(self._held).__name__)
        if not hasattr(like, name) and (is_dense or name not in SPARSE_FIELDS):
            raise AttributeError(f"CuPy's {like.__name__} has no {name}")
        value = getattr(self._held, name)
        if not callable(value):
            return on_device(value)
        on_host(self)
        return through_device(value, getattr(like, name), owner=[self])

    def __setattr__(self, name, value):
        setattr(self._held, name, on_host(value))

    def __getitem__(self, key):
        return on_device(self._held[_logged_index(key)])

    def __setitem__(self, key, value):
        key, value = _logged_index(key), on_host(value)
        is_scatter = isinstance(key, np.ndarray) and key.ndim == 1 and key.dtype != bool
        if is_scatter and np.shape(value) == key.shape and self._held.ndim == 1:
            key, value = key[::-1], value[::-1]  # In NumPy the last of equal indexes wins, and in CuPy any.
        self._held[key] = value


def _power(base, exponent):
    """CuPy has no shortcut for squares, and CUDA's power of a float32 may miss the last bit."""
    result = np.asarray(base**exponent)
    if result.dtype != np.float32:
        return result
    return np.where(result.view(np.int32) % 4 == 1, np.nextafter(result, np.float32(0)), result)


def _operator(name, reflected=False):
    call = through_device(_power if name == "pow" else getattr(operator, f"__{name}__"))
    return (lambda self, other: call(other, self)) if reflected else (lambda *operands: call(*operands))


for _name in "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split():  # noqa: SIM905
    setattr(Held, f"__{_name}__", _operator(_name))
    setattr(Held, f"__i{_name}__", _operator(f"i{_name}"))
    setattr(Held, f"__r{_name}__", _operator(_name, reflected=True))
for _name in "lt le gt ge eq ne neg pos abs invert".split():  # noqa: SIM905
    setattr(Held, f"__{_name}__", _operator(_name))


class DeviceSparse(Held):
    def get(self):
        log_transfer("down", self._held.data.nbytes, "get")
        return self._held.copy()


class DeviceArray(Held):
    device = Card(0)

    def get(self):
        log_transfer("down", self._held.nbytes, "get")
        return self._held.copy()

    def item(self):
        return self.get().item()

    def tolist(self):
        return self.get().tolist()

    def __len__(self):
        return len(self._held)

    def __iter__(self):
        return map(on_device, self._held)

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __format__(self, spec):
        return format(self.get(), spec)

    def __divmod__(self, other):
        return self // other, self % other


class OnOtherCard(DeviceArray):
    """An array that can only be sliced and copied."""

    device = Card(1)

    def __getitem__(self, key):
        return OnOtherCard(self._held[key])

    def copy(self):
        return DeviceArray(self._held.copy())


class DeviceUfunc:
    def __init__(self, ufunc):
        self._ufunc = ufunc

    def __call__(self, *arguments, **keywords):
        if "where" in keywords:
            raise TypeError("CuPy's ufuncs take no where=")
        return through_device(self._ufunc)(*arguments, **keywords)

    def __getattr__(self, method):
        supported = {
            "reduce": ("add", "multiply", "maximum", "minimum"),
            "accumulate": ("add", "multiply"),
            "reduceat": ("add",),
            "at": SCATTERED_TYPES,
        }
        if method != "outer" and self._ufunc.__name__ not in supported.get(method, ()):
            raise AttributeError(f"CuPy has no {self._ufunc.__name__}.{method}")
        call = through_device(getattr(self._ufunc, method))

        def scatter(target, *rest):
            if target.dtype.name not in SCATTERED_TYPES[self._ufunc.__name__]:
                raise TypeError(f"cupy.{self._ufunc.__name__}.at does not support {target.dtype}")
            return call(target, *rest)

        return scatter if method == "at" else call


class DeviceModule:
    """A view of `module` without the names that CuPy's `like` lacks."""

    def __init__(self, module, like):
        self._module, self._like = module, like

    def __getattr__(self, name):
        like, value = getattr(self._like, name), getattr(self._module, name)
        if isinstance(value, types.ModuleType):
            return DeviceModule(value, like)
        if isinstance(value, np.ufunc):
            return DeviceUfunc(value)
        is_dtype = isinstance(value, type) and issubclass(value, (np.generic, np.dtype, Exception))
        return through_device(value, like) if callable(value) and not is_dtype else value


class ArrayModule(DeviceModule):
    ndarray = DeviceArray

    def asarray(self, values, dtype=None, order=None):
        if isinstance(values, DeviceArray):
            return DeviceArray(np.asarray(values._held, dtype=dtype, order=order))
        return self.array(values, dtype, order=order)

    def array(self, values, dtype=None, order=None):
        array = np.array(_index(values), dtype=dtype, order=order)
        if array.dtype.kind not in "biufc":
            raise ValueError(f"Unsupported dtype {array.dtype}")
        if array.ndim and not isinstance(values, DeviceArray):  # CuPy fills in a scalar with a kernel
            log_transfer("up", array.nbytes, "asarray")
        return DeviceArray(array)

    def empty(self, shape, dtype=float, order="C"):
        array = np.empty(on_host(shape), dtype, order)
        # Garbage exposes unwritten elements. Some faults show only with negative values, some with positive.
        array.ravel("K").view(np.uint8)[:] = 1 if array.dtype == bool else next(POISONS)
        return DeviceArray(array)

    def empty_like(self, array, dtype=None):
        return self.empty(array.shape, array.dtype if dtype is None else dtype)


xp = ArrayModule(np, cupy)
sparse = DeviceModule(scipy.sparse, cupy_sparse)
