"""An output directory: the manifest of its output files, and transactions that replace them.

A transaction writes its files to a staging directory, and commits by writing the new manifest
there. The old files are then removed before any new one appears, so the two are never mixed. If the
process is killed in between, the next process to lock the directory completes the transaction.
"""

import hashlib
import json
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from dyntopics._utils import atomic
from dyntopics._utils.errors import InputError
from dyntopics.cli.manifest import MANIFEST_NAME, MODEL_NAME, STATE_NAMES, Manifest, read_manifest
from dyntopics.cli.terminal import print_escaped

STAGING_NAME = ".dyntopics-staging"


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_present(path: Path) -> bool:
    return path.exists() or path.is_symlink()


class OutputDirectory:
    """A directory whose output files are replaced in transactions, under a lock.

    `input_paths` are the files that the command reads, which it must never replace or remove.
    """

    def __init__(self, path: Path, input_paths: Iterable[Path] = ()) -> None:
        self.path = path
        self.input_paths = [path for path in input_paths if path.exists()]
        self._staging_directory = self.path / STAGING_NAME
        self._file_modes: dict[str, int] = {}

    @property
    def manifest(self) -> Manifest:
        return read_manifest(self.path)

    @property
    def has_pending_transaction(self) -> bool:
        """Whether a transaction is committed, but its files are not all installed."""
        return (self._staging_directory / MANIFEST_NAME).exists()

    def check_writable(self, names: Iterable[str], removed_names: Iterable[str] = ()) -> None:
        """Raise `InputError` if writing `names` or deleting `removed_names` loses a user's file."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(
                f"{self.path} is a file.", "Pass a directory to --out.", "out", self.path
            )
        owned_names = set(self.manifest.hashes)
        if self.has_pending_transaction:
            owned_names.update(read_manifest(self._staging_directory).hashes)
        for name in [*names, *removed_names]:
            path = self.path / name
            if path.exists() and any(map(path.samefile, self.input_paths)):
                problem = f"{path} is an input, and would be lost."
                raise InputError(problem, "Use another directory.", "out", self.path)
            if _is_present(path) and (name not in owned_names or path.is_dir()):
                problem = f"{path} was not written by dyntopics, and would be replaced."
                raise InputError(problem, "Move it, or use another directory.", "out", self.path)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Wait for any other writer, and complete an interrupted transaction."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")  # the OS releases it if the process is killed
        try:
            lock.acquire(timeout=0)
        except Timeout:
            print_escaped(
                f"Waiting for another run that is writing to {self.path} ...", file=sys.stderr
            )
            lock.acquire()
        try:
            atomic.remove_temporary_files(self.path)
            if self.has_pending_transaction:
                self._install()
            self._discard_staged_files()
            paths = {name: self.path / name for name in self.manifest.hashes}
            self._file_modes = {
                name: path.stat().st_mode for name, path in paths.items() if path.exists()
            }
            yield
        finally:
            if not self.has_pending_transaction:
                self._discard_staged_files()
            lock.release()

    def get_staging_path(self, name: str) -> Path:
        """Return the path for the file that the next `commit` will install as `name`."""
        self._staging_directory.mkdir(0o700, exist_ok=True)
        return self._staging_directory / "new" / name

    def _discard_staged_files(self) -> None:
        """Delete the staged files."""
        if self._staging_directory.exists():
            shutil.rmtree(self._staging_directory)

    def commit(
        self, max_mode: int, removed_names: Collection[str] = (), is_complete: bool = True
    ) -> None:
        """Install the staged files, with permissions within `max_mode`; delete `removed_names`.

        `is_complete` is False if the model's tables are yet to be written.
        """
        manifest = self.manifest
        hashes = {
            name: digest for name, digest in manifest.hashes.items() if name not in removed_names
        }
        for name in self._list_staged_names():
            path = self.get_staging_path(name)
            path.chmod(self._file_modes.get(name, path.stat().st_mode) & max_mode)
            hashes[name] = None if name in STATE_NAMES else _hash_file(path)
        if not (self.path / MANIFEST_NAME).exists():  # it was inferred from files that will change
            _write_manifest(self.path, manifest)
        _write_manifest(self._staging_directory, Manifest(hashes, is_complete))
        self._install()

    def _list_staged_names(self) -> list[str]:
        directory = self._staging_directory / "new"
        paths = (path for path in directory.rglob("*") if path.is_file())
        return sorted(path.relative_to(directory).as_posix() for path in paths)

    def _install(self) -> None:
        """Replace the outdated files with the staged ones, the model first. This is idempotent."""
        old_hashes = self.manifest.hashes
        removed_names = old_hashes.keys() - read_manifest(self._staging_directory).hashes.keys()
        staged_names = sorted(self._list_staged_names(), key=lambda name: name != MODEL_NAME)
        outdated_names = {*staged_names, *removed_names} - {MODEL_NAME}
        moves: list[tuple[Path, Path]] = []
        path = self.path
        try:
            for name in sorted(outdated_names):
                if _is_present(path := self.path / name):
                    moves.append((path.replace(self._choose_destination(name, old_hashes)), path))
            for name in staged_names:
                (path := self.path / name).parent.mkdir(exist_ok=True)
                self.get_staging_path(name).replace(path)
                moves.clear()
        except OSError as error:
            for moved, original in moves:
                moved.replace(original)
            raise OSError(
                f"{path} cannot be replaced: {error.strerror or error}. Close any program that has "
                f"it open, and install the new result with: dyntopics report {self.path}"
            ) from error
        for directory in {self.path, *((self.path / name).parent for name in staged_names)}:
            atomic.sync_directory(directory)
        (self._staging_directory / MANIFEST_NAME).replace(self.path / MANIFEST_NAME)
        atomic.sync_directory(self.path)
        self._discard_staged_files()

    def _choose_destination(self, name: str, hashes: dict[str, str | None]) -> Path:
        """Return the path to which the outdated file `name` is moved.

        It is in the staging directory, which is later deleted, unless the user edited the file.
        """
        path = self.path / name
        is_owned = name in hashes and path.is_file()
        if is_owned and hashes[name] in (None, _hash_file(path)):
            return self._staging_directory / f"old-{name.replace('/', '-')}"
        candidates = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
        destination = next(candidate for candidate in candidates if not _is_present(candidate))
        print_escaped(f"{path} was edited, and is kept as {destination.name}.", file=sys.stderr)
        return destination


def _write_manifest(directory: Path, manifest: Manifest) -> None:
    with atomic.replace_atomically(directory / MANIFEST_NAME) as file:
        file.write(json.dumps(manifest._asdict(), indent=1).encode())
