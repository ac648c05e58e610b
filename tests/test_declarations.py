from pathlib import Path

import pytest
from numpyro import distributions as dist

import dyntopics as dt
from dyntopics._utils.messages import render_message
from dyntopics.declarations import (
    INFERENCE_CONFIGS,
    MODELS,
    deserialize_declaration,
    serialize_declaration,
)

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("path", sorted(ROOT.glob("models/*.toml")), ids=lambda path: path.stem)
def test_model_declarations_round_trip(path, tmp_path):
    model = dt.read_model(path)
    dt.write_toml(model, tmp_path / "copy.toml")
    assert serialize_declaration(dt.read_model(tmp_path / "copy.toml")) == serialize_declaration(
        model
    )


@pytest.mark.parametrize("path", sorted(ROOT.glob("inference/*.toml")), ids=lambda path: path.stem)
def test_inference_configs_round_trip(path):
    config = dt.read_inference(path)
    assert deserialize_declaration(serialize_declaration(config), INFERENCE_CONFIGS) == config


def test_dhngg_toml_matches_default_hyperparameters():
    declared_hyperparameters = dt.read_model(ROOT / "models/dhngg.toml").get_hyperparameters()
    for name, prior in dt.DHNGG().get_hyperparameters().items():
        assert serialize_declaration(declared_hyperparameters[name]) == pytest.approx(
            serialize_declaration(prior)
        )


@pytest.mark.parametrize(
    "prior", [dist.HalfCauchy(2.0), dist.Uniform(1, 3), dist.TruncatedNormal(2.0, 1.0, low=0.0)]
)
def test_non_default_priors_round_trip(prior):
    model = deserialize_declaration(serialize_declaration(dt.HDP(documents=dt.DP(prior))), MODELS)
    assert model.documents.mass.log_prob(1.5) == pytest.approx(prior.log_prob(1.5))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('kind = "DHNGG"\nmax_topic = 3', "Did you mean 'max_topics'"),
        ('kind = "dhng"', "Did you mean 'DHNGG'"),
        ('kind = "HDP"\ndocuments = {kind = "NGG", discont = 0.1}', "Did you mean 'discount'"),
        (
            'kind = "HDP"\ndocuments = {kind = "DP", mass = {prior = "Gama"}}',
            "Did you mean 'Gamma'",
        ),
        ('kind = "HDP"\ndocuments = {kind = "DP", mass = {prior = "Gamma"}}', "cannot be built"),
        ('prior = "Normal"', "has a 'prior'"),
        ('kind = "HDP"\ndocuments = {kind = "DP", mass = -1}', "DP: mass is -1"),
        ("topics = 3", "has no 'kind'"),
        ("kind = ", "model.toml: Invalid value"),
    ],
)
def test_invalid_declaration_error_gives_cause_or_suggestion(tmp_path, text, message):
    (tmp_path / "model.toml").write_text(text)
    with pytest.raises(dt.InputError, match=message):
        dt.read_model(tmp_path / "model.toml")


def test_error_from_a_file_keeps_python_parameter_names(tmp_path):
    (tmp_path / "model.toml").write_text('kind = "DHNGG"\nmax_topics = 0')
    with pytest.raises(dt.InputError) as raised:
        dt.read_model(tmp_path / "model.toml")
    assert (raised.value.parameter, raised.value.value) == ("max_topics", 0)
    assert "max_topics is 0" in render_message(raised.value.problem, lambda _: "--option")


def test_undecodable_file_raises_input_error(tmp_path):
    (tmp_path / "model.toml").write_text('kind = "DHNGG"', "utf-16")
    with pytest.raises(dt.InputError, match="not UTF-8"):
        dt.read_model(tmp_path / "model.toml")


def test_write_toml_rejects_a_user_program(tmp_path):
    with pytest.raises(dt.InputError, match="built-in model"):
        dt.write_toml(lambda design, words: None, tmp_path / "model.toml")
