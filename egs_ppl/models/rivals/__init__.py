"""The rivals of Experience-Guided Search, by name."""

from egs_ppl.models.rivals.competitive import CompetitiveExGaussian, CompetitiveGuidedSearch
from egs_ppl.models.rivals.guided_search import GuidedSearch
from egs_ppl.models.rivals.later import LaterUpdating
from egs_ppl.models.rivals.regression import LeakyRegression, NoHistory, OneBack
from egs_ppl.models.trial_model import TrialModel

RIVALS: dict[str, TrialModel] = {
    rival.name: rival
    for rival in (
        NoHistory(),
        OneBack(),
        LeakyRegression(),
        GuidedSearch(),
        CompetitiveGuidedSearch(),
        CompetitiveExGaussian(),
        LaterUpdating(),
    )
}
