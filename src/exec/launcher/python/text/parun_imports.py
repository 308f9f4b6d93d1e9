"""Imports the installed packages that a script imports before its first other statement."""

from __future__ import annotations

import _ast
import os
import sys

from parun_safety import PreloadError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec

STANDARD_LIBRARY_PREFIX = os.path.dirname(os.__file__) + os.sep


class Preloader:
    """As a context manager, emulates the state in which the script starts."""

    def __init__(self, target: str, is_module: bool) -> None:
        self.target = target
        self.is_module = is_module
        self.script_path = os.path.join(os.getcwd(), target)
        script_directory = os.path.dirname(os.path.realpath(target))
        self.path_prefix = [os.getcwd() if is_module else script_directory]
        if getattr(sys.flags, "safe_path", False):
            self.path_prefix = []
        self.scanned_modules: set[str] = set()

    def __enter__(self) -> None:
        sys.path[:0] = self.path_prefix
        sys.meta_path.insert(0, self)
        if not self.is_module:
            sys.modules["__main__"].__file__ = self.script_path

    def __exit__(self, *exception: object) -> None:
        vars(sys.modules["__main__"]).pop("__file__", None)
        sys.meta_path.remove(self)
        # The interpreter inserts the prefix again in each job.
        if sys.path[: len(self.path_prefix)] != self.path_prefix:
            raise PreloadError("an import modifies the start of sys.path")
        del sys.path[: len(self.path_prefix)]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> None:
        """Implements `sys.meta_path`, to keep a library from running the user's own code."""
        spec = self.find_module_spec(name, None) if path is None else None
        if spec and not is_installed(spec):
            raise PreloadError(
                f"a library imports {name}, which is not an installed package"
            )

    def find_module_spec(
        self, name: str, path: Sequence[str] | None
    ) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if finder is not self and hasattr(finder, "find_spec"):
                spec = finder.find_spec(name, path)
                if spec:
                    return spec
        return None

    def import_libraries(self) -> None:
        try:
            if self.is_module:
                self.scan_main_module(self.target)
            else:
                self.scan_file(self.script_path, "__main__", None)
        except (Exception, SystemExit) as error:
            raise PreloadError(
                f"an import failed with {type(error).__name__}: {error}"
            ) from error

    def scan_main_module(self, name: str) -> None:
        """Preloads for `python -m name`."""
        package, _, _ = name.rpartition(".")
        if package and not self.preload_module(package):
            return
        spec = self.find_nested_spec(name)
        if spec and spec.submodule_search_locations is not None:
            self.scan_main_module(name + ".__main__")
        elif spec and spec.origin:
            was_imported = name in sys.modules
            self.scan_file(spec.origin, "__main__", package)
            if name in sys.modules and not was_imported:
                raise PreloadError(f"the imports of {name} import {name} itself")

    def find_nested_spec(self, name: str) -> ModuleSpec | None:
        """Finds the module `name` without importing its parent packages."""
        package, _, _ = name.rpartition(".")
        if not package:
            return self.find_module_spec(name, None)
        parent = self.find_nested_spec(package)
        if parent is None or parent.submodule_search_locations is None:
            return None
        return self.find_module_spec(name, list(parent.submodule_search_locations))

    def is_library(self, name: str) -> bool:
        """Also returns true for a missing module, so that its import reports the error."""
        top_level_name, _, _ = name.partition(".")
        spec = self.find_module_spec(top_level_name, None)
        return spec is None or is_installed(spec)

    def preload_module(self, name: str) -> bool:
        """Imports a library, or scans a module of the user. Returns whether to continue."""
        if self.is_library(name):
            __import__(name)
            return True
        if name in self.scanned_modules:
            return True
        self.scanned_modules.add(name)
        package, _, _ = name.rpartition(".")
        if package and not self.preload_module(package):
            return False
        spec = self.find_nested_spec(name)
        if spec and spec.origin:
            return self.scan_file(spec.origin, name, spec.parent)
        # A namespace package has no code, and a name without a spec is an attribute.
        return True

    def scan_file(self, path: str, module_name: str, package: str | None) -> bool:
        """Preloads the leading imports of `path`. Returns whether the rest of it is inert."""
        try:
            with open(path, "rb") as file:
                tree = compile(
                    file.read(), path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True
                )
        except (OSError, SyntaxError, ValueError):
            # The interpreter reports the error in each job, or supports the file's format.
            return False
        assert isinstance(tree, _ast.Module)
        namespace = {"__name__": module_name, "__package__": package, "__file__": path}
        for statement in tree.body:
            if isinstance(statement, (_ast.Import, _ast.ImportFrom)):
                if not self.preload_statement(statement, path, namespace):
                    return False
            elif not is_docstring(statement) and (
                module_name == "__main__" or not is_inert(statement)
            ):
                return False
        return True

    def preload_statement(
        self,
        statement: _ast.Import | _ast.ImportFrom,
        path: str,
        namespace: dict[str, str | None],
    ) -> bool:
        """Returns whether to continue with the next statement."""
        names = [alias.name for alias in statement.names]
        if isinstance(statement, _ast.ImportFrom):
            parts = (namespace["__package__"] or "").split(".")
            parts = parts[: len(parts) + 1 - statement.level] if statement.level else []
            module = ".".join(parts + [statement.module] if statement.module else parts)
            if module.partition(".")[0] in ("", "__main__"):
                return False
            names = [module] + [f"{module}.{name}" for name in names]
        if not all(map(self.is_library, names)):
            return all(map(self.preload_module, names))
        # Executing the statement itself attributes a warning to its file and line.
        code = compile(_ast.Module([statement], []), path, "exec", dont_inherit=True)
        exec(code, namespace)  # noqa: S102
        return True


def is_installed(spec: ModuleSpec) -> bool:
    paths = [spec.origin] if spec.origin else spec.submodule_search_locations or []
    return any(
        path in ("built-in", "frozen")
        or path.startswith(STANDARD_LIBRARY_PREFIX)
        or not {"site-packages", "dist-packages", "lib-dynload"}.isdisjoint(
            path.split(os.sep)
        )
        for path in paths
    )


def is_docstring(statement: _ast.stmt) -> bool:
    return isinstance(statement, _ast.Expr) and isinstance(
        statement.value, _ast.Constant
    )


def is_inert(node: object) -> bool:
    """Returns whether `node` only binds names, so that it cannot affect a later import."""
    if isinstance(node, list):
        return all(map(is_inert, node))
    if not isinstance(node, _ast.AST):
        return True
    if isinstance(node, (_ast.Attribute, _ast.Subscript)) and not isinstance(
        node.ctx, _ast.Load
    ):
        return False
    if isinstance(node, (_ast.FunctionDef, _ast.AsyncFunctionDef)):
        return not node.decorator_list and is_inert([node.args, node.returns])
    if isinstance(node, _ast.If) and is_main_guard(node.test):
        return is_inert(node.orelse)
    effectful_types = (
        _ast.Call,
        _ast.Import,
        _ast.ImportFrom,
        _ast.Raise,
        _ast.AugAssign,
    )
    if isinstance(node, effectful_types) or getattr(node, "decorator_list", None):
        return False
    return all(is_inert(getattr(node, field, None)) for field in node._fields)


def is_main_guard(test: _ast.expr) -> bool:
    """Returns whether `test` is `__name__ == "__main__"`."""
    return (
        isinstance(test, _ast.Compare)
        and getattr(test.left, "id", None) == "__name__"
        and isinstance(test.ops[0], _ast.Eq)
        and getattr(test.comparators[0], "value", None) == "__main__"
    )
