"""The tables and the chart of benchmarks/speed.py."""

import platform
import re
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import packages_distributions, version
from pathlib import Path
from statistics import geometric_mean

from benchmarks.pages import DOCS, write_measured
from benchmarks.peers import BUILD_LIMIT, PEERS
from benchmarks.workloads import Workload
from xgbcodegen.ir import Ensemble

LARGE = 16_384
SIZES = (LARGE, 512, 64, 8, 1)
PATHS = {"xgbcodegen": 512, "AVX2 forced": 256, "portable forced": 128}
_MODULES = ("xgboost", "daal4py", "lignum", "tl2cgen", "onnxruntime")
_CHART_TOP = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {height}" width="720" role="img"
 font-family="system-ui, sans-serif" font-size="12" fill="#24292f">
<rect width="720" height="{height}" rx="6" fill="#fff"/>
<text x="16" y="26" font-size="15" font-weight="600">Speed, as a multiple of XGBoost's
inplace_predict</text>
<text x="16" y="45" fill="#57606a">One thread, {rows} a call. Grey is the fastest of XGBoost,
daal4py, pylignum, tl2cgen and ONNX Runtime.</text>"""


@dataclass(frozen=True)
class Result:
    workload: Workload
    model: Ensemble
    calls: dict[int, dict[str, float]]  # rows a call -> contestant -> seconds a row
    from_c: dict[str, float]  # layout -> seconds a row
    our_build: float
    peer_builds: dict[str, float | None]  # None past the limit
    two_thread_gain: float

    def fastest_peer(self, size: int) -> str:
        return min(self.calls[size].keys() & PEERS, key=self.calls[size].__getitem__)

    def lead(self, size: int, path: str = "xgbcodegen") -> float:
        return self.calls[size][self.fastest_peer(size)] / self.calls[size][path]

    @property
    def build_lead(self) -> float:
        return min(seconds or BUILD_LIMIT for seconds in self.peer_builds.values()) / self.our_build


def tables(results: Sequence[Result]) -> str:
    return "\n\n".join(
        [
            _setting(),
            "### Times as fast as the fastest peer",
            _leads(results),
            f"### Nanoseconds a row, {LARGE:,} rows a call",
            _table(
                ["Workload", *PATHS, *PEERS],
                (
                    [r.workload.name, *(_nanos(r.calls[LARGE].get(n)) for n in (*PATHS, *PEERS))]
                    for r in results
                ),
            ),
            "### Microseconds a call, through Python: ours / the fastest peer's",
            _table(
                ["Workload", *map(_rows, SIZES[:0:-1])],
                ([r.workload.name, *(_call(r, size) for size in SIZES[:0:-1])] for r in results),
            ),
            "### One row from C, builds and threads",
            _others(results),
            "### Workloads",
            _workloads(results),
        ]
    )


def publish(results: Sequence[Result]) -> None:
    write_measured("speed.md", tables(results))
    (DOCS / "speed.svg").write_text(chart(results), encoding="utf-8")


def chart(results: Sequence[Result]) -> str:
    """For each workload, how many times as fast as XGBoost we and the fastest peer are."""
    gains = [
        [
            r.calls[LARGE]["XGBoost"] / r.calls[LARGE][n]
            for n in ("xgbcodegen", r.fastest_peer(LARGE))
        ]
        for r in results
    ]
    left, top, pitch, scale = 104, 66, 36, 480 / max(map(max, gains))
    height = top + pitch * len(results) + 6
    parts = [_CHART_TOP.format(height=height, rows=_rows(LARGE))]
    for index, (result, pair) in enumerate(zip(results, gains, strict=True)):
        y = top + index * pitch
        name, peer = result.workload.name, result.fastest_peer(LARGE).split(" compiled")[0]
        parts.append(f'<text x="{left - 8}" y="{y + 18}" text-anchor="end">{name}</text>')
        bars = zip(pair, ("xgbcodegen", peer), ("#0969da", "#8c959f"), (y, y + 14), strict=True)
        for gain, label, colour, at in bars:
            width = round(gain * scale, 1)
            parts += [
                f'<rect x="{left}" y="{at}" width="{width}" height="13" fill="{colour}"/>',
                f'<text x="{left + width + 6:.1f}" y="{at + 11}">{_times(gain)} {label}</text>',
            ]
    return "\n".join([*parts, "</svg>\n"])


def _setting() -> str:
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", info, re.MULTILINE))
    cpu = facts.get("model name", platform.machine())
    if "cpu family" in facts:
        widest = "with" if "avx512f" in facts["flags"] else "without"
        cpu += f" (family {facts['cpu family']}, model {facts['model']}, {widest} AVX-512)"
    compiler = subprocess.check_output(["cc", "--version"], text=True).splitlines()[0]
    owners = packages_distributions()
    packages = ", ".join(f"{owners[name][0]} {version(owners[name][0])}" for name in _MODULES)
    return f"{cpu}; {compiler}; Python {platform.python_version()}; {packages}."


def _leads(results: Sequence[Result]) -> str:
    measures = {
        **{
            _rows(LARGE) + ("" if index == 0 else f", {path}"): [
                r.lead(LARGE, path) for r in results
            ]
            for index, path in enumerate(PATHS)
        },
        **{_rows(size): [r.lead(size) for r in results] for size in SIZES[1:]},
        "One row from C, against our nested if/else": [
            r.from_c["readable"] / r.from_c["fast"] for r in results
        ],
        "Model file to loaded library": [r.build_lead for r in results],
    }
    return _table(
        ["Measure", "Geometric mean", *(r.workload.name for r in results)],
        (
            [measure, f"**{_times(geometric_mean(leads))}**", *map(_times, leads)]
            for measure, leads in measures.items()
        ),
    )


def _others(results: Sequence[Result]) -> str:
    builds = [f"{name} build, s" for name in ("Our", *results[0].peer_builds)]
    return _table(
        ["Workload", "Fast, ns", "Nested if/else, ns", *builds, "Two threads against one"],
        (
            [
                r.workload.name,
                *map(_nanos, r.from_c.values()),
                f"{r.our_build:.2f}",
                *(f"{s:.1f}" if s else f"over {BUILD_LIMIT}" for s in r.peer_builds.values()),
                f"{r.two_thread_gain:.2f}x",
            ]
            for r in results
        ),
    )


def _workloads(results: Sequence[Result]) -> str:
    return _table(
        ["Workload", "Trees", "Depth", "Leaves a tree", "Features", "Missing", "Objective"],
        (
            [
                r.workload.name,
                f"{r.model.forest.n_trees:,}",
                f"{r.model.forest.depth.max()}",
                f"{r.model.forest.is_leaf.sum() / r.model.forest.n_trees:,.0f}",
                f"{r.workload.features}",
                f"{r.workload.missing:.0%}",
                f"`{r.workload.objective}`",
            ]
            for r in results
        ),
    )


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(titles) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (titles, rule, *rows))


def _call(result: Result, size: int) -> str:
    times = (result.calls[size][name] for name in ("xgbcodegen", result.fastest_peer(size)))
    return " / ".join(f"{seconds * size * 1e6:,.1f}" for seconds in times)


def _rows(size: int) -> str:
    return f"{size:,} row{'s' * (size > 1)}"


def _nanos(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds * 1e9:,.0f}"


def _times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.1f}x"
