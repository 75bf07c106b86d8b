"""Pickles that later versions can open: a class's public name, a version, and plain state.

Users' pickles name `gpulink.pickling.restore`, so that function must never move or change its arguments. They
name nothing else of gpulink, which leaves every class free to move and to change its attributes.
"""

from __future__ import annotations

from typing import Any, ClassVar

from gpulink.errors import InputError
from gpulink.pickling.classes import class_named, public_name
from gpulink.pickling.first_release import set_old_state


class PlainPickle:
    """A base of the classes that users may pickle. Each must also be listed in classes.py.

    Plain state is made of built-in values, NumPy, Arrow and pandas data, the user's own objects, and other
    objects of this kind. By default it is the instance's attributes.
    """

    # Raise this when the state changes, and convert the older states in `restore`.
    _pickle_version: ClassVar[int] = 1

    def _plain_state(self) -> dict[str, Any]:
        return dict(vars(self))

    def _set_plain_state(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __reduce__(self) -> tuple[Any, ...]:
        # A user's subclass has no public name of ours, and is pickled by its own path.
        return restore, (public_name(type(self)) or type(self), self._pickle_version, self._plain_state())

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Only the pickles of gpulink 0.1.0 call this. They hold the attributes that the class had then."""
        set_old_state(self, attributes)


def restore(kind: str | type, version: int, state: dict[str, Any]) -> Any:
    """Return the object that a pickle describes."""
    cls: Any = class_named(kind) if isinstance(kind, str) else kind
    latest = getattr(cls, "_pickle_version", 1)  # A named tuple can have no base class to give it one.
    if version > latest:
        raise InputError(
            f"this {cls.__name__} was pickled by a later gpulink, in format version {version}; "
            f"this one reads versions up to {latest}: upgrade gpulink"
        )
    if issubclass(cls, tuple):  # A named tuple cannot be filled in after it is made.
        return cls(**state)
    instance = cls.__new__(cls)
    instance._set_plain_state(state)
    return instance
