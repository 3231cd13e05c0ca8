import json

import pytest
from click.testing import CliRunner

from xgbcodegen.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        if status == 2:
            return result.stderr
        if "--json" in arguments:
            return json.loads(result.stdout, parse_constant=refuse)
        return result.stdout

    return run
