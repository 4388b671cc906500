"""Makes the collector's Python import from the checkout what an editable install would take from the user's tree.

Python runs this at start-up, in whichever version the eval uses, so it keeps to old syntax and to modules that are
already loaded.
"""
# ruff: noqa: PTH110, PTH114, PTH117, PTH120

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

VARIABLE = "ECDYSIS_REDIRECT"
"""The checkout, then each tree that it stands in for, one a line."""


def redirected(path: str, checkout: str, trees: "Sequence[str]") -> str:
    """`path` in the checkout, unless it leads to something that only the tree has, such as a virtual environment."""
    real = os.path.realpath(path) if os.path.isabs(path) else ""
    tree = next((tree for tree in trees if (real + "/").startswith(tree + "/")), None)
    if tree is None:
        return path
    inside = ""
    for part in real[len(tree) :].split("/")[1:]:
        inside += "/" + part
        only_there = os.path.lexists(tree + inside) and not os.path.lexists(checkout + inside)
        if only_there or os.path.exists(tree + inside + "/pyvenv.cfg"):
            return path
    return checkout + inside + "/" * path.endswith("/")


class RedirectingFinder:
    """Redirects what the other finders find, so it works with any build tool's import hook."""

    def __init__(self, checkout: str, trees: "Sequence[str]") -> None:
        self._checkout, self._trees = checkout, trees
        self._folders = {}  # type: dict[str, str]

    def folder(self, path: str) -> str:
        if path not in self._folders:
            self._folders[path] = redirected(path, self._checkout, self._trees)
        return self._folders[path]

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if path is not None:
            path = [self.folder(entry) if isinstance(entry, str) else entry for entry in path]
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                return self._moved(spec)
        return None

    def _moved(self, spec: "ModuleSpec") -> "ModuleSpec | None":
        if not (spec.has_location and spec.origin):
            return spec
        folder = os.path.dirname(spec.origin)
        if self.folder(folder) == folder and not os.path.islink(spec.origin):
            return spec
        origin = redirected(spec.origin, self._checkout, self._trees)
        if origin == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        return spec_from_file_location(spec.name, origin)


def _start() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    if os.environ.get(VARIABLE):
        checkout, *trees = os.environ[VARIABLE].split("\n")
        finder = RedirectingFinder(checkout, trees)
        sys.path[:] = map(finder.folder, sys.path)
        sys.meta_path.insert(0, finder)
    # Run the user's own sitecustomize, which this one shadows.
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    _start()
