import numpy as np
import pytest


@pytest.mark.parametrize("region", ["in_map_1d", "in_map_2d"])
@pytest.mark.parametrize("size", [3, 5])
def test_lrn_in_a_map(acl, run, noise, region, size):
    x = noise(np.float32, 13, 24) * 10
    params = {"region": region, "size": size, "alpha": 0.1, "beta": 0.6, "bias": 2}
    ours = run("lrn", x[None, None], **params)[0, 0]
    np.testing.assert_allclose(ours, acl("lrn", x, **params)[0], rtol=1e-4)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("epsilon", [1e-12, 6])
def test_l2_normalize(acl, run, noise, axis, epsilon):
    """The larger epsilon exceeds some sums of squares."""
    x = noise(np.float32, 16, 20)
    params = {"axis": axis, "epsilon": epsilon}
    theirs = acl("l2_normalize", x, **params)[0]
    np.testing.assert_allclose(run("l2_normalize", x, **params), theirs, rtol=1e-5)
