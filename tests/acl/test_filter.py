import numpy as np
import pytest

BORDERS = [{}, {"border": "constant", "border_value": 201}]


def kernel_of(kind, height, width):
    random = np.random.default_rng(height * width)
    low = 1 if "positive" in kind else -3
    if "separable" in kind:
        kernel = np.outer(random.integers(low, 6, height), random.integers(low, 6, width))
    else:
        kernel = random.integers(low, 9, (height, width))
    return {"kernel": kernel.ravel().tolist(), "width": width}


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    "op, size", [("box_filter", 3), ("gaussian_blur", 3), ("gaussian_blur", 5)]
)
def test_blur(acl, run, noise, op, size, border):
    image = noise(np.uint8, 37, 83)
    (expected,) = acl(op, image, size=size, **border)
    np.testing.assert_array_equal(run(op, image, size=size, **border), expected, strict=True)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    "op, parameters",
    [("scharr", {}), ("derivative", {}), *(("sobel", {"size": size}) for size in (3, 5, 7))],
)
def test_gradient(acl, run, noise, op, parameters, border):
    image = noise(np.uint8, 37, 83)
    actual, expected = (call(op, image, **parameters, **border) for call in (run, acl))
    np.testing.assert_array_equal(np.stack(actual), np.stack(expected), strict=True)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("to, scale", [("u8", 16), ("i16", 1), ("i16", 9)])
@pytest.mark.parametrize("kind", ["signed", "positive", "signed separable", "positive separable"])
@pytest.mark.parametrize("shape", [(3, 3), (5, 5), (7, 7), (9, 9), (3, 7), (9, 5)])
def test_filter2d(acl, run, noise, shape, kind, to, scale, border):
    image = noise(np.uint8, 19, 83)
    parameters = {"to": to, "scale": scale, **kernel_of(kind, *shape), **border}
    (expected,) = acl("filter2d", image, **parameters)
    np.testing.assert_array_equal(run("filter2d", image, **parameters), expected, strict=True)


def test_filter2d_scale_0_is_the_sum(acl, run, noise):
    image = noise(np.uint8, 19, 83)
    parameters = {"kernel": [1, 2, 3, 0, 5, -1, 2, 3, 1], "width": 3, "scale": 0}
    (expected,) = acl("filter2d", image, **parameters)
    np.testing.assert_array_equal(run("filter2d", image, **parameters), expected)


def test_filter2d_divides_exactly_where_acl_falls_short(acl, run):
    """ACL multiplies by the nearest f32 to 1 / scale, which for 41 is too small."""
    image = np.full((9, 32), 128, np.uint8)
    parameters = {"kernel": [5, 4, 5, 4, 5, 4, 5, 4, 5], "width": 3, "scale": 41}
    np.testing.assert_array_equal(run("filter2d", image, **parameters), image)
    np.testing.assert_array_equal(acl("filter2d", image, **parameters)[0], image - 1)
