"""Set up .venv in this checkout, and run the demo, the tests or other checks in it.

python3 run.py demo | test | quick | lint | docs | experiments [arguments for the demo or pytest]

uv builds the environment with the Python in .python-version, whichever one runs this script.
DYNTOPICS_VENV names another directory for the environment.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / os.environ.get("DYNTOPICS_VENV", ".venv")
UV_ENVIRONMENT = ROOT / ".venv-uv"
SCRIPTS = "Scripts" if os.name == "nt" else "bin"
QUICK_TESTS = [
    "tests/corpus",
    "tests/models/test_models.py",
    "tests/inference/test_em.py",
    "tests/results/test_fold_in.py",
    "tests/results/test_storage.py",
    "tests/results/test_shares.py",
    "tests/streaming/test_batch_validation.py",
    "tests/test_declarations.py",
]
# Reordering would leave the slowest file, which has few tests, to run alone at the end.
COMMANDS = {
    "demo": ["dyntopics demo"],
    "test": ["pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder"],
    "quick": [f"pytest -n auto --maxprocesses 4 {' '.join(QUICK_TESTS)}"],
    "docs": ["sphinx-build -q --fail-on-warning docs build/docs"],
    "experiments": ["python -m experiments.quick"],
    "lint": ["ruff check", "ruff format --check", "mypy", "lint-imports"],
}


def run_command(*arguments: str | Path) -> None:
    """Run a command in the checkout, and exit with its status if it fails."""
    if status := subprocess.call(arguments, cwd=ROOT):
        sys.exit(status)


def find_uv() -> str | Path:
    """Return the uv on PATH, or else install one from PyPI into `UV_ENVIRONMENT`."""
    scripts = UV_ENVIRONMENT / SCRIPTS
    if installed := shutil.which("uv") or shutil.which("uv", path=scripts):
        return installed
    venv.create(UV_ENVIRONMENT, clear=True, with_pip=True, symlinks=os.name != "nt")
    run_command(scripts / "python", "-m", "pip", "install", "-q", "uv")
    return scripts / "uv"


def install_extra(extra: str) -> None:
    """Install the package with `extra`, unless the environment is up to date."""
    version = (ROOT / ".python-version").read_text().strip()
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    version_stamp, stamp = ENVIRONMENT / f"python-{version}", ENVIRONMENT / f"installed-{extra}"
    if version_stamp.exists() and stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing dyntopics[{extra}] into {ENVIRONMENT.name} ...", flush=True)
    uv = find_uv()
    if not version_stamp.exists():
        clear = ["--clear"] if (ENVIRONMENT / "pyvenv.cfg").exists() else []
        run_command(uv, "venv", "-q", *clear, "--python", version, ENVIRONMENT)
        version_stamp.touch()
    options = "-q", "--compile-bytecode", "--python", ENVIRONMENT
    run_command(uv, "pip", "install", *options, "-e", f".[{extra}]")
    stamp.write_text(digest)


def main() -> None:
    name, *arguments = sys.argv[1:] or [""]
    if name not in COMMANDS:
        sys.exit(__doc__)
    install_extra("test" if name == "quick" else name)
    for command in COMMANDS[name]:
        program, *options = command.split()
        run_command(ENVIRONMENT / SCRIPTS / program, *options, *arguments)


if __name__ == "__main__":
    main()
