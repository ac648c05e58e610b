"""Collective operations across the processes of `jax.distributed`.

All processes must call them in the same order.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from dyntopics._utils.errors import InputError, create_argument_error

HEARTBEAT_SECONDS = 30


def initialize_distributed(coordinator: str, num_processes: int | None, rank: int | None) -> int:
    """Initialize `jax.distributed`, and return this process's index.

    `coordinator` is "HOST:PORT", or "auto" to detect it from a cluster manager such as Slurm.
    """
    address = None if coordinator == "auto" else coordinator
    if address is not None:
        port_match = re.fullmatch(r".+:([0-9]{1,5})", address)
        if not (port_match and 0 < int(port_match[1]) < 2**16):
            remedy = "Use HOST:PORT, such as host0:8476."
            raise create_argument_error("coordinator", address, remedy)
    jax.config.update("jax_enable_preemption_service", False)  # it would ignore SIGTERM
    try:
        jax.distributed.initialize(
            address,
            num_processes,
            rank,
            heartbeat_timeout_seconds=HEARTBEAT_SECONDS,
            coordinator_bind_address=address,  # the default is every interface
        )
    except ValueError as error:
        raise InputError(
            f"The distributed configuration (coordinator {coordinator!r}, {num_processes} "
            f"processes, process index {rank}) is invalid: {str(error).rstrip('.')}.",
            "Give HOST:PORT, the number of processes, and a process index below that number.",
        ) from error
    except RuntimeError as error:
        raise ConnectionError(
            f"The processes could not connect to the coordinator: {error}"
        ) from error
    return jax.process_index()


@contextmanager
def _translate_connection_errors() -> Iterator[None]:
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        raise ConnectionError(
            "Another process has stopped, or cannot be reached. Restart all processes; with a "
            f"checkpoint, they resume from it. ({str(error)[:200]})"
        ) from error


@cache
def _get_host_mesh() -> Mesh:
    """Return a one-dimensional mesh of the first device of each process."""
    first_devices = [jax.local_devices(process)[0] for process in range(jax.process_count())]
    return Mesh(np.array(first_devices), "host")


def _sum_leading_axis(arrays: Any) -> Any:
    return jax.tree.map(lambda array: array.sum(0, array.dtype), arrays)


class Hosts(NamedTuple):
    """A group of `size` processes, in which this one has index `rank`.

    If `size` is 1, there is no communication.
    """

    size: int = 1
    rank: int = 0

    @classmethod
    def from_runtime(cls) -> "Hosts":
        """Return the process group of the current JAX runtime."""
        return cls(jax.process_count(), jax.process_index())

    def all_reduce(self, arrays: Any) -> Any:
        """Sum the pytree `arrays` over processes (all-reduce). NumPy arrays stay NumPy arrays."""
        if self.size == 1:
            return arrays
        sharded, replicated = (
            NamedSharding(_get_host_mesh(), PartitionSpec(*axes)) for axes in (["host"], [])
        )

        def to_global_array(array: Any) -> jax.Array:
            local = jax.device_put(array[None], jax.local_devices()[0])
            return jax.make_array_from_single_device_arrays(
                (self.size, *array.shape), sharded, [local]
            )

        def to_local_array(array: Any, total: jax.Array) -> Any:
            local = total.addressable_data(0)
            is_jax_array = isinstance(array, jax.Array)
            return jax.device_put(local, array.sharding) if is_jax_array else np.asarray(local)

        global_arrays = jax.tree.map(to_global_array, arrays)
        with _translate_connection_errors():
            totals = jax.block_until_ready(
                jax.jit(_sum_leading_axis, out_shardings=replicated)(global_arrays)
            )
        return jax.tree.map(to_local_array, arrays, totals)

    def broadcast(self, arrays: Any) -> Any:
        """Return the `arrays` of process 0 on every process (broadcast)."""
        return self.all_reduce(jax.tree.map(lambda array: array * (self.rank == 0), arrays))

    def all_gather(self, array: np.ndarray) -> np.ndarray:
        """Return every process's `array`, stacked along a new first axis (all-gather)."""
        return self.all_reduce(np.multiply.outer(np.arange(self.size) == self.rank, array))

    def all_gather_json(self, value: Any) -> list[Any]:
        """Return every process's JSON-serializable `value`, in rank order (all-gather)."""
        encoded = np.frombuffer(json.dumps(value).encode(), np.uint8)
        max_length = self.all_gather(np.array(len(encoded), np.int32)).max()
        payloads = self.all_gather(
            np.pad(encoded, (0, max_length - len(encoded)), constant_values=ord(" "))
        )
        return [json.loads(payload.tobytes()) for payload in payloads]
