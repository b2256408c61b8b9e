"""A fingerprint of the code that a run's result depends on: ours, and the user's plug-ins."""

import ast
import hashlib
import importlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from movie_ros.core.errors import ConfigError

OUR_PACKAGES = ("movie_ros", "sim_bridge")
NO_PART_IN_A_RUN = {"api", "cli", "ros", "standin", "training"}
SUFFIXES = (".py", ".xml")
LIBRARY_FOLDERS = ("site-packages", "dist-packages")


def code_sha256(plugin_modules: Iterable[str]) -> str:
    packages = {*OUR_PACKAGES, *(module.partition(".")[0] for module in plugin_modules)}
    return hashlib.sha256("".join(map(_package_sha256, sorted(packages))).encode()).hexdigest()


@cache  # a process goes on running the code that it imported, whatever is edited later
def _package_sha256(name: str) -> str:
    try:
        module = importlib.import_module(name)
    except (ImportError, ValueError) as error:
        raise ConfigError(f"Cannot import {name!r}: {error}. It must be on PYTHONPATH.") from None
    location = Path(next(iter(getattr(module, "__path__", ())), None) or getattr(module, "__file__", None) or name)
    root = location.parent
    if name in OUR_PACKAGES:
        files = {file for file in _files_of(root, name) if file.relative_to(location).parts[0] not in NO_PART_IN_A_RUN}
    elif root.name in LIBRARY_FOLDERS:
        files = set(_files_of(root, name))
    else:
        files = _with_imported_neighbours(root, name)
    digest = hashlib.sha256()
    for file in sorted(files):
        digest.update(file.relative_to(root).as_posix().encode(errors="surrogateescape"))
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def _files_of(root: Path, name: str) -> list[Path]:
    """Of a module or a package in `root`. Editors leave hidden files beside them."""
    found = [root / f"{name}.py", *(root / name).rglob("[!.]*")]
    return [file for file in found if file.suffix in SUFFIXES and file.is_file()]


def _with_imported_neighbours(root: Path, name: str) -> set[Path]:
    files: set[Path] = set()
    waiting = {name}
    seen = set(OUR_PACKAGES)
    while waiting:
        seen |= waiting
        found = {file for package in waiting for file in _files_of(root, package)}
        waiting = {package for file in found for package in _imported_packages(file)} - seen
        files |= found
    return files


def _imported_packages(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # a scene, or a file that nothing can have imported
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
