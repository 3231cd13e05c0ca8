"""Builds bare-metal images of generated C, and runs them in emulators."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xgbcodegen.codegen.languages import find_language
from xgbcodegen.codegen.rendering import render_files
from xgbcodegen.codegen.scorer import Scorer
from xgbcodegen.running.toolchains import run_tool

HERE = Path(__file__).parent
STRICT = ("-Wall", "-Wextra", "-Werror", "-pedantic")


@dataclass(frozen=True)
class Board:
    chip: str  # as a plan's footprints name it
    prefix: str  # of its tools
    target: tuple[str, ...]
    start: tuple[str, ...]  # what starts an image
    emulator: tuple[str, ...]
    flash: int

    @property
    def tools(self):
        return f"{self.prefix}gcc", self.emulator[0]

    def gcc(self, folder, *arguments):
        return self.tool(folder, "gcc", *self.target, "-Os", "-ffreestanding", *arguments)

    def tool(self, folder, name, *arguments):
        return run_tool([self.prefix + name, *map(str, arguments)], folder)

    def link(self, folder, *inputs):
        """image.elf, with no library but the compiler's own unless `inputs` name one."""
        files = ("-I", HERE, "-I.", HERE / "board.c", *inputs)
        self.gcc(
            folder, "-std=gnu99", *self.start, *files, "-nodefaultlibs", "-lgcc", "-oimage.elf"
        )

    def run(self, folder):
        """The words that image.elf puts."""
        command = [*self.emulator, "image.elf"]
        done = subprocess.run(
            command, cwd=folder, input=b"", capture_output=True, timeout=300, check=False
        )
        printed = (done.stdout + done.stderr).decode(errors="replace")
        assert "finished" in printed, printed[-2000:]
        return np.array([int(word, 16) for word in re.findall(r"#(\w{8})", printed)], np.uint32)

    def linked_size(self, folder, *inputs):
        """The flash of an image that has nothing else, not even a start."""
        self.gcc(folder, "-nostdlib", "-Wl,--entry=0", *inputs, "-lgcc", "-oalone.elf")
        text, data, _ = self.sections(folder, "alone.elf")
        return text + data

    def sections(self, folder, file):
        """The bytes of text, data and bss."""
        return [int(word) for word in self.tool(folder, "size", file).split()[6:9]]


def _cortex(chip, machine, flash, *target):
    start = ("-nostartfiles", f"-T{HERE / 'cortex.ld'}")
    # With -icount, the clock advances by instructions.
    options = ["-nographic", "-semihosting", "-icount", "shift=0", "-kernel"]
    emulator = ("qemu-system-arm", "-M", *machine.split(), *options)
    return Board(chip, "arm-none-eabi-", ("-mthumb", *target), start, emulator, flash)


def _avr(device, flash):
    emulator = ("simavr", "-m", device, "-f", "16000000")
    return Board("AVR", "avr-", (f"-mmcu={device}",), (), emulator, flash)


_ROOMY_MICROBIT = (
    "microbit -global nrf51-soc.flash-size=0x400000 -global nrf51-soc.sram-size=0x40000"
)
_FPU = ("-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")
M0 = _cortex("Cortex-M0", _ROOMY_MICROBIT, 4 << 20, "-mcpu=cortex-m0")
M4 = _cortex("Cortex-M4", "mps2-an386", 4 << 20, "-mcpu=cortex-m4", *_FPU)
UNO = _avr("atmega328p", 32 << 10)
MEGA = _avr("atmega2560", 256 << 10)
BOARDS = {"m0": M0, "m4": M4, "uno": UNO, "mega": MEGA}


def write_scorer(model, folder, name="scorer", layout="compact", **options):
    scorer = Scorer.of(model, find_language("c"), layout, name, **options)
    for path, text in render_files(scorer, folder / f"{name}.c").items():
        path.write_text(text, encoding="utf-8")
    return scorer


def c_words(values):
    """The bits of float32s, as a C initialiser."""
    with np.errstate(over="ignore"):
        return ", ".join(map(hex, np.asarray(values, np.float32).ravel().view(np.uint32).tolist()))
