import subprocess
import sys

import pytest
from click.testing import CliRunner

import xgbcodegen
from tests.training import trained
from xgbcodegen.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command in a folder that holds model.json."""
    monkeypatch.chdir(tmp_path)
    trained("binary").booster.save_model("model.json")
    return lambda *words: CliRunner().invoke(main, words, catch_exceptions=False)


def test_the_file_name_picks_the_language_and_the_prefix(run, tmp_path):
    result = run("generate", "model.json", "-o", "my-model.c", "--missing", "-9", "--rounds", "1:3")
    assert (result.exit_code, result.stdout) == (0, "")
    assert '#include "my-model.h"' in (tmp_path / "my-model.c").read_text()
    header = (tmp_path / "my-model.h").read_text()
    assert "void my_model_predict(" in header
    for said in (header, result.stderr):
        assert "1:3 of 6" in said
        assert "NaN and -9.0" in said


def test_printing_gives_what_render_gives(run):
    assert run("generate", "model.json", "-o", "-").stdout == xgbcodegen.render("model.json")


def test_every_format_of_a_model_gives_the_same_bytes(run):
    booster = trained("binary").booster
    sources = ("model.json", booster, bytes(booster.save_raw("ubj")))
    assert len({xgbcodegen.render(source, "c") for source in sources}) == 1


def test_check_writes_nothing_and_notices_a_stale_header(run, tmp_path):
    words = "generate", "model.json", "-o", "scorer.c"
    assert run(*words, "--check").exit_code == 1
    assert not (tmp_path / "scorer.c").exists()
    run(*words)
    header = tmp_path / "scorer.h"
    header.write_bytes(header.read_bytes().replace(b"\n", b"\r\n"))
    assert run(*words, "--check").exit_code == 0
    header.write_text("")
    assert run(*words, "--check").exit_code == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent.json", "-o", "scorer.py"], "absent.json"),
        (["scorer.py", "-o", "scorer.py"], "model"),
        (["model.json", "-o", "scorer.txt"], "cannot tell a language"),
        (["model.json", "-o", "absent/scorer.py"], "cannot write absent/scorer.py"),
        (["model.json", "-o", "scorer.py", "--layout", "fast"], "Python has no 'fast' layout"),
        (["model.json", "-o", "scorer.py", "--lang", "cobol"], "unknown language"),
        (["model.json", "-o", "scorer.py", "--table", "t"], "does not take the option --table"),
        (["model.json", "-o", "math.c"], "would hide the standard one"),
        (["model.json", "-o", "scorer.py", "--name", "1 x"], "cannot name a scorer"),
        (["model.json", "-o", "scorer.py", "--rounds", "3:99"], "0:6"),
        (["model.json", "-o", "model.json", "--lang", "python"], "is one of the inputs"),
        (["model.json", "-o", "scorer.h", "--lang", "c"], "beside the source"),
        (["model.json", "-o", "blocked.c"], "blocked.h"),
    ],
)
def test_bad_input_is_named_and_loses_nothing(run, tmp_path, words, cause):
    (tmp_path / "blocked.h").mkdir()
    for earlier in ("scorer.py", "blocked.c"):
        (tmp_path / earlier).write_text("earlier")
    before = {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()}
    result = run("generate", *words)
    assert result.exit_code == 2
    assert cause in result.stderr
    assert before == {file: file.read_bytes() for file in tmp_path.iterdir() if file.is_file()}


def test_the_file_of_an_option_is_not_replaced(run, tmp_path):
    (names := tmp_path / "names.py").write_text("a\nb\nc\nd\ne\nf\n")
    result = run("generate", "model.json", "--feature-names", "names.py", "-o", "names.py")
    assert result.exit_code == 2
    assert "is one of the inputs" in result.stderr
    assert names.read_text().split() == list("abcdef")


def test_verify_exits_1_on_a_difference(run):
    run("generate", "model.json", "-o", "scorer.py")
    assert run("verify", "model.json", "--code", "scorer.py").stdout.startswith("OK")
    assert run("verify", "model.json", "--code", "scorer.py", "--rounds", "0:5").exit_code == 1


def test_generating_needs_only_numpy_jinja_and_click(run, tmp_path):
    script = (
        "import runpy, sys\n"
        "sys.modules.update(dict.fromkeys('xgboost sklearn scipy pandas pyarrow duckdb'.split()))\n"
        "runpy.run_module('xgbcodegen', run_name='__main__')"
    )
    for words in (["--help"], ["generate", "model.json", "-o", "fast.c", "--layout", "fast"]):
        subprocess.run([sys.executable, "-c", script, *words], check=True, capture_output=True)
    assert (tmp_path / "fast.h").exists()
