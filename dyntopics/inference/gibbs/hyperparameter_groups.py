"""Which block of the Gibbs sweep updates each hyperparameter."""

from enum import Enum

from dyntopics.models import DHNGG
from dyntopics.models.hyperparameters import select_priors
from dyntopics.models.parts import ROLES

DISCOUNT, MASS = "document_discount", "document_mass"


class UpdateGroup(Enum):
    """Hyperparameters that one block updates. The value names the parts that declare them."""

    JUMPS = ("innovation", "superposition", "subsampling")
    FACTORS = ("weights",)
    WORDS = ("words", "transition")
    DOCUMENTS = ("documents",)

    def get_site_names(self, model: DHNGG) -> list[str]:
        """Return the sites of `model`, fixed or learned, that belong to this group."""
        site_names = [
            site_name
            for role_name in self.value
            for site_name in ROLES[role_name].get_hyperparameters(getattr(model, role_name))
        ]
        if self is UpdateGroup.DOCUMENTS:  # its update is specific to these two sites
            return [name for name in site_names if name in (DISCOUNT, MASS)]
        return site_names


def validate_update_coverage(model: DHNGG) -> None:
    """Raise if a learned site of `model` is in no group, so it would keep its initial value."""
    updated_sites = {name for group in UpdateGroup for name in group.get_site_names(model)}
    if missing_sites := select_priors(model.get_hyperparameters()).keys() - updated_sites:
        raise NotImplementedError(
            f"The Gibbs sweep has no update for the learned sites {sorted(missing_sites)}."
        )
