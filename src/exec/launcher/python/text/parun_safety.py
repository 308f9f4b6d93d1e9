"""Detects the effects of an import that forked jobs would share or lose."""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

STATELESS_DEVICES = ("/dev/null", "/dev/random", "/dev/urandom")
# jemalloc, which PyArrow uses, handles a fork without stopping this thread.
FORK_SAFE_THREAD_NAMES = ("jemalloc_bg_thd",)


class PreloadError(BaseException):
    """The reason why jobs must run normally. `except Exception` in a library does not catch it."""


class ArgumentList(list[str]):
    """A `sys.argv` that records whether anything but the script's name has been read."""

    is_read = False

    def __getitem__(self, index: Any) -> Any:
        self.is_read |= index != 0
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[str]:
        self.is_read = True
        return super().__iter__()

    def __len__(self) -> int:
        self.is_read = True
        return super().__len__()

    def __contains__(self, value: object) -> bool:
        self.is_read = True
        return super().__contains__(value)

    def copy(self) -> list[str]:
        return list(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """`multiprocessing` pickles `sys.argv` for a process that cannot import this class."""
        return list, (list(self),)


def call_with_argv_check(import_libraries: Callable[[], None]) -> None:
    original_list = sys.argv
    sys.argv = arguments = ArgumentList(original_list)
    reference_count = sys.getrefcount(arguments)
    import_libraries()
    if arguments.is_read or sys.argv is not arguments:
        raise PreloadError("an import reads sys.argv")
    # After `from sys import argv`, a library must observe the arguments of each job.
    if sys.getrefcount(arguments) == reference_count:
        sys.argv = original_list


def read_proc_file(name: str) -> str:
    """Returns an empty string for the file of a thread that has exited."""
    try:
        with open(f"/proc/self/{name}", "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def list_descriptors() -> set[tuple[str, str]]:
    """Returns the number and the path of each open file descriptor."""
    links = [f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd")]
    return {(link, os.readlink(link)) for link in links if os.path.lexists(link)}


def has_other_threads() -> bool:
    return any(
        read_proc_file(f"task/{thread_id}/comm").strip()
        not in ("", *FORK_SAFE_THREAD_NAMES)
        for thread_id in os.listdir("/proc/self/task")
        if int(thread_id) != os.getpid()
    )


def has_threads_after_fork() -> bool:
    """A library that supports forking, such as OpenBLAS, stops its threads before each fork."""
    pid = os.fork()
    if pid == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    # A thread remains in /proc for a short time after it has been joined.
    for _ in range(20):
        if not has_other_threads():
            return False
        time.sleep(0.005)
    return True


def check_fork_safety(inherited_descriptors: set[tuple[str, str]]) -> None:
    for _, path in list_descriptors() - inherited_descriptors:
        if path not in STATELESS_DEVICES:
            raise PreloadError(f"an import leaves {path} open")
    if read_proc_file(f"task/{os.getpid()}/children"):
        raise PreloadError("an import starts a process")
    if " rw-s " in read_proc_file("maps"):
        raise PreloadError("an import creates shared memory")
    # The first job to exit would delete the file. `tempfile` sets this when it creates one.
    if getattr(sys.modules.get("tempfile"), "_name_sequence", None):
        raise PreloadError("an import creates a temporary file")
    if has_other_threads() and has_threads_after_fork():
        raise PreloadError("an import starts a thread")
