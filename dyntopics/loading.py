"""Loading of saved fits and monitors."""

from pathlib import Path

from dyntopics._utils import npz
from dyntopics._utils.errors import InputError
from dyntopics.corpus.readers.files import get_shareable_mode
from dyntopics.result_protocol import Result
from dyntopics.results import storage as fits
from dyntopics.results.fit import Fit
from dyntopics.streaming import storage as monitors
from dyntopics.streaming.monitor import Monitor

MODEL_FILENAME = "model.npz"
"""The file name of the saved fit or monitor in the CLI's output directory."""


def load(path: str | Path) -> Result:
    """Load a saved fit or monitor.

    Args:
        path: A file written by `Fit.save` or `Monitor.save`, or an output directory of `dyntopics
            fit`.

    Returns:
        The `Fit` or `Monitor` that was saved.
    """
    path = Path(path).expanduser()
    path = path / MODEL_FILENAME if path.is_dir() else path
    kind, content = npz.read_archive(
        path, {fits.KIND: fits.VERSION, monitors.KIND: monitors.VERSION}
    )
    try:
        if kind == fits.KIND:
            return Fit(*fits.deserialize_fit(content, get_shareable_mode(path)))
        config, state = monitors.deserialize_monitor(content, get_shareable_mode(path))
        monitor = Monitor.restore(config, state)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged ({error!r}).", "Use another copy.", "path", path
        ) from error
    return monitor
