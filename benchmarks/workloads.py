"""The models and rows that every benchmark uses. Trained models are kept in the cache folder.

Run this file to train them all ahead of time.
"""

import hashlib
import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import xgboost as xgb

from xgbcodegen.files import replacing

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "xgbcodegen-benchmarks"
TRAINING_ROWS = 30_000
LOGISTIC, SQUARED, SOFTPROB = "binary:logistic", "reg:squarederror", "multi:softprob"


@dataclass(frozen=True)
class Workload:
    name: str
    rounds: int
    depth: int  # 0 for no limit
    features: int
    missing: float  # the share of values
    objective: str
    categories: tuple[int, ...] = ()  # how many each of the first features has
    parameters: dict[str, object] = field(default_factory=dict)

    def rows(self, count: int, seed: int = 1) -> np.ndarray:
        """Fresh float32 rows, with categories as codes. Seed 0 gives the training rows."""
        random = np.random.default_rng([seed, zlib.crc32(self.name.encode())])
        rows = random.standard_normal((count, self.features), np.float32)
        for column, size in enumerate(self.categories):
            rows[:, column] = random.integers(size, size=count)
        rows[random.random(rows.shape, np.float32) < self.missing] = np.nan
        return rows

    @property
    def folder(self) -> Path:
        """Where this model and anything built from it are kept."""
        key = hashlib.sha256(f"{self} {xgb.__version__}".encode()).hexdigest()[:12]
        return CACHE / f"{self.name}-{key}"

    @property
    def model_file(self) -> Path:
        """The model as JSON, trained on first use."""
        path = self.folder / "model.json"
        if not path.exists():
            saved = self._train().save_raw("json")
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as partial:
                partial.write_bytes(saved)
        return path

    def booster(self) -> xgb.Booster:
        return xgb.Booster({"nthread": 1}, model_file=self.model_file)

    def _train(self) -> xgb.Booster:
        rows = self.rows(TRAINING_ROWS, seed=0)
        n_sets = len(self.categories)
        types = ["c"] * n_sets + ["q"] * (self.features - n_sets) if n_sets else None
        matrix = xgb.DMatrix(rows, self._labels(rows), feature_types=types, enable_categorical=True)
        settings = {"objective": self.objective, "max_depth": self.depth, "eta": 0.1}
        return xgb.train(settings | self.parameters, matrix, self.rounds)

    def _labels(self, rows: np.ndarray) -> np.ndarray:
        """A noisy nonlinear mix of up to 40 features, so that trees fill out."""
        random = np.random.default_rng(0)
        x = np.nan_to_num(rows[:, :40], nan=0.3)
        for column, size in enumerate(self.categories):
            x[:, column] = random.normal(size=size)[x[:, column].astype(int)]
        weights = random.normal(size=(3, x.shape[1]))
        signal = x @ weights[0] / 2 + np.sin(2 * x) @ weights[1]
        signal += (x * np.roll(x, 1, axis=1)) @ weights[2] / 2
        signal = signal / signal.std() + random.normal(scale=0.4, size=len(x))
        if self.objective == SQUARED:
            return signal
        classes = self.parameters.get("num_class", 2)
        return np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes))


_LEAF_WISE = {"grow_policy": "lossguide", "max_leaves": 127}
_CATEGORIES = (3, 5, 8, 12, 20, 30, 50, 100, 200, 500)

WORKLOADS = {
    workload.name: workload
    for workload in (
        Workload("default", 100, 6, 28, 0, LOGISTIC),
        Workload("medium", 500, 6, 28, 0.05, LOGISTIC),
        Workload("large", 1000, 8, 50, 0.1, SQUARED),
        Workload("multi", 100, 6, 54, 0, SOFTPROB, parameters={"num_class": 7}),
        Workload("wide", 300, 6, 500, 0.3, LOGISTIC),
        Workload("deep", 100, 12, 28, 0, SQUARED),
        Workload("leafwise", 300, 0, 40, 0.05, SQUARED, parameters=_LEAF_WISE),
        Workload("categorical", 300, 6, 28, 0.05, LOGISTIC, categories=_CATEGORIES),
        Workload("shallow", 300, 3, 20, 0, LOGISTIC),
    )
}

if __name__ == "__main__":
    for workload in WORKLOADS.values():
        print(workload.model_file, flush=True)
