"""Reads a statement from each line of input, and answers with its rows or an error, in JSON."""

import json
import os
import sys
from pathlib import Path

_SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.catalogImplementation": "in-memory",
}


def serve() -> None:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)  # Java prints there too
        builder = SparkSession.builder.config(map=_SETTINGS | {"spark.local.dir": str(Path.cwd())})
        with builder.getOrCreate() as session:
            for line in sys.stdin:
                try:
                    answer = session.sql(json.loads(line)).collect()
                except (PySparkException, Py4JError) as error:
                    answer = str(error)
                print(json.dumps(answer, default=str), file=answers, flush=True)


if __name__ == "__main__":
    serve()
