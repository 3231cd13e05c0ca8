"""Every feature through both interfaces, on a tiny model, a usual one and one ten times larger.

    python -m benchmarks.features [WORD ...]

It writes the table in docs/timing.md or, given words, prints just the rows that contain one.
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

import xgbcodegen
from benchmarks.pages import write_measured
from benchmarks.workloads import LOGISTIC, Workload

SIZES = (
    (Workload("tiny", 5, 3, 7, 0.08, LOGISTIC), 100),
    (Workload("usual", 160, 7, 37, 0.08, LOGISTIC, categories=(6,)), 20_000),
    (Workload("tenfold", 1600, 7, 37, 0.08, LOGISTIC, categories=(6,)), 200_000),
)
TARGETS = {
    "Python": ("scorer.py", {}),
    "C readable": ("scorer.c", {}),
    "C fast": ("scorer.c", {"layout": "fast"}),
    "C compact": ("scorer.c", {"layout": "compact"}),
    "Java": ("Scorer.java", {}),
    "Go": ("scorer.go", {}),
    "JavaScript": ("scorer.mjs", {}),
    "C#": ("Scorer.cs", {}),
    "Rust": ("scorer.rs", {}),
    **{
        f"SQL {dialect}": ("scorer.sql", {"dialect": dialect})
        for dialect in ("sqlite", "duckdb", "postgres", "spark")
    },
}
FORMS = {
    "JSON": ("model.json", {}),
    "UBJSON": ("model.ubj", {}),
    "pickle": ("model.pkl", {}),
    "text dump": ("dump.txt", {"config": "config.json"}),
    "JSON dump": ("dump.json", {"config": "config.json"}),
}
MODEL = "model.json"
# Spawned from a small process, since a child's peak memory starts at its parent's size.
TIMER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.executable, sys.argv[1:]), 0)
seconds = time.perf_counter() - start
print(seconds, usage.ru_maxrss, os.waitstatus_to_exitcode(status), file=sys.stderr)
"""


def lay_out(workload, n_rows):
    """Write the model in every form, an earlier version of it and its rows, in this folder."""
    import pyarrow as pa
    from pyarrow import csv, parquet

    booster = workload.booster()
    booster.save_model(MODEL)
    booster.save_model("model.ubj")
    booster[1:].save_model("old.json")
    booster.dump_model("dump.txt", with_stats=True)
    booster.dump_model("dump.json", with_stats=True, dump_format="json")
    Path("model.pkl").write_bytes(pickle.dumps(booster))
    Path("config.json").write_text(booster.save_config())
    rows = workload.rows(n_rows)
    table = pa.table({f"f{n}": pa.array(v, mask=np.isnan(v)) for n, v in enumerate(rows.T)})
    csv.write_csv(table, "rows.csv")
    parquet.write_table(table, "rows.parquet")
    return rows


def flags(options):
    return [word for key, value in options.items() for word in (f"--{key}", value)]


def features(rows):
    """Each feature's name, its call from Python and its command, where it has them."""
    x = xgbcodegen
    yield "Peer: `json.loads`", lambda: json.loads(Path(MODEL).read_bytes()), None
    yield "Peer: importing NumPy and Jinja", None, ["-c", "import numpy, jinja2"]
    yield "`--help`", None, ["--help"]
    for form, (file, options) in FORMS.items():
        yield f"Read {form}", lambda f=file, o=options: x.load(f, **o), None
    for title, (file, options) in TARGETS.items():
        command = ["generate", MODEL, "-o", file, *flags(options)]
        yield f"Generate {title}", lambda f=file, o=options: x.generate(MODEL, f, **o), command
    for title, options in (("Python", {"lang": "python"}), ("C fast", {"layout": "fast"})):
        command = ["verify", MODEL, *flags(options)]
        yield f"`verify` {title}", lambda o=options: x.verify(MODEL, **o), command
    yield "`compile`, cached", lambda: x.compile(MODEL), None
    predictor, model = x.compile(MODEL), x.load(MODEL)
    yield "`predict` an array", lambda: predictor.predict(rows), None
    yield "`predict` 2,000 rows in NumPy", lambda: model.predict(rows[:2000]), None
    for form in ("csv", "parquet"):
        yield f"`predict` {form}", None, ["predict", MODEL, f"rows.{form}", "-o", f"out.{form}"]
    yield "`inspect`", lambda: str(x.inspect(MODEL)), ["inspect", MODEL]
    command = ["explain", MODEL, "rows.csv", "--row", "3"]
    yield "`explain`", lambda: str(x.explain(MODEL, rows[3])), command
    yield "`diff`", lambda: str(x.diff("old.json", MODEL)), ["diff", "old.json", MODEL]
    yield "`report`", lambda: x.report(MODEL, "r.html"), ["report", MODEL, "-o", "r.html"]


def best(measure):
    """The least of up to seven measurements, stopping once they have taken two seconds."""
    results = [measure()]
    while len(results) < 7 and sum(result[0] for result in results) < 2:
        results.append(measure())
    return min(results)


def time_call(call):
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start,)


def time_command(words):
    command = [sys.executable, *(["-m", "xgbcodegen"] * (words[0] != "-c")), *words]
    done = subprocess.run([sys.executable, "-c", TIMER, *command], capture_output=True, check=True)
    seconds, kilobytes, status = done.stderr.splitlines()[-1].split()
    if int(status) > (words[0] == "diff"):
        raise RuntimeError(done.stderr.decode())
    return float(seconds), int(kilobytes) / 1024


def milliseconds(seconds):
    return f"{seconds * 1e3:,.{int(seconds < 0.01)}f}"


def main(words):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    calls, commands, memory = {}, {}, {}
    for workload, n_rows in SIZES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for name, call, command in features(lay_out(workload, n_rows)):
                if words and not any(word in name for word in (*words, "Peer")):
                    continue
                print(workload.name, name, file=sys.stderr)
                calls.setdefault(name, []).extend(best(lambda c=call: time_call(c)) if call else ())
                if command:
                    seconds, megabytes = best(lambda c=command: time_command(c))
                    commands.setdefault(name, []).append(seconds)
                    memory.setdefault(name, []).append(f"{megabytes:,.0f}")
    lines = [
        "| Feature | Python, ms | To `json.loads` | Command, ms | Command, peak MB |",
        "|---|--:|--:|--:|--:|",
    ]
    for name, seconds in calls.items():
        reads_model = name.startswith(("Read", "Generate", "`inspect", "`diff", "`report", "`expl"))
        ratios = np.divide(seconds, calls["Peer: `json.loads`"])[1:] if reads_model else ()
        cells = (
            map(milliseconds, seconds),
            (f"{ratio:.1f}" for ratio in ratios),
            map(milliseconds, commands.get(name, ())),
            memory.get(name, ()),
        )
        lines.append(f"| {name} | {' | '.join(' / '.join(cell) for cell in cells)} |")
    print("\n".join(lines))
    if not words:
        write_measured("timing.md", "\n".join(lines))


if __name__ == "__main__":
    main(sys.argv[1:])
