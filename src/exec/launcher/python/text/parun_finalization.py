"""Skips the destruction of the preloaded modules if a job cannot observe it.

That destruction copies most pages of the server, which takes longer than a short job.
"""

from __future__ import annotations

import _io
import _thread
import atexit
import gc
import sys


class Finalizer:
    def __init__(self) -> None:
        """Must precede the imports, so that its `atexit` callback runs after theirs."""
        self.startup_module_names = set(sys.modules)
        self.preloaded_module_names: list[str] = []
        self.requires_destruction = atexit._ncallbacks() > 0
        # This cycle is frozen, so the objects in it are never deallocated.
        self.retained_objects: list[object] = []
        self.retained_objects.append(self.retained_objects)
        atexit.register(self.prepare_finalization)

    def record_preloaded_modules(self, object_types: set[type]) -> None:
        """`object_types` holds the type of each object of the server."""
        self.preloaded_module_names = list(
            sys.modules.keys() - self.startup_module_names
        )
        self.requires_destruction |= any(
            hasattr(find_destructor(object_type), "__code__")
            for object_type in object_types
        )

    def prepare_finalization(self) -> None:
        if self.requires_destruction or _thread._count() or has_pending_destructor():
            # A preloaded module may hold the last reference to an unclosed file.
            gc.unfreeze()
            return
        # The interpreter clears each module that is in `sys.modules` and still referenced.
        self.retained_objects.extend(sys.modules.values())
        for name in self.preloaded_module_names:
            sys.modules.pop(name, None)


def find_destructor(object_type: type) -> object:
    """Avoids `getattr`, which can run the code of a metaclass."""
    for base in object_type.__mro__:
        if "__del__" in vars(base):
            return vars(base)["__del__"]
    return None


def has_pending_destructor() -> bool:
    """Returns whether the job has created a live object with `__del__`, except a closed file."""
    objects = gc.get_objects()
    types = set(filter(find_destructor, set(map(type, objects))))
    return any(not is_closed_file(each) for each in objects if type(each) in types)


def is_closed_file(candidate: object) -> bool:
    try:
        return isinstance(candidate, _io._IOBase) and candidate.closed
    except (AttributeError, ValueError):
        # The file is detached or incompletely initialized.
        return False
