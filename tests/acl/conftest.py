"""The `acl` fixture: acl("threshold", image, value=9) gives the real ACL's outputs, as a list."""

import os
import shlex
import subprocess

import numpy as np
import pytest

from tests.support.wire import DTYPES, dtype_name


@pytest.fixture(scope="session")
def acl():
    command = os.environ.get("ACLD_ORACLE")
    if not command:
        pytest.skip("$ACLD_ORACLE names no build of the oracle; ./dev test acl makes one")
    with subprocess.Popen(
        shlex.split(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as oracle:

        def receive():
            dtype, size, *shape = oracle.stdout.readline().decode().split()
            data = oracle.stdout.read(int(size))
            return np.frombuffer(data, DTYPES[dtype]).reshape([int(extent) for extent in shape])

        def call(name, *arrays, **parameters):
            words = [name, str(len(arrays))]
            for key, value in parameters.items():
                items = np.ravel(int(value) if isinstance(value, bool) else value)
                words.append(f"{key}={','.join(map(str, items))}")
            oracle.stdin.write(f"{' '.join(words)}\n".encode())
            for array in arrays:
                header = [dtype_name(array.dtype), array.nbytes, *array.shape]
                oracle.stdin.write(f"{' '.join(map(str, header))}\n".encode() + array.tobytes())
            oracle.stdin.flush()
            reply = oracle.stdout.readline().decode()
            assert reply.strip().isdigit(), f"ACL's {name}: {reply or 'it crashed'}"
            return [receive() for _ in range(int(reply))]

        yield call
