"""Imports the libraries of a script, and forks a process for each job.

`channel.rs` describes the messages.
"""

from __future__ import annotations

import _socket
import gc
import os
import sys

from parun_finalization import Finalizer
from parun_generators import GeneratorTracker
from parun_imports import Preloader
from parun_safety import (
    PreloadError,
    call_with_argv_check,
    check_fork_safety,
    list_descriptors,
)

# stdin, stdout, stderr and the request pipe.
JOB_DESCRIPTOR_COUNT = 4
MAX_MESSAGE_LENGTH = 500


class ForkServer:
    def __init__(self) -> None:
        """Takes the arguments of `parun_bootstrap`, and restores `PYTHONPATH`."""
        descriptor, self.stdin_kind, self.target, *search_path = sys.argv[1:]
        # Python 3.9 has no `sys.orig_argv`.
        self.original_argv: list[str] = getattr(sys, "orig_argv", [])
        del self.original_argv[1 - len(sys.argv) :]
        del sys.argv[1:]
        if search_path:
            os.environ["PYTHONPATH"] = search_path[0]
        else:
            del os.environ["PYTHONPATH"]
        os.set_inheritable(int(descriptor), False)
        self.socket = _socket.socket(fileno=int(descriptor))
        self.generator_tracker = GeneratorTracker()

    def serve_until_forked(self) -> None:
        """Returns only in the process of a job."""
        try:
            self.preload_libraries()
        except PreloadError as error:
            self.send_message(f"unavailable {error}")
            os._exit(0)
        self.send_message("ready")
        while True:
            descriptors = self.receive_descriptors()
            try:
                pid = os.fork()
            except OSError as error:
                self.send_message(f"error {error.errno}")
                pid = -1
            if pid == 0:
                return self.initialize_job(descriptors)
            for descriptor in descriptors:
                os.close(descriptor)
            if pid > 0:
                self.supervise_job(pid)

    def preload_libraries(self) -> None:
        finalizer = Finalizer()
        inherited_descriptors = list_descriptors()
        preloader = Preloader(self.target, is_module=sys.argv[0] == "-m")
        with preloader, self.generator_tracker:
            call_with_argv_check(preloader.import_libraries)
        if self.stdin_kind == "pipe" and not os.read(0, 1):
            raise PreloadError("an import reads stdin")
        # parun stops reading the output of the server, which a fork can still cause.
        null_descriptor = os.open(os.devnull, os.O_WRONLY)
        os.dup2(null_descriptor, 1)
        os.dup2(null_descriptor, 2)
        os.close(null_descriptor)
        check_fork_safety(inherited_descriptors)

        objects = gc.get_objects()
        object_types = set(map(type, objects))
        self.generator_tracker.record_unseeded_numpy_generators(objects, object_types)
        finalizer.record_preloaded_modules(object_types)
        objects.clear()
        # A collection in a job would otherwise write to, and thereby copy, nearly every page.
        gc.freeze()

    def send_message(self, message: str) -> None:
        self.socket.send(message[:MAX_MESSAGE_LENGTH].encode(errors="replace"))

    def receive_descriptors(self) -> list[int]:
        """Waits for the next command, and returns its descriptors. Exits at the end of file."""
        buffer_size = _socket.CMSG_SPACE(4 * JOB_DESCRIPTOR_COUNT)
        command, control_messages, _, _ = self.socket.recvmsg(16, buffer_size)
        if not command:
            os._exit(0)
        return [
            fd for _, _, data in control_messages for fd in memoryview(data).cast("i")
        ]

    def supervise_job(self, pid: int) -> None:
        """Reports the stops of the job `pid`, and reaps it once parun no longer uses its ID."""
        os.setpgid(pid, pid)
        self.send_message(f"forked {pid}")
        while True:
            state = os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
            if state is None or state.si_code != os.CLD_STOPPED:
                break
            try:
                if os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOHANG):
                    self.send_message(f"stopped {state.si_status}")
            except ChildProcessError:
                # The job has exited since its stop.
                break
        self.receive_descriptors()
        _, wait_status, usage = os.wait4(pid, 0)
        exit_code = os.waitstatus_to_exitcode(wait_status)
        cpu_microseconds = round((usage.ru_utime + usage.ru_stime) * 1e6)
        self.send_message(
            f"exited {exit_code} {cpu_microseconds} {usage.ru_maxrss * 1024}"
        )

    def initialize_job(self, descriptors: list[int]) -> None:
        self.socket.close()
        *streams, request_pipe = descriptors
        for stream_index, descriptor in enumerate(streams):
            os.dup2(descriptor, stream_index)
            os.close(descriptor)
        self.generator_tracker.reseed_generators()
        # parun writes the request once it can signal this process.
        with open(request_pipe, "rb", buffering=0) as file:
            fields = [os.fsdecode(field) for field in file.readall().split(b"\0")[:-1]]
        if not fields:
            os._exit(1)
        separator_index = fields.index("")
        for variable in fields[:separator_index]:
            name, _, value = variable.partition("=")
            os.environ[name] = value
        arguments = fields[separator_index + 1 :]
        sys.argv.extend(arguments)
        self.original_argv.extend(arguments)
