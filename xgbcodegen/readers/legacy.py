"""The binary format that XGBoost wrote up to 3.0, into the document that its JSON would be."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xgbcodegen.errors import ModelError
from xgbcodegen.readers.document import Column, Section, Table
from xgbcodegen.readers.text import decode, parse_json

_SNAPSHOT = b"CONFIG-offset:"
_NODE = np.dtype(
    [("parent", "<i4"), ("left", "<i4"), ("right", "<i4"), ("split", "<u4"), ("value", "<f4")]
)
_STATISTICS = np.dtype([("gain", "<f4"), ("cover", "<f4"), ("weight", "<f4"), ("leaves", "<i4")])
_DEFAULT_LEFT = 1 << 31


def parse_legacy(data: bytes) -> tuple[Section, Section | None, bytes]:
    """The model, the configuration if this is a snapshot, and the bytes of the model alone."""
    if not data.startswith(_SNAPSHOT):
        return _model(_Stream(data)), None, data
    stream = _Stream(data[len(_SNAPSHOT) :])
    saved = stream.counted()
    config = parse_json(decode(stream.rest(), "the configuration"), "the configuration")
    return _model(_Stream(saved)), Section(config, "Config"), saved


class _Stream:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 4 if data.startswith(b"binf") else 0

    def take(self, size: int) -> bytes:
        if not 0 <= size <= len(self._data) - self._at:
            raise ModelError(
                f"the binary model is truncated or damaged: at byte {self._at:,} it calls for "
                f"{size:,} more, but the file has {len(self._data):,}"
            )
        self._at += size
        return self._data[self._at - size : self._at]

    def rest(self) -> bytes:
        return self._data[self._at :]

    def block(self, size: int, layout: str) -> tuple[Any, ...]:
        """The leading fields of a block of parameters, most of which is reserved."""
        return struct.unpack_from("<" + layout, self.take(size))

    def counted(self, item_size: int = 1) -> bytes:
        return self.take(self.block(8, "Q")[0] * item_size)

    def text(self) -> str:
        return self.counted().decode(errors="replace")

    def floats(self) -> NDArray[np.float32]:
        return np.frombuffer(self.counted(4), "<f4")


def _model(stream: _Stream) -> Section:
    header = stream.block(136, "fIiiiIII")
    base_score, n_features, n_classes, has_attributes, _, major, minor, n_targets = header
    objective, name = stream.text(), stream.text()
    booster: dict[str, Any] = {"name": name}
    attributes = {}
    if name in ("gbtree", "dart", "gblinear"):  # any other is refused by name later
        if name == "gblinear":
            stream.take(136)
            booster["model"] = {"weights": stream.floats()}
        else:
            booster["model"] = _tree_model(stream, (major, minor))
        if name == "dart":
            booster["weight_drop"] = stream.floats() if booster["model"]["trees"].count else []
        for _ in range(stream.block(8, "Q")[0] if has_attributes else 0):
            key = stream.text()
            attributes[key] = stream.text()
    learner = {
        "attributes": attributes,
        "gradient_booster": booster,
        "objective": {"name": objective},
        "learner_model_param": {
            "base_score": base_score,
            "num_class": n_classes,
            "num_feature": n_features,
            "num_target": n_targets,
        },
    }
    return Section({"learner": learner, "version": [major, minor]})


def _tree_model(stream: _Stream, release: tuple[int, int]) -> dict[str, Any]:
    n_trees, parallel = stream.block(160, "Ii")
    lengths, node_blocks, statistics_blocks = [], [], []
    for tree in range(n_trees):
        n_roots, n_nodes, _, _, _, leaf_vector = stream.block(148, "6i")
        if n_roots > 1 or leaf_vector > (release >= (2, 0)):
            raise ModelError(
                f"tree {tree} of the binary model has several roots or vector leaves, which "
                "XGBoost never supported in this format"
            )
        lengths.append(n_nodes)
        node_blocks.append(stream.take(n_nodes * _NODE.itemsize))
        statistics_blocks.append(stream.take(n_nodes * _STATISTICS.itemsize))
    nodes = np.frombuffer(b"".join(node_blocks), _NODE)
    statistics = np.frombuffer(b"".join(statistics_blocks), _STATISTICS)
    fields = {
        "left_children": nodes["left"],
        "right_children": nodes["right"],
        "split_indices": nodes["split"] % _DEFAULT_LEFT,
        "default_left": nodes["split"] >= _DEFAULT_LEFT,
        "split_conditions": nodes["value"],
        "loss_changes": statistics["gain"],
        "sum_hessian": statistics["cover"],
    }
    counts, ones = np.array(lengths, np.int64), np.ones(n_trees, np.int64)
    columns = {key: Column(values, counts) for key, values in fields.items()}
    columns["tree_param.size_leaf_vector"] = Column(ones, ones)
    shape = {"num_trees": n_trees} | ({"num_parallel_tree": parallel} if release >= (1, 6) else {})
    return {
        "gbtree_model_param": shape,
        "trees": Table(n_trees, columns),
        "tree_info": np.frombuffer(stream.take(4 * n_trees), "<i4"),
    }
