import numpy as np
import pytest

SLIDES = [{"strides": 1, "pads": 0}, {"strides": 2, "pads": 1}]


@pytest.mark.parametrize("slide", SLIDES)
@pytest.mark.parametrize("counts", [False, True])
def test_l2_pooling_is_rms(acl, run, noise, slide, counts):
    x, given = noise(np.float32, 2, 3, 9, 11), {"kernel_shape": 3, "count_include_pad": counts}
    ours = run("pool", x, kind="rms", **given, **slide)
    (theirs,) = acl("l2_pooling", x, shape=ours.shape, **given, **slide)
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)


@pytest.mark.parametrize(("slide", "windows"), [(SLIDES[0], 5 * 7), (SLIDES[1], 4 * 5)])
def test_locally_connected(acl, run, noise, slide, windows):
    shapes = (2, 3, 7, 9), (windows, 4, 3, 3, 3), (windows, 4)
    inputs = [noise(np.float32, *shape) for shape in shapes]
    ours = run("locally_connected", *inputs, **slide)
    (theirs,) = acl("locally_connected", *inputs, shape=ours.shape, **slide)
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("slide", SLIDES)
def test_im2col_is_transposed(acl, run, noise, slide):
    x = noise(np.float32, 1, 4, 7, 9)
    ours = run("im2col", x, kernel_shape=3, **slide)[0].T
    (theirs,) = acl("im2col", x, shape=ours.shape, kernel_shape=3, **slide)
    np.testing.assert_array_equal(ours, theirs)


def test_col2im_has_one_tap_and_moves_the_channels(acl, run, noise):
    columns = noise(np.float32, 5 * 7, 4)
    ours = run("col2im", columns.T[None].copy(), image_shape=[5, 7], kernel_shape=1)[0]
    np.testing.assert_array_equal(ours, acl("col2im", columns, shape=ours.shape)[0])
