import numpy as np
import pytest


@pytest.mark.parametrize("axes", [[1], [0, 1]])
@pytest.mark.parametrize("inverse", [False, True])
def test_fft(acl, run, noise, axes, inverse):
    x = noise(np.float32, 14, 60, 2)
    theirs = acl("fft", x, axes=axes, inverse=inverse)[0]
    ours = run("fft", x, axes=axes, inverse=inverse)
    np.testing.assert_allclose(ours, theirs, atol=1e-5 * np.abs(theirs).max(), strict=True)
