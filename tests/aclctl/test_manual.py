"""The examples in the docs work as they are printed."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from tests.support.wire import ROOT


def examples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert found
    return found


def test_protocol_client(daemon):
    (code,) = examples("docs/protocol.md", "python")
    environment = {**os.environ, "ACLD_SOCKET": str(daemon.path)}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output == code.split("# ")[-1]


def test_commands(aclctl, noise):
    Image.fromarray(noise(np.uint8, 48, 64, 3)).save("photo.jpg")
    for line in "".join(examples("docs/aclctl.md", "sh")).splitlines():
        aclctl(*shlex.split(line.replace("1080,1920", "18,32"))[1:])
    assert Image.open("edges.png").size == (64, 48)
    assert Image.open("soft-small.png").size == (320, 240)


def test_plan_file(aclctl):
    Path("plan.json").write_text(*examples("docs/aclctl.md", "json"))
    Path("step.json").write_text("[[16, 16, 16, 32, 32, 32]]")
    assert aclctl("plan", "plan.json", "step.json") == "[[16, 15, 11, 37, 33, 32]]\n"
