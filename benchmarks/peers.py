"""The other ways to score an XGBoost model, each on one thread and each set up at its best.

Run as `python -m benchmarks.peers BUILDER WORKLOAD`, this builds a library and prints the seconds.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import xgbcodegen
from benchmarks.workloads import WORKLOADS, Workload

BUILD_LIMIT = 120  # seconds


class UnavailableError(Exception):
    """A peer cannot score this workload."""


@dataclass(frozen=True)
class Scorer:
    predict: Callable[[np.ndarray], np.ndarray]
    dtype: type = np.float32  # rows are converted before the clock starts


def _library(peer: str, workload: Workload) -> Path:
    return workload.folder / f"{peer}.so"


def _build_pylignum(workload: Workload) -> None:
    import lignum

    with tempfile.TemporaryDirectory() as scratch:
        model = lignum.load(str(workload.model_file))
        model.compile(work_dir=scratch, jobs=1, library=_library("pylignum", workload))


def _build_tl2cgen(workload: Workload) -> None:
    import tl2cgen
    import treelite

    model = treelite.frontend.load_xgboost_model(workload.model_file)
    library = _library("tl2cgen", workload)
    tl2cgen.export_lib(model, "gcc", library, params={"parallel_comp": 32}, nthread=1)
    tl2cgen.Predictor(library)


def _build_ours(workload: Workload) -> None:
    xgbcodegen.compile(workload.model_file)


BUILDERS = {"xgbcodegen": _build_ours, "pylignum": _build_pylignum, "tl2cgen": _build_tl2cgen}


def time_build(builder: str, workload: Workload) -> float | None:
    """From model file to loaded library, in a new process with no cache; None past the limit."""
    with tempfile.TemporaryDirectory() as scratch:
        build = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.peers", builder, workload.name],
            stdout=subprocess.PIPE,
            env=os.environ | {"TMPDIR": scratch, "XGBCODEGEN_CACHE": scratch},
            start_new_session=True,
        )
        try:
            return float(build.communicate(timeout=BUILD_LIMIT)[0].split()[-1])
        except subprocess.TimeoutExpired:
            os.killpg(build.pid, signal.SIGKILL)
            build.wait()
            return None


def build_seconds(peer: str, workload: Workload) -> float | None:
    """A peer's build is done once, and kept with its time."""
    record = workload.model_file.with_name(f"{peer}.json")
    if not record.exists():
        record.write_text(json.dumps(time_build(peer, workload)))
    return json.loads(record.read_text())


def _built(peer: str, workload: Workload) -> Path:
    if build_seconds(peer, workload) is None:
        raise UnavailableError(f"its build passes {BUILD_LIMIT} s")
    return _library(peer, workload)


def xgboost(workload: Workload) -> Scorer:
    return Scorer(workload.booster().inplace_predict)


def daal4py(workload: Workload) -> Scorer:
    import daal4py

    if workload.categories:
        raise UnavailableError("its converter fails on categorical splits")
    daal4py.daalinit(1)
    model = daal4py.mb.convert_model(workload.booster())
    return Scorer(model.predict if model.is_regressor_ else model.predict_proba)


def pylignum(workload: Workload, library: Path | None = None) -> Scorer:
    import lignum

    model = lignum.load(str(workload.model_file), compiled=library)
    return Scorer(lambda rows: model.predict(rows, n_jobs=1), np.float64)


def pylignum_compiled(workload: Workload) -> Scorer:
    return pylignum(workload, _built("pylignum", workload))


def tl2cgen(workload: Workload) -> Scorer:
    import tl2cgen

    predictor = tl2cgen.Predictor(_built("tl2cgen", workload), nthread=1)
    return Scorer(lambda rows: predictor.predict(tl2cgen.DMatrix(rows)))


def onnx_runtime(workload: Workload) -> Scorer:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    if workload.categories:
        raise UnavailableError("its converter fails on categorical splits")
    path = workload.model_file.with_suffix(".onnx")
    if not path.exists():
        from onnxmltools import convert_xgboost
        from onnxmltools.convert.common.data_types import FloatTensorType

        inputs = [("rows", FloatTensorType([None, workload.features]))]
        converted = convert_xgboost(workload.booster(), initial_types=inputs)
        path.write_bytes(converted.SerializeToString())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    wanted = [session.get_outputs()[-1].name]
    return Scorer(lambda rows: session.run(wanted, {"rows": rows})[0])


PEERS: dict[str, Callable[[Workload], Scorer]] = {
    "XGBoost": xgboost,
    "daal4py": daal4py,
    "pylignum": pylignum,
    "pylignum compiled": pylignum_compiled,
    "tl2cgen": tl2cgen,
    "ONNX Runtime": onnx_runtime,
}

if __name__ == "__main__":
    builder, chosen = BUILDERS[sys.argv[1]], WORKLOADS[sys.argv[2]]
    for module in ("lignum", "tl2cgen", "treelite", "xgbcodegen.api.compiling"):
        __import__(module)  # importing is no part of a build
    start = time.perf_counter()
    builder(chosen)
    print(time.perf_counter() - start)
