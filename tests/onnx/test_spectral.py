"""The judge here is NumPy, in f64."""

import numpy as np
import pytest


def check(ours, theirs):
    if np.iscomplexobj(theirs):
        theirs = np.stack([theirs.real, theirs.imag], -1)
    assert ours.shape == theirs.shape
    assert np.linalg.norm(ours - theirs) < 6e-7 * np.linalg.norm(theirs)


def as_complex(parts):
    return parts.astype(np.float64).view(np.complex128)[..., 0]


@pytest.mark.parametrize("length", [*range(1, 18), 210, 343, 400, 1024, 4099, 65536, 100003])
def test_one_axis(run, noise, length):
    x = noise(np.float32, 3, length, 2)
    check(run("fft", x), np.fft.fft(as_complex(x)))
    check(run("fft", x[0], inverse=True), np.fft.ifft(as_complex(x[0])))


@pytest.mark.parametrize("axes", [[-2, -1], [0], [2, 0], [0, 1, 2]])
def test_real_numbers_there_and_back(run, noise, axes):
    x = noise(np.float32, 6, 37, 48)
    spectrum = run("fft", x, axes=axes, real_input=True)
    check(spectrum, np.fft.fftn(x.astype(np.float64), axes=axes))
    check(run("fft", spectrum, axes=axes, inverse=True, real_output=True), x)
