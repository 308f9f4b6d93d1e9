"""Replaces this interpreter with one that runs the user's command and loads `sitecustomize`.

The arguments are the kind of stdin ("null" or "pipe"), and then SCRIPT or -m MODULE. stdin is the
socket to parun.
"""

import os
import sys


def find_startup_obstacle(hook_directory: str, options: "list[bytes]") -> str:
    """Returns why the next interpreter would not load the hook, or an empty string."""
    if sys.hexversion < 0x03090000:
        return "it requires Python 3.9 or later"
    if sys.flags.isolated or sys.flags.no_site or sys.flags.inspect:
        return "it cannot be used with Python's options -I, -S and -i"
    if sys.flags.ignore_environment:
        if any(word.startswith(b"-") and b"E" in word for word in options):
            return "it requires Python's option -E as a separate word"
        for name in os.environ:
            if name.startswith("PYTHON"):
                return "Python's option -E is specified, and " + name + " is set"
    if os.pathsep in hook_directory:
        return "the path of the temporary directory contains a colon"
    return ""


def read_proc_strings(name: str) -> "list[bytes]":
    """Returns the original argv or environment, which Python modifies during its startup."""
    with open("/proc/self/" + name, "rb") as file:
        return file.read().split(b"\0")[:-1]


def replace_stdin(stdin_kind: str) -> None:
    """Opens a stdin of the same kind as a job's, because `sys.stdin` caches its properties."""
    if stdin_kind == "pipe":
        # The server detects an import that reads stdin by the absence of this byte.
        descriptor, write_end = os.pipe()
        os.write(write_end, b"\n")
    else:
        descriptor = os.open(os.devnull, os.O_RDONLY)
    os.dup2(descriptor, 0)


def exec_server() -> None:
    bootstrap_path, stdin_kind, *target = sys.argv
    hook_directory = os.path.dirname(bootstrap_path)
    # -E would hide the hook's PYTHONPATH, and has no other variable to ignore.
    interpreter_words = [
        word for word in read_proc_strings("cmdline")[: -len(sys.argv)] if word != b"-E"
    ]
    obstacle = find_startup_obstacle(hook_directory, interpreter_words)
    if obstacle:
        os.write(0, b"unavailable " + obstacle.encode())
        return
    socket_descriptor = os.dup(0)
    os.set_inheritable(socket_descriptor, True)
    replace_stdin(stdin_kind)

    variables = (entry.partition(b"=") for entry in read_proc_strings("environ"))
    environment = {name: value for name, _, value in variables if name}
    hook_arguments = [str(socket_descriptor), stdin_kind, target[-1]]
    search_path = os.environ.get("PYTHONPATH")
    if search_path is not None:
        hook_arguments.append(search_path)
    hook_search_path = os.pathsep.join(filter(None, [hook_directory, search_path]))
    environment[b"PYTHONPATH"] = os.fsencode(hook_search_path)
    arguments = interpreter_words + [
        os.fsencode(word) for word in target + hook_arguments
    ]
    os.execve(sys.executable, arguments, environment)


exec_server()
