import json
import os
import subprocess
import sys
from pathlib import Path


def test_damaged_files_are_refused_or_read_within_a_memory_cap():
    done = subprocess.run(
        [sys.executable, "-m", "tests.readers.fuzz", "0", "4000"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread reserves address space
        capture_output=True,
        text=True,
        check=True,
        timeout=300,
    )
    assert json.loads(done.stdout).keys() == {"loaded", "refused"}, done.stderr
