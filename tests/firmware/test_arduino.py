"""The sketch in the docs, built as the Arduino IDE builds it, and run."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris
from xgboost import XGBClassifier

import xgbcodegen
from tests.checks import require_tools, unavailable
from tests.firmware.boards import MEGA, UNO
from tests.test_docs import ROOT, blocks

ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")  # Debian's arduino-core-avr
CORE = ARDUINO / "cores/arduino"
CORE_FILES = (
    "wiring.c",
    "hooks.c",
    "abi.cpp",
    "Print.cpp",
    "HardwareSerial.cpp",
    "HardwareSerial0.cpp",
)
FLAGS = ("-DF_CPU=16000000L", "-fhosted", "-w", "-flto", "-ffunction-sections", "-fdata-sections")
ONE_LOOP = """
int main() {
  init();
  setup();
  loop();
  Serial.flush();
  noInterrupts();
  __asm__ volatile("sleep");
}
"""


@pytest.mark.parametrize(
    ("board", "variant"), [(UNO, "standard"), (MEGA, "mega")], ids=["uno", "mega"]
)
def test_the_sketch_passes_its_self_test_and_answers_as_xgboost_does(board, variant, tmp_path):
    require_tools(*board.tools)
    if not CORE.exists():
        unavailable("arduino-core-avr is not installed")
    classifier = XGBClassifier(n_estimators=20).fit(*load_iris(return_X_y=True, as_frame=True))
    xgbcodegen.generate(classifier, tmp_path / "iris.c", layout="compact", self_test=True)
    (sketch,) = blocks(ROOT / "docs/firmware.md", "cpp")
    (tmp_path / "sketch.cpp").write_text(f"#include <Arduino.h>\n{sketch}{ONE_LOOP}")

    flags = (*FLAGS, f"-I{CORE}", f"-I{ARDUINO / 'variants' / variant}")
    for file in ("iris.c", "sketch.cpp", *(CORE / name for name in CORE_FILES)):
        dialect = "-std=gnu11" if str(file).endswith(".c") else "-std=gnu++11"
        board.gcc(tmp_path, *flags, dialect, "-c", file)
    board.gcc(tmp_path, *flags, *tmp_path.glob("*.o"), "-Wl,--gc-sections", "-oimage.elf")
    command = [*board.emulator, "image.elf"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120, check=True)

    (chances,) = classifier.predict_proba(np.array([[6.7, np.nan, 5.7, 2.5]]))
    lines = re.findall(r"Self-test \w+|Class .*\d{4}", done.stderr.decode())
    assert lines == [
        "Self-test passed",
        f"Class {chances.argmax()}, probability {chances.max():.4f}",
    ]
