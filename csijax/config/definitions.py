"""Configs and grids: Python files that ship with csijax under a name, or a user's own."""

import ast
import contextlib
import hashlib
import importlib
import runpy
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from csijax.errors import InputError, unknown_name
from csijax.files import PathLike

Defined = TypeVar("Defined")


def shipped_files(kind: type) -> dict[str, Path]:
    """For the kind `Grid`: the files in csijax/grids, by name."""
    folder = Path(__file__).parents[1] / f"{kind.__name__.lower()}s"
    return {file.stem: file for file in sorted(folder.glob("[!_]*.py"))}


def load_definition(kind: type[Defined], name: PathLike) -> tuple[Defined, Path]:
    """For the kind `Grid`: `get_grid()` of csijax/grids/NAME.py or of a file, and that file."""
    word = kind.__name__.lower()
    shipped = shipped_files(kind)
    path = shipped.get(str(name), Path(name))
    if path.suffix != ".py":
        raise unknown_name(word, str(name), [*shipped, "or a .py file"])
    if not path.is_file():
        raise InputError(f"The {word} file {path} does not exist.")
    try:
        with contextlib.nullcontext() if str(name) in shipped else _importing_beside(path):
            value = runpy.run_path(str(path)).get(f"get_{word}", lambda: None)()
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f" in line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        cause = str(error) if isinstance(error, InputError) else f"{error!r}. Correct it."
        raise InputError(f"The {word} file {path} failed{''.join(lines[-1:])}: {cause}") from error
    if not isinstance(value, kind):
        raise InputError(f"{path} must define get_{word}(), returning a {kind.__name__}.")
    return value, path


def code_digest(path: Path) -> str:
    """Changes with the code in a file and in the modules beside it that it imports.

    It is taken of the syntax trees, so a changed comment is no other recipe.
    """
    files, digest = [path], hashlib.sha256()
    for file in files:
        try:
            tree = ast.parse(file.read_bytes())
        except SyntaxError:
            continue  # A file of an imported package that was not itself imported.
        digest.update(ast.unparse(tree).encode())
        for name in sorted(_imported_names(tree) - {"csijax"}):
            found = [*path.parent.glob(f"{name}.py"), *sorted(path.parent.glob(f"{name}/**/*.py"))]
            files += [other for other in found if other not in files]
    return digest.hexdigest()[:16]


def _imported_names(tree: ast.AST) -> set[str]:
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}


@contextlib.contextmanager
def _importing_beside(path: Path) -> Iterator[None]:
    """Lets a file import its neighbours, and then forgets them: the next file's may share names."""
    folder, before = path.absolute().parent, set(sys.modules)
    sys.path.append(str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        new = set(sys.modules) - before
        own = {name for name in new if "." not in name and _lies_in(folder, sys.modules[name])}
        for name in new:
            if name.partition(".")[0] in own:
                del sys.modules[name]
        sys.path.remove(str(folder))


def _lies_in(folder: Path, module: object) -> bool:
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None) or ""]
    return any(Path(place).parent == folder for place in places)
