import click
import numpy as np
import pytest
from click.testing import CliRunner

from tests.cases import BUNDLED
from tests.checks import assert_same_bits
from tests.training import trained
from xgbcodegen import OptionError, diff, evaluate, explain, load, verify
from xgbcodegen.cli import main
from xgbcodegen.cli.options import model_options
from xgbcodegen.readers import Options

STOPPED = BUNDLED / "3.4.1-sklearn-early-stopping" / "model.json"
NAMES = ["age", "unit price", "나이", "1 2 x", "e"]


@pytest.mark.parametrize(
    ("rounds", "span"),
    [
        ("1:4", (1, 4)),
        (":2", (0, 2)),
        ("2:", (2, 0)),
        ((2, 0), (2, 0)),
        (3, (0, 3)),
        ("3", (0, 3)),
        (0, (0, 0)),
    ],
)
def test_rounds_select_as_iteration_range_does(rounds, span):
    example = trained("softprob")
    expected = example.predict(output_margin=True, iteration_range=span)
    for source in (example.booster, example.model):
        model = load(source, rounds=rounds)
        assert_same_bits(evaluate.margins(model, example.rows.astype(np.float32)), expected)


def test_a_model_is_passed_through_or_adjusted():
    model = load(STOPPED, rounds="all", missing=0.1)
    assert load(model) is load(model, rounds=None, allow_unknown_fields=False) is model
    assert model.missing == np.float32(0.1)
    assert load(model, missing=np.nan, rounds="best").sha256 == load(STOPPED).sha256
    with pytest.raises(OptionError, match="already cut"):
        load(load(STOPPED), rounds="all")


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(NAMES),
        "\ufeff" + " \r\n".join(NAMES) + "\r\n\r\n",
        "".join(f"{column}\t{name}\tq\n" for column, name in enumerate(NAMES)),
        "".join(f"{column}  {name}  int\n" for column, name in enumerate(NAMES)),
    ],
)
def test_files_of_feature_names(tmp_path, text):
    (path := tmp_path / "names.txt").write_bytes(text.encode())
    model = load(STOPPED, feature_names=path)
    assert (list(model.feature_names), model.origin.named_features) == (NAMES, True)


@pytest.mark.parametrize("text", ["0,a,q\n1,b,q", "1 a q\n0 b q", "Title\n0 a q\n1 b q"])
def test_a_broken_feature_map_is_not_taken_for_names(tmp_path, text):
    (path := tmp_path / "names.txt").write_text(text)
    with pytest.raises(OptionError, match="where '0 NAME TYPE' belongs"):
        load(STOPPED, feature_names=path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rounds": "first"}, "best, all, a count or A:B"),
        ({"rounds": "0:99"}, "not within 0:6"),
        ({"rounds": "best"}, "no best_iteration"),
        ({"missing": "NA"}, "must be a number"),
        ({"feature_names": ["a"]}, "6 features, but 1 names"),
        ({"feature_names": ["age", *"abcde"]}, "cannot be reordered"),
        ({"base_score": 0}, "--base-score is only for a dump"),
        ({"indicators": "boolean"}, "--indicators is only for a dump"),
        ({"round": 1}, "unknown option 'round'"),
    ],
)
def test_an_option_that_cannot_apply_is_an_error(options, message):
    example = trained("category_names")
    for source in (example.booster, example.model):
        with pytest.raises(OptionError, match=message):
            load(source, **options)


def test_a_linear_model_has_no_rounds():
    with pytest.raises(OptionError, match="no rounds"):
        load(trained("linear").booster, rounds="0:0")


def test_a_comparison_says_when_it_stops_at_the_best_round():
    assert "stops at best_iteration" in str(diff(STOPPED, load(STOPPED)))
    assert "stops at best_iteration" in str(verify(STOPPED))
    assert "stops at best_iteration" in str(explain(STOPPED, [1, 2, 3, 4, 5]))
    assert "stops at best_iteration" not in str(verify(STOPPED, rounds="all"))


def test_the_command_line_has_every_option():
    command = click.command()(model_options(lambda: None))
    assert {option.name for option in command.params} == Options.__optional_keys__


def test_a_refusal_exits_with_2_and_leaves_the_output_whole(tmp_path):
    dump, output = STOPPED.with_name("dump.txt"), tmp_path / "scorer.py"
    arguments = ["generate", str(dump), "-o", str(output)]
    done = CliRunner().invoke(main, [*arguments, "--config", str(dump.with_name("config.json"))])
    assert done.exit_code == 0
    before = output.read_bytes()
    refused = CliRunner().invoke(main, arguments)
    assert (refused.exit_code, output.read_bytes()) == (2, before)
    assert "--config" in refused.stderr
