"""A model built as machine code, which stands in for `Booster.inplace_predict`."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import NDArray

from xgbcodegen import evaluate
from xgbcodegen.ir import Decision, Ensemble, Floats
from xgbcodegen.running import bridge
from xgbcodegen.running.bridge import Native
from xgbcodegen.running.feeding import Feed
from xgbcodegen.running.libraries import Library, add_library, build_library, find_library, key_of

_MARGINS_IN_A_RUN = 1 << 17


class Predictor:
    """What `xgbcodegen.compile` gives. It may be shared between threads, and pickled.

    `data` is an array, a data frame, a sparse matrix, or a row by name or in column order.
    `base_margin` replaces the model's own base. Results are shaped as XGBoost shapes them.
    """

    def __init__(
        self, model: Ensemble, threads: int | None, images: Mapping[str, bytes] | None = None
    ) -> None:
        self.model = model
        self.threads = threads
        self._libraries = libraries = _libraries(bridge.as_built(model), images or {})
        threads = min(threads or _usable_cores(), _usable_cores())
        self._margin = bridge.connect(*libraries, model, "margin", threads)
        self._prediction = bridge.connect(*libraries, model, "prediction", threads)
        self._probability: Native | None = None
        decision = model.classifier and model.classifier.decision
        if decision is Decision.BINARY:
            self._probability = bridge.connect(*libraries, model, "both_classes", threads)
        elif decision and decision is not Decision.LARGEST_MARGIN:
            self._probability = self._prediction

    # Each method tries the bridge itself, since one more call would be a tenth of a row's time.

    def predict(self, data: Any, base_margin: Any = None) -> Floats:
        """As `Booster.inplace_predict`."""
        direct = base_margin is None and type(data) is ndarray
        answers = self._prediction.score_matrix(data) if direct else None
        return self._score(self._prediction, data, base_margin) if answers is None else answers

    def predict_margin(self, data: Any, base_margin: Any = None) -> Floats:
        """As `Booster.inplace_predict(predict_type="margin")`, bit for bit."""
        direct = base_margin is None and type(data) is ndarray
        answers = self._margin.score_matrix(data) if direct else None
        return self._score(self._margin, data, base_margin) if answers is None else answers

    def predict_proba(self, data: Any, base_margin: Any = None) -> Floats:
        """As `XGBClassifier.predict_proba`."""
        if self._probability is None:
            return self._derive(evaluate.probabilities, data, base_margin)
        direct = base_margin is None and type(data) is ndarray
        answers = self._probability.score_matrix(data) if direct else None
        return self._score(self._probability, data, base_margin) if answers is None else answers

    def predict_class(self, data: Any, base_margin: Any = None) -> NDArray[Any]:
        """As `XGBClassifier.predict`."""
        return self._derive(evaluate.labels, data, base_margin)

    def __reduce__(self) -> tuple[Any, ...]:
        images = {library.key: library.image for library in self._libraries}
        lean = replace(self.model, origin=replace(self.model.origin, saved=None))
        return type(self), (lean, self.threads, images)

    def __repr__(self) -> str:
        return f"<Predictor of {self.model!r}>"

    def _score(self, native: Native, data: Any, base_margin: Any) -> Floats:
        feed = Feed(self.model, native, data, base_margin)
        shape = feed.count if native.width == 1 else (feed.count, native.width)
        answers = np.empty(shape, np.float32)
        for run in feed.runs(native.rows_a_call):
            feed.score(run, answers[run])
        return answers

    def _derive(
        self, rule: Callable[[Ensemble, Floats], NDArray[Any]], data: Any, base_margin: Any
    ) -> NDArray[Any]:
        """Apply a rule to the margins of a run of rows at a time."""
        model = self.model
        sample = rule(model, np.empty((0, model.n_margins), np.float32))
        feed = Feed(model, self._margin, data, base_margin)
        answers = np.empty((feed.count, sample.shape[1]), sample.dtype)
        for run in feed.runs(_MARGINS_IN_A_RUN // model.n_margins):
            margins = np.empty((run.stop - run.start, model.n_margins), np.float32)
            feed.score(run, margins)
            answers[run] = rule(model, margins)
        return evaluate.squeezed(answers)


def _libraries(model: Ensemble, images: Mapping[str, bytes]) -> tuple[Library, Library]:
    """The bridge and the model: from the cache, from a pickle's images, or built side by side."""

    def existing(key: str) -> Library | None:
        return find_library(key) or (add_library(key, images[key]) if key in images else None)

    def render() -> str:
        from xgbcodegen.codegen.languages import find_language
        from xgbcodegen.codegen.rendering import render_source
        from xgbcodegen.codegen.scorer import Scorer

        scorer = Scorer.of(model, find_language("c"), "fast", bridge.PREFIX)
        # Nobody reads this source, so its tables can be byte strings, which compile sooner.
        return render_source(replace(scorer, options={**scorer.options, "built_here": True}))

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
