"""Compiled programs on disk, found without tracing them and so without importing Flax.

JAX's own cache finds a program by its lowered text, and getting that takes longer than a
prediction. The key here is a description of the program, together with all else that it can
depend on. Where that cannot be known, as with a user's own code, this cache stands aside.
"""

import contextlib
import dataclasses
import hashlib
import importlib.util
import os
import pickle
import platform
import re
import sys
import time
import types
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import serialize_executable

from csijax.files import replacing

_Value = TypeVar("_Value")

_PACKAGE = Path(__file__).parent
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "numpy", "scipy")
_TRUSTED_FILES = re.compile(
    "|".join([*map(re.escape, (f"{_PACKAGE}/", str(Path(os.__file__).parent))), "<string>|<frozen"])
    + "|.*/(site|dist)-packages/"
)
# Settings that differ from process to process, or that only some imports define.
_NO_EFFECT = re.compile("cache|pallas|mosaic|default_device|platforms")
_UNUSED_OPTION = "xla_gpu_algorithm_denylist_path"
_IMPORTED_AT = time.time()


class _UnknownCode(Exception):
    """A program may depend on code that no key describes."""


def is_usable() -> bool:
    """Tells whether programs now run on a process's only CPU device, and caching is allowed."""
    settings: Any = jax.config
    is_allowed = settings.jax_enable_compilation_cache and not settings.jax_disable_jit
    return is_allowed and default_platform() == "cpu" and jax.device_count("cpu") == 1


def default_platform() -> str:
    """Names the kind of device on which this thread's programs now run."""
    device = jax.default_device.value or jax.local_devices()[0]
    return str(getattr(device, "platform", device))


def compiled(
    description: Any, lower: Callable[[], jax.stages.Lowered], options: Mapping[str, Any]
) -> Callable[..., Any]:
    """Gives `lower().compile(options)`, from the cache if it is there.

    Args:
        description: All that `lower` depends on: plain values, arrays and csijax's dataclasses.
        lower: From a `jax.jit` with `keep_unused=True`, so that its text names every argument.
    """

    def compile_afresh(lowered: jax.stages.Lowered) -> Any:
        # XLA cannot serialize a program that it has loaded, so JAX's own cache must not supply one.
        # An option that means nothing to a CPU, with a new value each time, makes it miss.
        program = lowered.compile({**options, _UNUSED_OPTION: uuid.uuid4().hex})
        return serialize_executable.serialize(program)

    def by_its_text() -> Any:
        """A change to csijax leaves most programs as they were, and those need no compiling."""
        lowered = lower()
        text = lowered.as_text()
        signature = text.partition("func.func public @main(")[2].partition("\n")[0]
        if signature.count("%arg") != len(jax.tree.leaves(lowered.args_info)):
            return compile_afresh(lowered)  # Newer JAX passes large constants outside the text.
        shapes = str(lowered.in_avals), str(lowered.out_tree)
        path = _entry(text, shapes, options, _file_versions(_libraries()))
        return _stored(path, lambda: compile_afresh(lowered))

    if (path := _entry_of((description, list(options.items())))) is None:
        return lower().compile(dict(options))
    code, in_tree, out_tree = _stored(path, by_its_text)
    if b"lapack_" in code:  # Lowering does this too. Without it, XLA would crash.
        importlib.import_module("jaxlib.lapack").prepare_lapack_call("potrf_ffi", np.float32)
    return serialize_executable.deserialize_and_load(code, in_tree, out_tree, "cpu")


def computed(description: Any, compute: Callable[[], _Value]) -> _Value:
    """As `compiled`, for a plain value that takes tracing to compute."""
    path = _entry_of(description)
    return _stored(path, compute) if path else compute()


def _entry_of(description: Any) -> Path | None:
    """Names the entry for something that csijax's code computes. None if it can have none."""
    try:
        if is_usable() and "://" not in _folder() and not _is_patched():
            sources = [*sorted(_PACKAGE.rglob("*.py")), *_libraries()]
            versions = _file_versions(sources)
            # A file that is newer than the process may differ from the code that runs.
            if max(changed for *_, changed in versions) / 1e9 < _process_start():
                return _entry(_describe(description), versions)
    except (_UnknownCode, OSError):
        pass
    return None


def _entry(*key: Any) -> Path:
    digest = hashlib.sha256(repr((key, _machine())).encode()).hexdigest()
    return Path(_folder(), "csijax-programs", digest)


def _folder() -> str:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser(), "csijax")
    return str(jax.config.values["jax_compilation_cache_dir"] or usual)


def _stored(path: Path, compute: Callable[[], _Value]) -> _Value:
    """Reads the value at `path`, or computes and writes it if that is missing or damaged."""
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        if hashlib.sha256(entry[32:]).digest() == entry[:32]:
            return pickle.loads(entry[32:])
    data = pickle.dumps(value := compute())
    with contextlib.suppress(OSError), replacing(path) as draft:  # The cache may be read-only.
        draft.write_bytes(hashlib.sha256(data).digest() + data)
    return value


def _describe(value: Any) -> Any:
    if type(value) in (type(None), bool, int, float, str):
        return value
    if isinstance(value, tuple | list):
        return list(map(_describe, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()
    if dataclasses.is_dataclass(value) and type(value).__module__.startswith("csijax."):
        fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
        return repr(type(value)), _describe(fields)
    raise _UnknownCode


def _libraries() -> list[Path]:
    """Gives a file of each library, which any new installation of it replaces."""
    return [Path(spec.origin or "") for spec in map(importlib.util.find_spec, _LIBRARIES) if spec]


def _file_versions(paths: list[Path]) -> list[tuple[str, int, int]]:
    return [(str(path), (stat := path.stat()).st_size, stat.st_ctime_ns) for path in paths]


def _process_start() -> float:
    try:
        ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    except OSError:  # not Linux
        return _IMPORTED_AT
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
    return min(_IMPORTED_AT, time.time() - age)


def _is_patched() -> bool:
    """Tells whether a function or a method of csijax has been replaced by a user's."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("csijax.")]
    values = [value for module in modules for value in list(vars(module).values())]
    values += [item for kind in values if isinstance(kind, type) for item in vars(kind).values()]
    files = {value.__code__.co_filename for value in values if type(value) is types.FunctionType}
    return not all(map(_TRUSTED_FILES.match, files))


def _machine() -> Any:
    """Describes the processor and the settings that the compiler follows."""
    cpu = Path("/proc/cpuinfo")
    features = re.search(r"^(flags|Features).*", cpu.read_text(), re.M) if cpu.exists() else None
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    prefixes = ("XLA", "FLAX", "CSIJAX_ACCELERATOR")
    variables = sorted(item for item in os.environ.items() if item[0].startswith(prefixes))
    settings = {n: value for n, value in jax.config.values.items() if not _NO_EFFECT.search(n)}
    return features[0] if features else platform.node(), cores, sys.version, variables, settings
