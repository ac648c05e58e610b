import math

import pytest

from dyntopics._utils import cgroups


@pytest.fixture
def create_hierarchy(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "PROCESS_DIRECTORY", tmp_path)

    def create(membership, root, file_system, files):
        (tmp_path / "cgroup").write_text(f"{membership}\n")
        (tmp_path / "mountinfo").write_text(f"1 1 0:1 {root} {tmp_path}/fs rw - {file_system}\n")
        for name, content in files.items():
            (path := tmp_path / "fs" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{content}\n")

    return create


def test_cgroup_v2_applies_ancestor_limits(create_hierarchy):
    files = {
        "slurm/job/memory.max": 1000,
        "slurm/job/memory.stat": "anon 300\nfile 500",
        "slurm/job/step/memory.max": "max",
        "slurm/job/step/cpu.max": "max 100000",
        "slurm/cpu.max": "150000 100000",
        "other/cpu.max": "1000 100000",
    }
    create_hierarchy("0::/slurm/job/step", "/", "cgroup2 cgroup2 rw", files)
    assert (cgroups.read_free_memory(), cgroups.read_cpu_quota()) == (700, 1.5)


def test_cgroup_v1_applies_limits_in_nested_container(create_hierarchy):
    files = {
        "inner/memory.limit_in_bytes": 900,
        "inner/memory.stat": "total_rss 100",
        "inner/cpu.cfs_quota_us": -1,
        "inner/cpu.cfs_period_us": 100,
        "cpu.cfs_quota_us": 300,
        "cpu.cfs_period_us": 100,
    }
    create_hierarchy("4:cpu,memory:/outer/inner", "/outer", "cgroup cgroup rw,cpu,memory", files)
    assert (cgroups.read_free_memory(), cgroups.read_cpu_quota()) == (800, 3)


def test_limits_are_infinite_without_cgroups(create_hierarchy):
    assert cgroups.read_free_memory() == cgroups.read_cpu_quota() == math.inf
