"""Padded array sizes, so that inputs of similar size share one compiled kernel."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from jaxtyping import ArrayLike

SIZES_PER_DOUBLING = 4
HEADROOM_AFTER_REPEATED_RESIZE = 1.4
"""The headroom factor once the sizes have changed more than once."""
MAX_PADDING_RATIO = 8
MAX_RATIO_TO_OPTIMUM = 4

Result = TypeVar("Result")


class PaddingPolicy(NamedTuple):
    """Chooses padded sizes, and caches them by name in `cached_sizes`.

    If `cached_sizes` is None, there is no padding. `prefix` is prepended to each name, and
    `headroom` multiplies a required size before it is rounded up.
    """

    cached_sizes: dict[str, int] | None = None
    prefix: str = ""
    headroom: float = 1.1

    def create_namespace(self, name: str) -> "PaddingPolicy":
        """Return a policy that shares `cached_sizes`, with its keys in the namespace `name`."""
        return self._replace(prefix=f"{self.prefix}{name} ")

    def build_with_joint_resize(self, build_fn: Callable[["PaddingPolicy"], Result]) -> Result:
        """Return `build_fn(self)`. If that changes `cached_sizes`, clear them and call it again.

        Choosing all sizes again at once costs one recompilation in place of one for each size.
        """
        previous_sizes, result = dict(self.cached_sizes or {}), build_fn(self)
        if not self.cached_sizes or not previous_sizes or self.cached_sizes == previous_sizes:
            return result
        self.cached_sizes.clear()
        self.cached_sizes["changes"] = previous_sizes.get("changes", 0) + 1
        return build_fn(
            self._replace(headroom=HEADROOM_AFTER_REPEATED_RESIZE)
            if "changes" in previous_sizes
            else self
        )

    def get_capacity(
        self, name: str, required_size: int, min_size: int = 1, power_of_two: bool = False
    ) -> int:
        """Return a capacity of at least `required_size` for the dimension `name`.

        The cached capacity is reused unless it is too small, or exceeds `MAX_PADDING_RATIO *
        max(required_size, min_size)`. A new capacity is at least `min_size`. `power_of_two` rounds
        it up to a power of two, for arrays whose padding costs no time.
        """
        if self.cached_sizes is None:
            return required_size
        name, required_size = self.prefix + name, max(required_size, 1)
        if (
            not required_size
            <= self.cached_sizes.get(name, 0)
            <= MAX_PADDING_RATIO * max(required_size, min_size)
        ):
            buckets_per_doubling = 1 if power_of_two else SIZES_PER_DOUBLING
            bucket_index = math.ceil(
                buckets_per_doubling * math.log2(self.headroom * required_size)
            )
            self.cached_sizes[name] = max(
                math.ceil(2 ** (bucket_index / buckets_per_doubling)), min_size
            )
        return self.cached_sizes[name]

    def get_tuned_size(self, name: str, optimum: int) -> int:
        """Return a size for the dimension `name`, for which any value is valid.

        This is the cached size if it is within a factor of `MAX_RATIO_TO_OPTIMUM` of `optimum`, and
        otherwise `optimum`.
        """
        if self.cached_sizes is None:
            return optimum
        name = self.prefix + name
        if (
            not optimum / MAX_RATIO_TO_OPTIMUM
            < self.cached_sizes.get(name, 0)
            < optimum * MAX_RATIO_TO_OPTIMUM
        ):
            self.cached_sizes[name] = optimum
        return self.cached_sizes[name]


def create_padding_policy() -> PaddingPolicy:
    """Return a policy without headroom, for a single use.

    Sizes are still rounded up to buckets, so that compiled kernels can be reused.
    """
    return PaddingPolicy({}, headroom=1)


def pad_rows(array: ArrayLike, row_count: int, fill: float = 0) -> np.ndarray:
    """Return `array` with its first axis padded to length `row_count` with `fill`."""
    array = np.asarray(array)
    pad_widths = [(0, row_count - len(array))] + [(0, 0)] * (array.ndim - 1)
    return np.pad(array, pad_widths, constant_values=fill)


def to_int32(array: ArrayLike) -> Any:
    """Return an int32 NumPy copy of `array`, for a layout field that is later moved to a device."""
    return np.asarray(array).astype(np.int32)
