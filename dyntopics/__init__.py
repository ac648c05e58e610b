"""Topics that change over time. Names load on first use, so importing the package is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dyntopics._utils.errors import InputError
    from dyntopics.corpus import Corpus
    from dyntopics.declarations import read_inference, read_model, write_toml
    from dyntopics.fitting.driver import estimate_memory, fit
    from dyntopics.fitting.numpyro_kernel import GibbsKernel
    from dyntopics.fitting.simulation import simulate
    from dyntopics.inference.configs import MAP, MCMC, NUTS, SVI
    from dyntopics.loading import load
    from dyntopics.models import (
        DHDP,
        DHNGG,
        DP,
        DTM,
        HDP,
        LDA,
        NGG,
        PLSA,
        Bernoulli,
        Births,
        Design,
        DirichletDrift,
        Dormancy,
        Equal,
        GammaDrift,
        Words,
        sample_words,
    )
    from dyntopics.plots.canvas import Plot
    from dyntopics.plots.diagnostics import plot_diagnostics
    from dyntopics.plots.topics import plot_lifespans, plot_shares, plot_trends, plot_words
    from dyntopics.report.page import write_report
    from dyntopics.results.comparison import compare
    from dyntopics.results.fit import Fit
    from dyntopics.streaming.monitor import Monitor

__version__ = "0.6.0"

_EXPORTS = {
    "_utils.errors": "InputError",
    "corpus": "Corpus",
    "declarations": "read_inference read_model write_toml",
    "fitting.driver": "estimate_memory fit",
    "fitting.numpyro_kernel": "GibbsKernel",
    "fitting.simulation": "simulate",
    "results.comparison": "compare",
    "inference.configs": "MAP MCMC NUTS SVI",
    "models": "DHDP DHNGG DTM HDP LDA PLSA Design sample_words"
    " DP NGG Bernoulli Births DirichletDrift Dormancy Equal GammaDrift Words",
    "results.fit": "Fit",
    "streaming.monitor": "Monitor",
    "loading": "load",
    "plots.canvas": "Plot",
    "plots.diagnostics": "plot_diagnostics",
    "plots.topics": "plot_lifespans plot_shares plot_trends plot_words",
    "report.page": "write_report",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'dyntopics' has no attribute {name!r}")
    return getattr(import_module(f"dyntopics.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
