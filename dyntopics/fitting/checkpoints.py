"""Checkpoints from which an interrupted chain resumes with identical draws."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from dyntopics._utils import npz
from dyntopics._utils.errors import InputError
from dyntopics.fitting import termination
from dyntopics.fitting.alignment.within_chain import DrawTotals
from dyntopics.fitting.fit_request import FitRequest

KIND = "dyntopics checkpoint"
VERSION = 1
SECONDS_BETWEEN_WRITES = 15.0
MAX_WRITE_TIME_FRACTION = 0.05


class Progress(NamedTuple):
    """A chain's sampler state and accumulated draws after `step` steps."""

    step: int
    state: Any
    totals: DrawTotals | None
    traces: dict[str, np.ndarray]
    held_out: Any


class Checkpoint:
    """A context manager that writes a chain's latest `Progress` periodically and on exit.

    In a multi-host fit, all hosts write at the same steps. A host may be killed before it writes,
    so each alternates between two files, and all resume from the latest step that every host has.
    """

    def __init__(self, request: FitRequest, chain: int) -> None:
        self.request, self.hosts = request, request.executor.hosts
        suffixes = (
            [""]
            if self.hosts.size == 1
            else [f".process-{self.hosts.rank}{letter}" for letter in "ab"]
        )
        directory = request.checkpoint_directory
        self.paths = (
            [directory / f"chain-{chain}{suffix}.npz" for suffix in suffixes] if directory else []
        )
        """The checkpoint files; `paths[0]` is written next."""
        self.pending_progress: Progress | None = None
        self.next_write_time = 0.0

    def __enter__(self) -> "Checkpoint":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        termination.is_deferred.clear()
        if error is None or self.hosts.size == 1:
            self._write()

    def restore(self, rebuild: Callable[[list[Any]], Any]) -> Progress | None:
        """Return the progress at the latest step that every host has saved, or None.

        `rebuild` reconstructs the sampler state from its pytree leaves.
        """
        if not self.paths:
            return None
        saved_by_step = {
            saved["step"]: (path, saved) for path in self.paths if (saved := self._read(path))
        }
        if not (
            common_steps := set(saved_by_step).intersection(
                *self.hosts.all_gather_json(list(saved_by_step))
            )
        ):
            return None
        path, saved = saved_by_step[max(common_steps)]
        self.paths.sort(key=path.__eq__)
        totals = saved["totals"] and DrawTotals(*saved["totals"])
        return Progress(**saved)._replace(state=rebuild(saved["state"]), totals=totals)

    def record_progress(self, progress: Progress) -> None:
        """Record `progress`, and write it if a write is due on any host.

        If any host has received SIGTERM, write it and raise `SystemExit`.
        """
        if self.paths:
            self.pending_progress = progress
            termination.is_deferred.set()
            flags = time.monotonic() >= self.next_write_time, termination.is_requested.is_set()
            is_due, is_terminating = self.hosts.all_reduce(np.array(flags, np.int32))
            if is_due or is_terminating:
                self._write()
            if is_terminating:
                raise SystemExit(termination.EXIT_STATUS)

    def _read(self, path: Path) -> dict[str, Any] | None:
        if not path.exists():
            return None
        _, saved = npz.read_archive(path, {KIND: VERSION})
        if saved.pop("fingerprint") != self.request.fingerprint:
            raise InputError(
                f"{path} is from a run with another corpus, model, program, inference "
                "configuration, seed, release or set of devices.",
                "Repeat that run's call, or give another checkpoint directory.",
                "checkpoint",
                self.request.checkpoint_directory,
            )
        return saved

    def _write(self) -> None:
        if self.pending_progress is None:
            return
        start_time, progress = time.monotonic(), self.pending_progress
        extra = {"state": jax.tree.leaves(progress.state), "fingerprint": self.request.fingerprint}
        file_mode = self.request.corpus.provenance.file_mode
        npz.write_archive(self.paths[0], KIND, VERSION, progress._asdict() | extra, file_mode)
        self.paths.reverse()
        interval = max(
            SECONDS_BETWEEN_WRITES, (time.monotonic() - start_time) / MAX_WRITE_TIME_FRACTION
        )
        self.pending_progress, self.next_write_time = None, time.monotonic() + interval
