"""Spark in local mode. It gets a process of its own, so it can never join the caller's session."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from xgbcodegen.errors import ToolchainError
from xgbcodegen.running.sql.engines import TABLE, Column, Engine, require, write_texts


@contextmanager
def spark(folder: Path) -> Iterator[Engine]:
    require("pyspark", "pyspark", "Spark SQL")
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise ToolchainError("running Spark SQL needs java; install it, or set JAVA_HOME")

    def load(columns: Sequence[Column]) -> None:
        write_texts(columns, folder / "rows.json")
        fields = ", ".join(f"c{at} STRING" for at in range(len(columns)))
        fetch(f"CREATE OR REPLACE TEMP VIEW texts ({fields}) USING json OPTIONS (path 'rows.json')")
        casts = ", ".join(
            f"CAST(c{at} AS {column.type.replace('TEXT', 'STRING')}) AS {column.name}"
            for at, column in enumerate(columns)
        )
        fetch(f"CREATE OR REPLACE TEMP VIEW {TABLE} AS SELECT {casts} FROM texts")

    def fetch(statement: str) -> list[Any]:
        assert worker.stdin and worker.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(statement), file=worker.stdin, flush=True)
        line = worker.stdout.readline()
        answer = json.loads(line) if line else _last_words(log)
        if isinstance(answer, str):
            raise ToolchainError(f"Spark SQL failed: {answer.strip()[:1000]}")
        return list(map(tuple, answer))

    # A cluster's settings would otherwise come in through these variables.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SPARK_", "PYSPARK_", "HADOOP_", "YARN_", "MASTER"))
    }
    environment |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_CONF_DIR": str(folder)}
    log = folder / "log"
    with (
        log.open("w") as errors,
        subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("spark_worker.py")],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as worker,
    ):
        yield Engine(load, fetch)


def _last_words(log: Path) -> str:
    """What a worker printed before it died, without the stack traces."""
    lines = log.read_text(errors="replace").splitlines()
    return "\n".join([line for line in lines if not line.startswith((" ", "\t", "Traceback"))][-4:])
