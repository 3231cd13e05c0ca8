"""A temporary PostgreSQL server that listens only on a socket in a private folder."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from xgbcodegen.errors import ToolchainError
from xgbcodegen.running.sql.engines import TABLE, Column, Engine, reporting, require, rows_of
from xgbcodegen.running.toolchains import run_tool

_USER = "xgbcodegen"
_PORT = 5432  # only part of the socket's name
_SETTINGS = f"""
listen_addresses = ''
port = {_PORT}
fsync = off
jit = off
max_parallel_workers_per_gather = 0
"""


@contextmanager
def postgres(folder: Path) -> Iterator[Engine]:
    require("psycopg", "'psycopg[binary]'", "PostgreSQL")
    import psycopg

    def load(columns: Sequence[Column]) -> None:
        types = (f"c{at} {c.type.replace('DOUBLE', 'float8')}" for at, c in enumerate(columns))
        fetch("DROP TABLE IF EXISTS stored CASCADE")
        fetch(f"CREATE TABLE stored (place int PRIMARY KEY, {', '.join(types)})")
        with connection.cursor().copy("COPY stored FROM STDIN") as copy:
            for place, row in enumerate(rows_of(columns)):
                copy.write_row((place, *row))
        # A short row may be stored in a gap among earlier ones.
        names = ", ".join(f"c{at} AS {column.name}" for at, column in enumerate(columns))
        fetch(f"CREATE VIEW {TABLE} AS SELECT {names} FROM stored ORDER BY place")

    def fetch(statement: str) -> list[Any]:
        with reporting("PostgreSQL", psycopg.Error):
            cursor = connection.execute(statement, prepare=False)
            return list(cursor.fetchall()) if cursor.description else []

    # Every part of the address is given, so that no PG* variable leads to another server.
    address = {"host": str(folder), "hostaddr": "", "port": _PORT, "dbname": "postgres"}
    with _server(folder):
        with reporting("PostgreSQL", psycopg.Error):
            connection = psycopg.connect(
                **address, user=_USER, options="", client_encoding="UTF8", autocommit=True
            )
        with connection:
            yield Engine(load, fetch)


def find_binaries() -> Path:
    """The folder of the server's programs."""
    folders = [Path(found).resolve().parent for found in [shutil.which("initdb")] if found]
    if pg_config := shutil.which("pg_config"):
        folders.append(Path(run_tool([pg_config, "--bindir"], Path.cwd()).strip()))
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    for folder in folders:
        if shutil.which("initdb", path=folder) and shutil.which("pg_ctl", path=folder):
            return folder
    raise ToolchainError(
        "PostgreSQL's initdb and pg_ctl were not found; install the server, or add them to PATH"
    )


@contextmanager
def _server(folder: Path) -> Iterator[None]:
    binaries, data = find_binaries(), folder / "data"
    account: dict[str, Any] = {}
    if os.name == "posix" and os.geteuid() == 0:  # the server refuses to run as root
        shutil.chown(folder, "nobody")
        account = {"user": "nobody", "group": _group_of("nobody"), "extra_groups": []}

    def run(tool: str, *arguments: str) -> None:
        with (folder / "log").open("w+", errors="replace") as log, reporting(tool, OSError):
            command = [str(binaries / tool), "-D", str(data), *arguments]
            if subprocess.call(command, cwd=folder, stdout=log, stderr=log, **account):
                log.seek(0)
                raise ToolchainError(f"PostgreSQL's {tool} failed:\n{log.read().strip()}")

    run("initdb", "--no-sync", "--auth=trust", "--encoding=UTF8", "--locale=C", "-U", _USER)
    sockets = str(folder).replace("'", "''")
    with (data / "postgresql.conf").open("a") as settings:
        settings.write(f"{_SETTINGS}unix_socket_directories = '\"{sockets}\"'\n")
    try:
        run("pg_ctl", "start", "--wait")
        yield
    finally:
        if (data / "postmaster.pid").exists():
            run("pg_ctl", "stop", "--mode=immediate")


def _group_of(user: str) -> int:
    import pwd

    return pwd.getpwnam(user).pw_gid
