"""JIT compilation of kernels, and the persistent compilation cache."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import jax
from jax._src import config as jax_config
from jax._src.compilation_cache import decompress_executable
from jax.experimental.compilation_cache.compilation_cache import reset_cache

CPU_OPTIONS: dict[str, Any] = {
    # The kernels loop over cache-sized blocks. Dispatching part of a block to another thread costs
    # more than computing it, so only shards and chains run in parallel.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_prefer_vector_width": 512,
}
CACHE_CONFIG = {
    "jax_persistent_cache_min_compile_time_secs": math.inf,  # except under `kernel_context`
    "jax_compilation_cache_max_size": 2**28,
}
_config_lock = Lock()
_min_seconds_to_cache = jax_config.persistent_cache_min_compile_time_secs
"""JAX's public cache options are global. This private handle allows a thread-local override."""


@cache
def compile_kernel[Result](
    kernel: Callable[..., Result], platform: str, donate_argnums: tuple[int, ...] = ()
) -> Callable[..., Result]:
    """Return `kernel` under `jax.jit`, with the compiler options for `platform`."""
    options = CPU_OPTIONS if platform == "cpu" else {}
    return jax.jit(kernel, donate_argnums=donate_argnums, compiler_options=options)


def _get_cache_path() -> Path | None:
    """Return the user's cache directory. Without `platformdirs`, it must be in `XDG_CACHE_HOME`."""
    try:
        from platformdirs import user_cache_path  # not installed in accelerator images
    except ImportError:
        cache_home = os.environ.get("XDG_CACHE_HOME")
        return Path(cache_home, "dyntopics") if cache_home else None
    return user_cache_path("dyntopics", appauthor=False)


def _find_cache_directory() -> Path | None:
    """Create and return the cache directory, or return None if it is unusable or not private."""
    try:
        directory = _get_cache_path()
        if directory is None or not directory.is_absolute():  # "~" is unexpanded without a home
            return None
        directory.mkdir(0o700, parents=True, exist_ok=True)
        status = directory.stat()
    except (OSError, RuntimeError):  # the home directory is missing or not writable
        return None
    # Cache entries are executable code, so no other user may have write access.
    is_private = os.name == "nt" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)
    return directory if is_private and os.access(directory, os.W_OK) else None


def _is_intact(entry: Path) -> bool:
    try:
        return bool(decompress_executable(entry.read_bytes()))
    except Exception:  # each compression library has its own error type
        return False


def _remove_damaged_entries(directory: Path) -> None:
    """Delete corrupt cache entries among those modified since the last check.

    JAX never rewrites an entry, even one that a full disk truncated.
    """
    from filelock import FileLock  # the kernels must import without it

    marker = directory / ".checked"
    with suppress(OSError), FileLock(directory / ".lockfile", timeout=1):  # JAX's own lock
        checked_at = marker.stat().st_mtime_ns if marker.exists() else 0
        for entry in directory.glob("*-cache"):
            if entry.stat().st_mtime_ns >= checked_at and not _is_intact(entry):
                entry.unlink()
        marker.touch()


def bind_jax_context[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Return `function` with this thread's `kernel_context`, for a call in a worker thread."""
    is_x64, min_seconds = jax_config.enable_x64.value, _min_seconds_to_cache.value

    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with jax.enable_x64(is_x64), _min_seconds_to_cache(min_seconds):
            return function(*args, **kwargs)

    return call


@contextmanager
def kernel_context() -> Iterator[None]:
    """Disable x64, and enable a persistent compilation cache unless JAX already has one.

    The library's kernels embed no user data, but a program that another thread compiles may. So
    only this thread, and functions wrapped by `bind_jax_context`, can write to the cache.
    """
    with _config_lock:
        directory = (
            None if jax.config.values["jax_compilation_cache_dir"] else _find_cache_directory()
        )
        overrides = (
            CACHE_CONFIG | {"jax_compilation_cache_dir": str(directory)} if directory else {}
        )
        if directory:
            _remove_damaged_entries(directory)
        previous_config = {name: jax.config.values[name] for name in overrides}
        for name, value in overrides.items():
            jax.config.update(name, value)
    min_seconds = _min_seconds_to_cache.value
    try:
        with (
            jax.enable_x64(False),
            _min_seconds_to_cache(min_seconds if min_seconds < math.inf else 0),
        ):
            yield
    finally:
        # Restore the directory first, while the threshold excludes other threads.
        if previous_config:
            jax.config.update(
                "jax_compilation_cache_dir", previous_config["jax_compilation_cache_dir"]
            )
            reset_cache()
        for name, value in previous_config.items():
            jax.config.update(name, value)
