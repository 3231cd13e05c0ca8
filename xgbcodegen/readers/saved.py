"""A model that XGBoost saved, in any of its formats, into the IR."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from xgbcodegen.errors import ModelError
from xgbcodegen.ir import Ensemble, Feature, Forest, Linear
from xgbcodegen.phrases import some
from xgbcodegen.readers import trees
from xgbcodegen.readers.document import Section
from xgbcodegen.readers.features import default_names, make_features, stored_categories
from xgbcodegen.readers.formats import Format, recognise
from xgbcodegen.readers.json_lists import parse_model
from xgbcodegen.readers.learner import Learner, parallel_trees, tree_booster
from xgbcodegen.readers.options import adjust, refuse_dump_options, refuse_unknown
from xgbcodegen.readers.owners import Owner
from xgbcodegen.readers.text import decode, excerpt
from xgbcodegen.readers.ubjson import parse_ubjson

_TREE_MODEL_FIELDS = {
    *("trees", "tree_info", "iteration_indptr", "gbtree_model_param", "weight_drop", "cats")
}


def read_saved(data: bytes, options: Mapping[str, Any], owner: Owner | None = None) -> Ensemble:
    """With no `owner`, the file itself says whether an estimator saved it."""
    document, config, saved = _parse(data)
    reader = _Reader(document, config, owner)
    refuse_dump_options(options)
    model = reader.read(options, saved)
    if reader.owner.is_estimator and model.origin.best_iteration is not None:
        options = {"rounds": "best", **options}
    return adjust(model, options)


def _parse(data: bytes) -> tuple[Section, Section | None, bytes]:
    """The model, the configuration if this is a snapshot, and the bytes of the model alone."""
    match recognise(data):
        case Format.LEGACY:
            from xgbcodegen.readers.legacy import parse_legacy

            return parse_legacy(data)
        case Format.UBJSON:
            entries, spans = parse_ubjson(data)
            saved = data[spans.get("Model", slice(None))]
        case Format.JSON:
            text = decode(data, "the model")
            entries = parse_model(text)
            if "Model" in entries and (key := re.search(r'"Model"\s*:', text)):
                text = text[key.end() : text.rindex("}")]
            # XGBoost tells JSON from UBJSON by the first two bytes.
            saved = data if data[:3] == b'{"l' else b"{" + text.lstrip()[1:].lstrip().encode()
        case _:
            raise ModelError("the booster holds no model in a format that XGBoost saves")
    document = Section(entries)
    if "Model" in document and "Config" in document:
        return Section(document.get("Model")), document.section("Config"), saved
    if "learner" not in document:
        keys = ", ".join(map(excerpt, list(entries)[:4])) or "none"
        raise ModelError(f"this is not an XGBoost model: it has no 'learner' (its keys: {keys})")
    return document, None, saved


def _notes_on_codes(features: Sequence[Feature]) -> list[str]:
    """Such a model was probably trained on a frame, whose values its owner may take for codes."""
    coded = [f.name for f in features if f.categorical and not (f.categories or f.damaged_names)]
    note = (
        f"No categories are stored for {some(map(repr, coded), 5)}, so a number there is a code: "
        "the place, from 0, of a category among those in training, and not its value."
    )
    return [note] if coded else []


class _Reader:
    def __init__(self, document: Section, config: Section | None, owner: Owner | None) -> None:
        self._root = document.section("learner")
        self._booster = self._root.section("gradient_booster")
        self._learner = Learner.of(document)
        if "learner_train_param" in self._root and "model" not in tree_booster(self._booster):
            raise ModelError(
                "this is the output of save_config(), which has no trees; pass the saved model, "
                "or a dump with this file as --config"
            )
        self._model = tree_booster(self._booster).section("model")
        self._attributes = self._root.section("attributes", optional=True)
        self._config = config
        self._caveats: list[str] = []
        self._facts: dict[str, Any] = {}
        self.owner = owner or self._saved_owner()

    def read(self, options: Mapping[str, Any], saved: bytes) -> Ensemble:
        body: Forest | Linear
        round_starts: Sequence[int] = (0,)
        if self._learner.booster == "gblinear":
            body, forest = self._linear(options), None
            is_boosted = self._model.count("boosted_rounds", 1) > 0
        else:
            body = forest = self._forest(options)
            round_starts, is_boosted = self._round_starts(forest), forest.n_trees > 0
            self._facts["best_iteration"] = self._best_iteration(len(round_starts) - 1)
        learner = self._learner
        # Until its first round, a model that is to estimate its base applies no link to it.
        if not is_boosted and not learner.before(3, 1):
            estimates = self._root.section("learner_model_param").count("boost_from_average", 0)
            learner = replace(learner, base_is_margin=bool(estimates))
        names = self._root.texts("feature_names") or list(self.owner.feature_names)
        self._facts |= {"named_features": bool(names), "saved": saved}
        if names and len(names) != learner.n_features:
            raise ModelError(f"the model has {learner.n_features} features, but {len(names)} names")
        names = names or default_names(learner.n_features or 0)
        cats = self._model.section("cats", optional=True)
        categories = stored_categories(cats, ascii_only=learner.before(3, 4))
        features = make_features(names, forest, self._root.texts("feature_types"), categories)
        notes = [
            f"{feature.name!r} takes codes, since XGBoost 3.1 to 3.3 damaged category names that "
            "are not ASCII."
            for feature in features
            if feature.damaged_names
        ]
        if self._facts["named_features"]:
            notes += _notes_on_codes(features)
        self._note_lost_facts()
        model = learner.build(
            features, body, round_starts, caveats=self._caveats, notes=notes, **self._facts
        )
        return self.owner.apply(model, before_multilabel=learner.before(1, 6))

    def _saved_owner(self) -> Owner:
        if "scikit_learn" not in self._attributes:
            return Owner()
        try:
            settings = Section(json.loads(self._attributes.text("scikit_learn")), "scikit_learn")
        except (ValueError, RecursionError):
            raise ModelError("the attribute scikit_learn is not a JSON object") from None
        kind = settings.text("type" if "type" in settings else "_estimator_type", "")
        labels = settings.section("_le", optional=True).entries.get("classes_")
        return Owner.estimator(kind, settings.entries, labels)

    def _linear(self, options: Mapping[str, Any]) -> Linear:
        unknown = self._booster.unknown({"name", "model"})
        unknown += self._model.unknown({"weights", "boosted_rounds"})
        self._caveats += refuse_unknown(unknown, options)
        weights, n_margins = self._model.floats("weights"), self._learner.n_margins
        if not len(weights):
            raise ModelError("the linear model has no weights; was it fitted?")
        return self._learner.linear(weights[:-n_margins], weights[-n_margins:])

    def _forest(self, options: Mapping[str, Any]) -> Forest:
        booster, model = self._booster, self._model
        table = model.table("trees")
        shape = model.section("gbtree_model_param")
        wraps = "gbtree" in booster
        unknown = [
            *booster.unknown({"name", "weight_drop", "gbtree" if wraps else "model"}),
            *(booster.section("gbtree").unknown({"name", "model"}) if wraps else ()),
            *model.unknown(_TREE_MODEL_FIELDS),
            *shape.unknown({"num_trees", "num_parallel_tree", "size_leaf_vector"}),
            *model.section("cats", optional=True).unknown(
                {"enc", "feature_segments", "sorted_idx"}
            ),
            *(model.path(f"trees[].{key}") for key in table.columns.keys() - trees.KNOWN_FIELDS),
        ]
        self._caveats += refuse_unknown(unknown, options)
        if shape.count("num_trees") != table.count:
            raise ModelError(
                f"num_trees is {shape.count('num_trees')}, but there are {table.count}"
            )
        home = model if "weight_drop" in model else booster
        weights = None
        if self._learner.booster == "dart" or len(home.array("weight_drop", optional=True)):
            weights = home.floats("weight_drop")
            self._learner = replace(self._learner, booster="dart")
        output = model.integers("tree_info")
        return trees.read_forest(table, output, weights, self._learner.n_margins)

    def _round_starts(self, forest: Forest) -> Sequence[int]:
        if "iteration_indptr" in self._model:
            return [*self._model.integers("iteration_indptr").tolist()] or [0]
        shape = self._model.section("gbtree_model_param")
        parallel = max(1, shape.count("num_parallel_tree", 0) or self._old_parallel_trees(forest))
        if parallel > 1 and "num_parallel_tree" not in shape:
            self._facts["release_difference"] = (
                "Before 1.6 a file did not say how many trees make a round, so XGBoost now "
                "counts the rounds of this forest differently."
            )
        per_round = parallel * max(1, self._learner.n_margins // forest.leaf_width)
        return [*range(0, forest.n_trees, per_round), forest.n_trees]

    def _old_parallel_trees(self, forest: Forest) -> int:
        """Before 1.6 this was not part of the model, but it leaves traces."""
        if forest.output.any():
            return int(np.argmax(forest.output != 0))
        if self.owner.parallel_trees:
            return self.owner.parallel_trees
        if "best_ntree_limit" in self._attributes and "best_iteration" in self._attributes:
            rounds = self._attributes.count("best_iteration") + 1
            return self._attributes.count("best_ntree_limit") // rounds
        return parallel_trees(self._config) if self._config else 1

    def _best_iteration(self, n_rounds: int) -> int | None:
        if "best_iteration" not in self._attributes or not n_rounds:
            return None
        best = self._attributes.count("best_iteration")
        # From 1.4 to 1.7, training set it to the last round when there was no early stopping.
        return None if best == n_rounds - 1 and "best_score" not in self._attributes else best

    def _note_lost_facts(self) -> None:
        learner = self._learner
        if learner.release == (1, 3) and learner.objective == "binary:logitraw":
            self._caveats.append(
                "The binary format does not tell XGBoost 1.3.0, which took the logit of this "
                "base score, from 1.3.1 and later, which do not. This follows the later ones."
            )
