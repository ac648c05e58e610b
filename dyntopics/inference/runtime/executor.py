"""Execution of a kernel on every shard of documents, and reduction of the sufficient statistics.

Only this module distinguishes threads, devices and hosts: a kernel receives a single shard.
"""

import itertools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from copy import copy
from functools import cache, partial, reduce
from threading import Lock
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from dyntopics.inference.runtime.compilation import bind_jax_context, compile_kernel
from dyntopics.inference.runtime.devices import count_cores, find_devices
from dyntopics.inference.runtime.distributed import Hosts

Result = TypeVar("Result")
Kernel = Callable[..., Any]
SINGLE_HOST = Hosts()


@cache
def _get_thread_pool(process_id: int) -> ThreadPoolExecutor:
    """Return one pool per process ID, since threads do not survive a fork. They start on demand."""
    return ThreadPoolExecutor(1024, "dyntopics")


def add_trees(first: Any, second: Any) -> Any:
    return jax.tree.map(jnp.add, first, second)


def _interleave_results(worker_results: Sequence[list[Any]]) -> list[Any]:
    """Return the workers' results in shard order, undoing the round-robin assignment."""
    num_workers, num_shards = len(worker_results), sum(map(len, worker_results))
    return [
        worker_results[index % num_workers][index // num_workers] for index in range(num_shards)
    ]


class Executor:
    """Runs jitted kernels over shards, in parallel across threads, devices and hosts.

    Shard `i` is stored on device `i % len(devices)`, and all other arrays on the first device.
    """

    def __init__(self, device: Any = None, hosts: Hosts = SINGLE_HOST) -> None:
        self.devices, self.hosts = find_devices(device), hosts
        self.platform: str = self.devices[0].platform
        self.num_threads = count_cores()
        self._compilation_locks: dict[Any, Lock] = {}
        self._compiled_kernels: set[Any] = set()

    def to_single_host(self) -> "Executor":
        """Return a single-host copy of this executor, with the same devices."""
        executor = copy(self)
        executor.hosts = SINGLE_HOST
        return executor

    def allocate_threads(self, num_jobs: int) -> int:
        """Return how many of the jobs run concurrently, and divide the cores among them."""
        # With several hosts, jobs run sequentially so that collective operations stay in order.
        concurrency = min(num_jobs, count_cores()) if self.hosts.size == 1 else 1
        self.num_threads = count_cores() // concurrency
        return concurrency

    @property
    def num_workers(self) -> int:
        """The number of shards that can run concurrently."""
        num_devices = len(self.devices)
        return num_devices * (
            max(self.num_threads // num_devices, 1) if self.platform == "cpu" else 1
        )

    def device_put(self, arrays: Any) -> Any:
        return jax.device_put(arrays, self.devices[0])

    def distribute_shards(self, shards: Sequence[Any]) -> list[Any]:
        num_devices = len(self.devices)
        return [
            jax.device_put(shard, self.devices[i % num_devices]) for i, shard in enumerate(shards)
        ]

    def run(
        self, kernel: Callable[..., Result], *args: Any, donate_argnums: tuple[int, ...] = ()
    ) -> Result:
        """Return `kernel(*args)`, JIT-compiled for this platform."""
        jitted_kernel = compile_kernel(kernel, self.platform, donate_argnums)
        # Serialize first calls, or each thread would compile the kernel.
        if kernel not in self._compiled_kernels:
            with self._compilation_locks.setdefault(kernel, Lock()):
                result = jitted_kernel(*args)
                self._compiled_kernels.add(kernel)
        else:
            result = jitted_kernel(*args)
        # On the CPU, asynchronous dispatch would only queue this work behind other threads' work.
        return jax.block_until_ready(result) if self.platform == "cpu" else result

    def run_concurrently(self, *calls: Callable[[], Any]) -> list[Any]:
        """Run `calls` concurrently on the workers, and return their results in order."""
        results, call_indices = [None] * len(calls), itertools.count()

        def run_pending_calls() -> None:
            while (index := next(call_indices)) < len(calls):
                results[index] = calls[index]()

        futures = [
            _get_thread_pool(os.getpid()).submit(bind_jax_context(run_pending_calls))
            for _ in calls[1 : self.num_workers]
        ]
        try:
            run_pending_calls()
        finally:
            wait(futures)
        for future in futures:
            future.result()
        return results

    def map_shards(
        self, kernel: Kernel, shared_args: tuple[Any, ...], *sharded_args: Sequence[Any]
    ) -> list[Any]:
        """Return `kernel(*shared_args, *shard_args)` for each shard.

        Each sequence in `sharded_args` supplies one argument, and has one item per shard.
        """

        def run_shards(device: Any, device_args: Any, worker_shards: list[Any]) -> list[Any]:
            return [self.run(kernel, *device_args, *shard_args) for shard_args in worker_shards]

        return _interleave_results(self._map_workers(run_shards, shared_args, sharded_args))

    def all_reduce(self, floats: Sequence[Any]) -> Any:
        """Sum `floats`, a small pytree for each shard, over all shards and hosts."""
        return self.hosts.all_reduce(self._sum_over_shards(floats))

    def map_reduce(
        self,
        kernel: Kernel,
        zeros_fn: Kernel,
        shared_args: tuple[Any, ...],
        *sharded_args: Sequence[Any],
        donate_argnums: tuple[int, ...] = (),
    ) -> tuple[Any, Any, list[Any]]:
        """Run `kernel` on every shard, and sum its sufficient statistics over shards and hosts.

        `kernel(statistics, *shared_args, *shard_args)` returns the updated statistics, a small
        pytree of floats, and the shard's state. Each worker's statistics start as
        `zeros_fn(shared_args[0])`. Each sequence in `sharded_args` has one item per shard.

        Returns:
            The summed statistics, the summed floats, and the list of shard states.
        """

        def run_shards(
            device: Any, device_args: Any, worker_shards: list[Any]
        ) -> tuple[Any, list[Any]]:
            statistics = self._create_zeros(zeros_fn, device_args[0], device)
            results = []
            for shard_args in worker_shards:
                statistics, *result = self.run(
                    kernel,
                    statistics,
                    *device_args,
                    *shard_args,
                    donate_argnums=(0, *donate_argnums),
                )
                results.append(result)
            return statistics, results

        worker_statistics, results = zip(
            *self._map_workers(run_shards, shared_args, sharded_args), strict=True
        )
        floats, shard_states = zip(*_interleave_results(results), strict=True)
        gathered = (
            self.device_put(worker_statistics) if len(self.devices) > 1 else worker_statistics
        )
        statistics = reduce(partial(self.run, add_trees, donate_argnums=(0,)), gathered)
        statistics, float_sums = self.hosts.all_reduce((statistics, self._sum_over_shards(floats)))
        return statistics, float_sums, list(shard_states)

    def _map_workers(
        self, worker_fn: Callable[..., Result], shared_args: Any, sharded_args: Any
    ) -> list[Result]:
        """Call `worker_fn(device, device_args, worker_shards)` for each worker, concurrently.

        `device_args` is `shared_args` on that device. Shards are assigned round-robin.
        """
        args_by_shard = list(zip(*sharded_args, strict=True))
        num_workers = min(self.num_workers, len(args_by_shard))

        def run_worker(worker_index: int) -> Result:
            device = self.devices[worker_index % len(self.devices)]
            device_args = (
                shared_args if device == self.devices[0] else jax.device_put(shared_args, device)
            )
            return worker_fn(device, device_args, args_by_shard[worker_index::num_workers])

        return self.run_concurrently(
            *(partial(run_worker, worker_index) for worker_index in range(num_workers))
        )

    def _create_zeros(self, zeros_fn: Kernel, argument: Any, device: Any) -> Any:
        with jax.default_device(device):  # no argument determines the output device
            return jax.device_put(self.run(zeros_fn, argument), device)

    def _sum_over_shards(self, floats: Sequence[Any]) -> Any:
        """Sum `floats` in shard order, so the result is independent of the number of threads."""
        return jax.tree.map(lambda *terms: np.sum(terms, 0, np.float64).astype(np.float32), *floats)


class InlineExecutor(Executor):
    """Runs kernels sequentially and without `jit`, so that a whole sweep can be traced."""

    def __init__(self) -> None:
        super().__init__(find_devices(None)[0])
        self.num_threads = 1

    def run(
        self, kernel: Callable[..., Result], *args: Any, donate_argnums: tuple[int, ...] = ()
    ) -> Result:
        return kernel(*args)

    def _create_zeros(self, zeros_fn: Kernel, argument: Any, device: Any) -> Any:
        return zeros_fn(argument)

    def _sum_over_shards(self, floats: Sequence[Any]) -> Any:
        return reduce(add_trees, floats)
