"""Saved models with the answers of the XGBoost release that saved them. See cases/README.md."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

import xgbcodegen

BUNDLED = Path(__file__).parent / "cases"


@dataclass(frozen=True)
class Case:
    folder: Path

    @property
    def name(self):
        return self.folder.name

    @cached_property
    def facts(self):
        return json.loads((self.folder / "case.json").read_text(encoding="utf-8"))

    @property
    def model_files(self):
        return sorted(self.folder.glob("model.*"), key=lambda path: path.suffix == ".bin")

    @cached_property
    def model(self):
        """With every round, as the stored answers are."""
        return xgbcodegen.load(self.model_files[0], rounds="all", missing=self.facts.get("missing"))

    @property
    def rows(self):
        return np.array(self.facts["rows"], np.float64)

    def floats(self, key):
        return (
            np.array(self.facts[key], object).astype(np.float32).reshape(len(self.facts[key]), -1)
        )

    @property
    def margins(self):
        """Today's arithmetic, unless today's XGBoost misreads the file."""
        latest = self.facts.get("margin_latest") and self.name != "1.0.2-binary-logitraw"
        return self.floats("margin_latest" if latest else "margin")

    @property
    def added_base_last(self):
        """Whether the stored margins come from a release that summed in another order."""
        return self.name.startswith("0.90-") or self.name == "1.0.2-binary-logitraw"


def find_cases(config):
    """The bundled cases, and those in each folder given with --cases."""
    folders = [BUNDLED, *map(Path, config.getoption("cases"))]
    found = {file.parent.name: Case(file.parent) for f in folders for file in f.glob("*/case.json")}
    return [found[name] for name in sorted(found)]
