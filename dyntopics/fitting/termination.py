"""SIGTERM handling during a fit: write the checkpoints, then exit."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

EXIT_STATUS = 128 + signal.SIGTERM

is_requested = threading.Event()
is_deferred = threading.Event()
"""Set while a checkpointed chain runs: multiple hosts must agree on the step at which to exit."""


@contextmanager
def handle_sigterm(host_count: int) -> Iterator[None]:
    """Handle SIGTERM within the block.

    Does nothing outside the main thread, or if the application has installed its own handler.
    """

    def handle_signal(*_: object) -> None:
        if host_count == 1:  # the chains write their checkpoints as the stack unwinds
            raise SystemExit(EXIT_STATUS)
        is_requested.set()
        if not is_deferred.is_set():  # a normal exit would block on the other hosts
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)

    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, handle_signal)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if is_requested.is_set():  # the signal arrived after the last step
        raise SystemExit(EXIT_STATUS)
