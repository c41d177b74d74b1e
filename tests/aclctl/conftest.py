import os
import subprocess

import pytest

from tests.support.wire import program

ACLCTL = program("client", "aclctl", "aclctl")


@pytest.fixture(autouse=True)
def _own_folder_and_daemon(daemon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ACLD_SOCKET", str(daemon.path))


@pytest.fixture
def aclctl():
    """Runs it, checks its exit status, and returns its stdout, or its stderr if it is to fail."""

    def call(*words, status=0, stdin=None):
        result = subprocess.run(
            [*ACLCTL, *words], input=stdin or b"", capture_output=True, timeout=120, check=False
        )
        assert result.returncode == status, result.stderr
        return (
            result.stdout
            if stdin and not status
            else os.fsdecode(result.stderr if status else result.stdout)
        )

    return call
