import inspect
import json
from typing import get_protocol_members

import pytest

import egs_ppl as egs
from egs_ppl.analysis.model_names import VARIANTS
from egs_ppl.core.parameter import ParameterSpecs
from egs_ppl.models.protocol import Model
from egs_ppl.models.rivals import RIVALS
from egs_ppl.models.user_model import UserModel
from tests.models.helpers import build_ring_trials


def empty_model(trials, rt):
    pass


REGISTERED_MODELS = VARIANTS | RIVALS
MODELS = REGISTERED_MODELS | {"user": UserModel(empty_model)}


@pytest.fixture(scope="module")
def trials():
    return egs.read_trials(build_ring_trials(40))


@pytest.mark.parametrize("name", MODELS)
def test_model_has_every_protocol_member_with_its_signature(name):
    for member_name in get_protocol_members(Model):
        declared = getattr(Model, member_name)
        actual = getattr(MODELS[name], member_name)
        if isinstance(declared, property):
            assert isinstance(actual, declared.fget.__annotations__["return"]), member_name
        else:
            expected_parameters = list(inspect.signature(declared).parameters)[1:]
            assert list(inspect.signature(actual).parameters) == expected_parameters, member_name


@pytest.mark.parametrize("name", MODELS)
def test_configure_is_deterministic_and_reset_undoes_it(name, trials):
    model = MODELS[name]
    encoder = model.build_encoder(trials, {})
    configured = model.configure(encoder)
    assert len({configured, model.configure(encoder)}) == 1
    assert configured.reset() == model
    assert isinstance(configured.get_parameter_specs(encoder.structure), ParameterSpecs)
    assert configured.fits_answers(encoder.structure) is False


@pytest.mark.parametrize("name", REGISTERED_MODELS)
def test_to_json_identifies_a_registered_model(name):
    entries = json.loads(json.dumps(MODELS[name].to_json()))
    restored = RIVALS[entries["rival"]] if "rival" in entries else egs.Observer(**entries["observer"])
    assert restored == MODELS[name]


def test_to_json_of_a_user_model_raises():
    with pytest.raises(egs.InputError, match="cannot hold the NumPyro function empty_model"):
        MODELS["user"].to_json()
