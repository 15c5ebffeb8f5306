"""The command's start and end."""

import subprocess
import sys
from importlib.metadata import version

CONTROLLER = """
log = open("speeds.txt", "w")

def follow(seen):
    print(seen.speed_mps, file=log)
    return seen.relative_speed_mps
"""


def test_a_file_that_a_controller_leaves_open_is_written(tmp_path):
    (tmp_path / "mine.py").write_text(CONTROLLER)
    changes = "--set", "cycle.duration_s=20", "--set", "platoons.0.controller=mine.py:follow"
    command = [sys.executable, "-c", "from wakeline.cli import main; main()", "run", "track-test", *changes]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert len((tmp_path / "speeds.txt").read_text().splitlines()) >= 40


def test_the_version_is_printed(cli):
    done = cli("--version")
    assert (done.returncode, done.stdout) == (0, f"wakeline {version('wakeline')}\n")
