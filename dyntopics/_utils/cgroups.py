"""This process's Linux cgroup limits, as set by Slurm, systemd or a container runtime."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

PROCESS_DIRECTORY = Path("/proc/self")
MEMORY_FILES = {"memory.max": "anon", "memory.limit_in_bytes": "total_rss"}
"""For cgroup v2 and v1: the limit file, and the `memory.stat` field that measures usage."""


def _iterate_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield the directories of the process's cgroup and its ancestors for `controller`."""
    try:
        memberships = (PROCESS_DIRECTORY / "cgroup").read_text().splitlines()
        mounts = (PROCESS_DIRECTORY / "mountinfo").read_text(errors="replace").splitlines()
    except OSError:  # not Linux
        return
    cgroup_paths = {
        name: PurePosixPath(path)
        for _, names, path in (line.split(":", 2) for line in memberships)
        for name in names.split(",")
    }
    for fields in map(str.split, mounts):
        root, mount_point = fields[3:5]
        file_system, _, options = fields[-3:]
        is_version_1 = file_system == "cgroup" and controller in options.split(",")
        cgroup_path = cgroup_paths.get(controller if is_version_1 else "")
        if cgroup_path and (is_version_1 or file_system == "cgroup2"):
            relative_path = (
                cgroup_path.relative_to(root)
                if cgroup_path.is_relative_to(root)
                else PurePosixPath()
            )
            yield from (Path(mount_point, path) for path in (relative_path, *relative_path.parents))


def read_free_memory() -> float:
    """Return the bytes left under the tightest memory limit, or infinity."""
    free_bytes = math.inf
    for directory in _iterate_cgroup_directories("memory"):
        for limit_name, field in MEMORY_FILES.items():
            with suppress(OSError, ValueError, KeyError):  # there is no such limit
                limit = int((directory / limit_name).read_text())
                usage = dict(map(str.split, (directory / "memory.stat").read_text().splitlines()))
                free_bytes = min(free_bytes, limit - int(usage[field]))
    return free_bytes


def read_cpu_quota() -> float:
    """Return the tightest CPU quota as a number of cores, or infinity."""
    core_count = math.inf
    for directory in _iterate_cgroup_directories("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # there is no such quota
                content = " ".join((directory / name).read_text() for name in names)
                quota, period = map(int, content.split())
                if quota > 0:
                    core_count = min(core_count, quota / period)
    return core_count
