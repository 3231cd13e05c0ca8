"""Python's end of bridge.c: builtin functions that score arrays with a built model."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from xgbcodegen.ir import Ensemble, Floats
from xgbcodegen.running.libraries import Library

SOURCE = Path(__file__).with_suffix(".c")
PREFIX = "model"  # of the built model's functions
TILE = 512  # rows, as in bridge.c

Answer = Literal["margin", "prediction", "both_classes"]

# In the order of the structure `Python`.
_STABLE_ABI = """
    PyBytes_AsString PyBuffer_Release PyCFunction_NewEx PyErr_Clear PyErr_NoMemory
    PyEval_RestoreThread PyEval_SaveThread PyList_GetItem PyLong_FromSsize_t
    PyObject_CallFunctionObjArgs PyObject_GetBuffer PyThread_acquire_lock PyThread_allocate_lock
    PyThread_free_lock PyThread_release_lock PyThread_start_new_thread PyTuple_Pack Py_DecRef
    Py_IncRef
"""
_OBJECTS = (None, np.empty, np.dtype(np.float32))

# Nanoseconds of scoring.
_WORTH_RELEASING_THE_GIL = 1_000
_WORTH_A_THREAD = 100_000
_LONGEST_CALL = 100_000_000


@dataclass(frozen=True)
class Native:
    """Each function returns None for what it cannot read; bridge.c gives their arguments."""

    score_matrix: Callable[..., Floats | None]
    score_columns: Callable[..., Floats | None]
    score_sparse: Callable[..., Floats | None]
    width: int
    threads: int
    rows_a_call: int


def as_built(model: Ensemble) -> Ensemble:
    """The model whose code is built. The bridge gives it just its own columns of each row."""
    columns = _built_columns(model)
    return model if len(columns) == model.n_features else model.select_features(columns)


def _built_columns(model: Ensemble) -> Sequence[int]:
    """A model of text reads few of its features, and filling in the rest would be all its cost."""
    mostly_unused = model.n_features > 1024 + 4 * len(model.used_features)
    return (model.used_features or (0,)) if mostly_unused else range(model.n_features)


def connect(
    bridge: Library, built: Library, model: Ensemble, answer: Answer, threads: int
) -> Native:
    margin = answer == "margin"
    width = {"margin": model.n_margins, "prediction": model.n_outputs, "both_classes": 2}[answer]
    cost = _nanoseconds_a_row(model)
    rows_a_call = max(1, _LONGEST_CALL // cost // TILE) * TILE * threads
    kept = np.array(_built_columns(model), np.int32)
    places = np.full(model.n_features, -1, np.int32)
    places[kept] = np.arange(len(kept))
    fields = (ctypes.c_size_t * 12)(
        built.address(f"{PREFIX}_predict_margin_batch" if margin else f"{PREFIX}_predict_batch"),
        built.address(f"{PREFIX}_predict_margin_batch_from"),
        0 if margin else built.address(f"{PREFIX}_transform"),
        model.n_features,
        len(kept),
        model.n_margins,
        width,
        answer == "both_classes",
        threads,
        _WORTH_RELEASING_THE_GIL // cost // 8,  # a row alone costs several times its share
        max(1, _WORTH_A_THREAD // cost),
        rows_a_call,
    )
    scorer = b"".join([bytes(fields), kept.tobytes(), places.tobytes()])
    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(
        ("bridge_function", bridge.functions)
    )
    matrix, columns, sparse = (make(_python(), scorer, which) for which in range(3))
    return Native(matrix, columns, sparse, width, threads, rows_a_call)


def _nanoseconds_a_row(model: Ensemble) -> int:
    """Roughly, in a large batch on a fast CPU."""
    forest = model.forest
    additions = model.linear.weights.size if model.linear else forest.n_trees * forest.leaf_width
    return 2 + len(model.used_features) // 2 + additions // 8 + forest.n_nodes // 1000


@cache
def _python() -> ctypes.Array[ctypes.c_void_p]:
    api = ctypes.pythonapi
    table = [ctypes.cast(api[name], ctypes.c_void_p).value for name in _STABLE_ABI.split()]
    table += map(id, _OBJECTS)
    return (ctypes.c_void_p * len(table))(*table)
