"""Runs the fork server during the startup of the interpreter.

Only a forked job returns from this module. Its interpreter then completes the startup and runs the
script, so `__main__`, tracebacks and the exit are those of a normal run.
"""

import os
import site
import sys


def remove_hook() -> None:
    """Removes this module and its siblings from the import system."""
    directory = os.path.dirname(__file__)
    sys.path.remove(directory)
    sys.path_importer_cache.pop(directory, None)
    for name in list(sys.modules):
        if name == __name__ or name.startswith("parun_"):
            del sys.modules[name]


def run_hook() -> None:
    import parun_server

    remove_hook()
    server = parun_server.ForkServer()
    # The installation's own customization must precede the imports of the script.
    site.execsitecustomize()
    if site.ENABLE_USER_SITE:
        site.execusercustomize()
    server.serve_until_forked()


try:
    run_hook()
except BaseException:  # noqa: BLE001
    # `site` would ignore the exception, and run the script with the arguments of the server.
    sys.excepthook(*sys.exc_info())
    os._exit(1)
if "sitecustomize" not in sys.modules:
    raise ImportError(name="sitecustomize")
