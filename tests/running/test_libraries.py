"""Whatever is loaded stays mapped, so tests that damage a cache fill it from other processes."""

import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import xgbcodegen
from tests.checks import assert_same_bits, unavailable
from tests.training import trained
from xgbcodegen import ToolchainError
from xgbcodegen.files import cache_folder

SCRIPT = """
import sys, numpy, xgbcodegen
sys.stdout.buffer.write(xgbcodegen.compile("model.json").predict_margin(numpy.load("rows.npy")))
"""


def check(name="regression"):
    kind = trained(name)
    assert_same_bits(xgbcodegen.compile(kind.model).predict_margin(kind.rows), kind.margins())


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A cache that three processes filled at once, and what each of them answered."""
    folder, kind = tmp_path_factory.mktemp("filled"), trained("regression")
    kind.booster.save_model(folder / "model.json")
    np.save(folder / "rows.npy", kind.rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XGBCODEGEN_CACHE", str(folder / "cache"))
        command = [sys.executable, "-c", SCRIPT]
        running = [subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) for _ in range(3)]
    return folder / "cache", [process.communicate()[0] for process in running]


@pytest.fixture
def cache(filled, tmp_path, monkeypatch):
    monkeypatch.setenv("XGBCODEGEN_CACHE", str(tmp_path / "cache"))
    return shutil.copytree(filled[0], tmp_path / "cache")


@pytest.fixture
def no_compiler(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "ziglang", None)


def test_processes_that_build_at_once_all_succeed(filled):
    folder, answers = filled
    for answer in answers:
        assert_same_bits(np.frombuffer(answer, np.float32), trained("regression").margins())
    assert not list(folder.rglob("*partial*"))


def test_a_cached_model_needs_no_compiler_and_another_does(cache, no_compiler):
    check()
    with pytest.raises(ToolchainError, match=r"no C compiler.*ziglang"):
        xgbcodegen.compile(trained("regression").booster, rounds="0:2")


@pytest.mark.parametrize("damage", [lambda image: image[:5000], lambda image: image[::-1]])
def test_a_damaged_cache_is_mended(cache, damage):
    images = {path: path.read_bytes() for path in cache.rglob("*.so")}
    for path, image in images.items():
        path.write_bytes(damage(image))
    check()
    assert all(path.read_bytes() == image for path, image in images.items())


def test_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XGBCODEGEN_CACHE", str(tmp_path / "file" / "cache"))
    check()


def test_another_compiler_is_another_build(cache, monkeypatch):
    monkeypatch.setenv("CC", "cc --no-such-option")
    with pytest.raises(ToolchainError, match="no-such-option"):
        check()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have other folders")
def test_the_default_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("XGBCODEGEN_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert cache_folder() == tmp_path / ".cache" / "xgbcodegen"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "other"))
    assert cache_folder() == tmp_path / "other" / "xgbcodegen"


def test_ziglang_serves_when_there_is_no_other_compiler(tmp_path, monkeypatch):
    if not find_spec("ziglang"):
        unavailable("ziglang is not installed")
    monkeypatch.setenv("XGBCODEGEN_CACHE", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", "")
    check("softprob")
