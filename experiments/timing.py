"""Wall-clock timing of function calls."""

import time
from collections.abc import Callable
from typing import Any


def time_call[Result](function: Callable[[], Result]) -> tuple[Result, float]:
    """Return the result of `function()` and its wall time in seconds."""
    start_time = time.perf_counter()
    result = function()
    return result, time.perf_counter() - start_time


def measure_seconds(function: Callable[[], Any], repeats: int = 1) -> float:
    """Return the minimum wall time, in seconds, of `repeats` calls of `function`."""
    return min(time_call(function)[1] for _ in range(repeats))
