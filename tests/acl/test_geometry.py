import numpy as np
import pytest

DTYPES = [np.uint8, np.int16, np.float32]
BORDERS = [{}, {"border": "constant", "border_value": 77}]
SIZES = [(24, 32), (96, 128), (40, 54), (37, 101), (71, 23), (1, 1)]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("sampling", ["center", "top_left", "align_corners"])
@pytest.mark.parametrize(("height", "width"), SIZES)
def test_nearest(acl, run, noise, dtype, sampling, height, width):
    image = noise(dtype, 48, 64)
    size = {"height": height, "width": width, "interpolation": "nearest", "sampling": sampling}
    np.testing.assert_array_equal(run("resize", image, **size), acl("resize", image, **size)[0])


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("sampling", ["center", "top_left"])
@pytest.mark.parametrize(("height", "width"), [(24, 32), (12, 16), (32, 128), (96, 256)])
def test_bilinear_with_exact_weights(acl, run, noise, dtype, border, sampling, height, width):
    image = noise(dtype, 48, 64)
    size = {"height": height, "width": width, "sampling": sampling, **border}
    np.testing.assert_array_equal(run("resize", image, **size), acl("resize", image, **size)[0])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("sampling", ["center", "top_left", "align_corners"])
@pytest.mark.parametrize(("height", "width"), [(41, 53), (37, 101), (71, 23)])
def test_bilinear(acl, run, noise, dtype, border, sampling, height, width):
    """ACL's rounding errors put a result that is nearly whole on either side of the integer."""
    image = noise(dtype, 48, 64)
    size = {"height": height, "width": width, "sampling": sampling, **border}
    ours, theirs = run("resize", image, **size), acl("resize", image, **size)[0]
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3 if dtype == np.float32 else 1)
    assert dtype != np.uint8 or np.mean(ours == theirs) > 0.95


def test_bilinear_keeps_white_where_acl_darkens_it(acl, run):
    white = np.full((48, 64), 255, np.uint8)
    assert acl("resize", white, height=37, width=101)[0].min() == 254
    assert run("resize", white, height=37, width=101).min() == 255


def test_area_enlarges_by_whole_factors_alike(acl, run, noise):
    image = noise(np.uint8, 48, 64)
    size = {"height": 96, "width": 192, "interpolation": "area"}
    np.testing.assert_array_equal(run("resize", image, **size), acl("resize", image, **size)[0])


def test_area_halves_without_the_blur_of_acl(acl, run):
    image = np.zeros((32, 32), np.uint8)
    image[8:10, 8:10] = 200
    size = {"height": 16, "width": 16, "interpolation": "area"}
    assert acl("resize", image, **size)[0][4, 4] < 200
    np.testing.assert_array_equal(run("resize", image, **size), image[::2, ::2])


@pytest.mark.parametrize("dtype", [*DTYPES, np.uint16, np.int32])
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("pads", [1, 4])
def test_pad(acl, run, noise, dtype, border, pads):
    image = noise(dtype, 13, 37)
    np.testing.assert_array_equal(
        run("pad", image, pads=pads, **border), acl("pad", image, pads=pads, **border)[0]
    )
