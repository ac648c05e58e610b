import numpy as np
import pytest

from dyntopics._utils import npz
from dyntopics._utils.errors import InputError


@pytest.fixture
def path(tmp_path):
    npz.write_archive(
        tmp_path / "saved", "example", 2, {"values": np.arange(400).reshape(20, 20).T}
    )
    return tmp_path / "saved"


def test_failed_write_preserves_existing_file(path):
    with pytest.raises(ValueError, match="pickle"):
        npz.write_archive(path, "example", 2, {"values": np.array([object()])})
    assert npz.read_archive(path, {"example": 2})[1]["values"][1, 0] == 1
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    "corrupt", [lambda b: b[:-30], lambda b: b"", lambda b: b[:900] + b"!" + b[901:]]
)
def test_read_archive_detects_corruption(path, corrupt):
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(InputError, match="is damaged"):
        npz.read_archive(path, {"example": 2})


def test_read_archive_rejects_newer_version_and_other_kind(path):
    with pytest.raises(InputError, match=r"version 2.*upgrade dyntopics"):
        npz.read_archive(path, {"example": 1})
    with pytest.raises(InputError, match="not a saved fit"):
        npz.read_archive(path, {"fit": 2})
