import pytest

import dyntopics as dt
from dyntopics.inference.runtime.devices import find_devices


@pytest.mark.parametrize("device", [3, [], "cpu:99", "cpu:first", "unknown"])
def test_invalid_device_raises_input_error(device):
    with pytest.raises(dt.InputError) as raised:
        find_devices(device)
    assert (raised.value.parameter, raised.value.value) == ("device", device)
