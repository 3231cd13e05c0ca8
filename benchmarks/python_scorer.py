"""The generated Python against a plain, inexact float64 if/else of the same trees.

Run it with `python -m benchmarks.python_scorer`.
"""

import json
import timeit

import xgbcodegen
from benchmarks.workloads import WORKLOADS


def plain_source(model_file):
    """What people write by hand: indexes, doubles, and one comparison a split."""
    model = json.loads(model_file.read_bytes())["learner"]["gradient_booster"]["model"]

    def lines(tree, node, pad):
        value, left = tree["split_conditions"][node], tree["left_children"][node]
        if left < 0:
            return [f"{pad}return {value}"]
        op, first, second = (
            (">=", left + 1, left) if tree["default_left"][node] else ("<", left, left + 1)
        )
        test = f"{pad}if x[{tree['split_indices'][node]}] {op} {value}:"
        return [
            test,
            *lines(tree, first, pad + " "),
            f"{pad}else:",
            *lines(tree, second, pad + " "),
        ]

    source = []
    for number, tree in enumerate(model["trees"]):
        source += [f"def tree_{number}(x):", *lines(tree, 0, " ")]
    source += ["def predict_margin(x):", f" sums = [0.0] * {max(model['tree_info']) + 1}"]
    source += [f" sums[{k}] += tree_{number}(x)" for number, k in enumerate(model["tree_info"])]
    return "\n".join([*source, " return sums"])


def timer(source, rows):
    module = {}
    exec(source, module)  # noqa: S102
    return timeit.Timer(lambda: list(map(module["predict_margin"], rows)))


def main():
    print("| Workload | Generated, µs a row | Plain, µs a row | Ratio |\n|---|--:|--:|--:|")
    for name in ("default", "medium", "multi", "wide", "shallow"):
        workload = WORKLOADS[name]
        rows = workload.rows(300).tolist()
        sources = xgbcodegen.render(workload.model_file), plain_source(workload.model_file)
        timers = [timer(source, rows) for source in sources]
        runs = [[each.timeit(1) / len(rows) * 1e6 for each in timers] for _ in range(9)]
        ours, plain = map(min, zip(*runs, strict=True))
        print(f"| {name} | {ours:.1f} | {plain:.1f} | {ours / plain:.2f} |")


if __name__ == "__main__":
    main()
