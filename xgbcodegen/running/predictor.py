"""A model built as machine code, behind the methods of `Booster.inplace_predict`."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy import ndarray

from xgbcodegen import rows
from xgbcodegen.ir import Ensemble, Floats
from xgbcodegen.running import bridge
from xgbcodegen.running.libraries import Library, add_library, build_library, find_library, key_of


class Predictor:
    def __init__(
        self, model: Ensemble, threads: int | None = None, images: Mapping[str, bytes] = {}
    ) -> None:
        self.model = model
        self.threads = threads
        self._libraries = libraries = _libraries(model, images)
        threads = min(threads or _usable_cores(), _usable_cores())
        self._margin = bridge.connect(*libraries, model, "margin", threads)
        self._prediction = bridge.connect(*libraries, model, "prediction", threads)
        self._score_margin = self._margin.score_matrix
        self._score_prediction = self._prediction.score_matrix

    def predict(self, data: Any, base_margin: Any = None) -> Floats:
        if type(data) is ndarray and base_margin is None:
            answers = self._score_prediction(data)
            if answers is not None:
                return answers
        return self._score(self._prediction, data, base_margin)

    def predict_margin(self, data: Any, base_margin: Any = None) -> Floats:
        if type(data) is ndarray and base_margin is None:
            answers = self._score_margin(data)
            if answers is not None:
                return answers
        return self._score(self._margin, data, base_margin)

    def _score(self, native: bridge.Native, data: Any, base_margin: Any) -> Floats:
        matrix = rows.as_matrix(self.model, data)
        base = rows.as_base_margin(self.model, base_margin, len(matrix))
        answers = np.empty((len(matrix), native.width), np.float32)
        native.score_matrix(
            matrix, answers, *([] if base is None else [np.ascontiguousarray(base)])
        )
        return answers[:, 0] if native.width == 1 else answers


def _libraries(model: Ensemble, images: Mapping[str, bytes]) -> tuple[Library, Library]:
    """The bridge and the model: from the cache, from a pickle's images, or built side by side."""

    def existing(key: str) -> Library | None:
        return find_library(key) or (add_library(key, images[key]) if key in images else None)

    def render() -> str:
        from xgbcodegen.codegen.languages import find_language
        from xgbcodegen.codegen.rendering import render_source
        from xgbcodegen.codegen.scorer import Scorer

        c = find_language("c")
        return render_source(
            Scorer.of(model, c, "fast" if "fast" in c.layouts else "readable", bridge.PREFIX)
        )

    bridge_key, model_key = key_of("bridge"), key_of(model.sha256)
    if ready := existing(bridge_key):
        return ready, existing(model_key) or build_library(model_key, render)
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(
            build_library, bridge_key, bridge.SOURCE.read_text, "-ftree-vectorize"
        )
        built = existing(model_key) or build_library(model_key, render)
        return pending.result(), built


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
