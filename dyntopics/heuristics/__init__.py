"""The thresholds and schedules that decide results, as configuration objects.

They are saved with each fit and monitor, under their field names, so that a loaded result is
tabulated and continued with the values that made it.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from typing import Any

from dyntopics.heuristics.fitting import FittingHeuristics
from dyntopics.heuristics.results import ResultHeuristics
from dyntopics.heuristics.streaming import StreamHeuristics


@dataclass(frozen=True)
class Heuristics:
    fitting: FittingHeuristics = field(default_factory=FittingHeuristics)
    results: ResultHeuristics = field(default_factory=ResultHeuristics)
    streaming: StreamHeuristics = field(default_factory=StreamHeuristics)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def _overlay_values(default: Any, saved: Any) -> Any:
    if not is_dataclass(default) or isinstance(default, type):
        return _as_tuples(saved)
    names = saved.keys() & {field.name for field in fields(default)}
    return replace(default, **{x: _overlay_values(getattr(default, x), saved[x]) for x in names})


def serialize_heuristics(heuristics: Heuristics) -> dict[str, Any]:
    """Return `heuristics` as nested dicts, lists and numbers, as they are after loading."""
    return json.loads(json.dumps(asdict(heuristics)))


def deserialize_heuristics(saved: Mapping[str, Any] | None) -> Heuristics:
    """Invert `serialize_heuristics`. A value that an earlier format lacks gets its default."""
    return _overlay_values(Heuristics(), saved or {})
