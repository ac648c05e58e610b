"""Selection of JAX devices, and the number of usable CPU cores."""

import math
import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import jax

from dyntopics._utils.cgroups import read_cpu_quota
from dyntopics._utils.errors import InputError, create_argument_error
from dyntopics._utils.messages import Argument, Message

_read_cpu_quota = cache(read_cpu_quota)


def count_cores() -> int:
    """Return the number of cores that the process's affinity and CPU quota allow."""
    core_count = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    )
    return math.ceil(min(core_count or 1, _read_cpu_quota()))


def find_devices(device: Any) -> list[Any]:
    """Return the list of JAX devices that `device` specifies.

    `device` is None for the default backend, a name such as "cpu", "gpu" or "gpu:1", or one or more
    `jax.Device` objects.
    """
    if device is not None and not isinstance(device, str):
        devices = list(device) if isinstance(device, Sequence) else [device]
        if not devices or not all(isinstance(candidate, jax.Device) for candidate in devices):
            remedy = 'Use "cpu", "gpu", "tpu" or jax.Device objects.'
            raise create_argument_error("device", device, remedy)
        return devices
    backend, _, device_index = (device or "").lower().partition(":")
    try:
        devices = jax.local_devices(backend=backend or None)
        return [devices[int(device_index)]] if device_index else list(devices)
    except (RuntimeError, IndexError, ValueError) as error:
        available = ", ".join(
            f"{candidate.platform}:{index}" for index, candidate in enumerate(jax.local_devices())
        )
        raise InputError(
            Message("{} is {!r}, but JAX has only {}.", Argument("device"), device, available),
            'For an accelerator, install its build of JAX, as in: pip install "jax[cuda13]"',
            "device",
            device,
        ) from error
