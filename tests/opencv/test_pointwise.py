import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

cv2 = pytest.importorskip("cv2")

each_type = pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16, np.float32])


def pair(photo, dtype):
    """The photograph and its mirror image, over the range of an integer or from 0 to 255."""
    if dtype != np.float32:
        limits = np.iinfo(dtype)
        photo = photo * ((limits.max - limits.min) / 255) + limits.min
    return photo.astype(dtype), photo[::-1].astype(dtype)


def gradients(photo):
    return [cv2.Sobel(photo, cv2.CV_16S, *order) for order in [(1, 0), (0, 1)]]


@each_type
@pytest.mark.parametrize("op", ["add", "subtract", "absdiff", "multiply"])
def test_arithmetic(run, photo, op, dtype):
    a, b = pair(photo, dtype)
    if (op, dtype) == ("multiply", np.uint16):
        b //= 2  # Some builds of OpenCV overflow at 2^31.
    assert_array_equal(run(op, a, b), getattr(cv2, op)(a, b), strict=True)


def test_a_scalar_for_each_channel(run, photo):
    assert_array_equal(run("add", photo, np.uint8([10, 50, 90])), cv2.add(photo, (10, 50, 90, 0)))


def test_a_wider_result(run, photo):
    a, b = pair(photo, np.uint8)
    assert_array_equal(run("subtract", a, b, to="i16"), cv2.subtract(a, b, dtype=cv2.CV_16S))


@pytest.mark.parametrize("scale", [1 / 255, 1 / 256, 0.003])
def test_multiply_with_a_scale(run, photo, scale):
    a, b = pair(photo, np.uint8)
    actual = run("multiply", a, b, scale=scale, rounding="nearest")
    assert_allclose(actual, cv2.multiply(a, b, scale=scale).astype(int), rtol=0, atol=1)


@pytest.mark.parametrize("op", ["bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not"])
def test_bitwise(run, photo, op):
    inputs = pair(photo, np.uint8)[: 1 if op == "bitwise_not" else 2]
    assert_array_equal(run(op, *inputs), getattr(cv2, op)(*inputs))


@pytest.mark.parametrize("to", ["u8", "i8", "u16", "i16", "i32"])
def test_cast(run, photo, to):
    """Python has no convertTo, but adding zero converts in the same way."""
    depth = getattr(cv2, f"CV_{to[1:]}{'U' if to[0] == 'u' else 'S'}")
    halves = (photo.astype(np.float32) - 100) * (1.5 if to[1:] == "8" else 600.5)
    expected = cv2.add(halves, np.zeros_like(halves), dtype=depth)
    assert_array_equal(run("cast", halves, to=to, rounding="nearest"), expected, strict=True)


def test_magnitude(run, photo):
    x, y = gradients(photo)
    expected = cv2.magnitude(np.float32(x), np.float32(y))
    assert_allclose(run("magnitude", np.float32(x), np.float32(y)), expected, rtol=1e-6)
    assert_array_equal(run("magnitude", x, y), np.rint(expected))


@pytest.mark.parametrize("degrees", [False, True])
def test_phase(run, photo, degrees):
    """OpenCV's own polynomial is off by up to 0.01 degrees."""
    x, y = np.float32(gradients(photo))
    actual, expected = run("phase", x, y, degrees=degrees), cv2.phase(x, y, None, degrees)
    assert_allclose(actual, expected, rtol=0, atol=0.01 if degrees else np.radians(0.01))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_accumulate(run, photo, dtype):
    image, total = pair(photo, dtype)[0], np.float32(photo[::-1]) / 3
    for parameters, expected in [
        ({}, cv2.accumulate(image, total.copy())),
        ({"mode": "squared"}, cv2.accumulateSquare(image, total.copy())),
        ({"mode": "weighted", "alpha": 0.1}, cv2.accumulateWeighted(image, total.copy(), 0.1)),
    ]:
        assert_allclose(run("accumulate", image, total, **parameters), expected, rtol=1e-6)


def test_blend(run, photo):
    a, b = pair(photo, np.uint8)
    actual = run("accumulate", a, b, mode="weighted", alpha=0.3, rounding="nearest")
    assert_allclose(actual, cv2.addWeighted(a, 0.3, b, 0.7, 0).astype(int), rtol=0, atol=1)


@each_type
def test_lookup_table(run, photo, noise, dtype):
    table = noise(dtype, 256)
    assert_array_equal(run("lookup_table", photo, table), cv2.LUT(photo, table), strict=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32])
def test_threshold(run, photo, dtype):
    image = photo.astype(dtype)
    for parameters, kind in [
        ({"true_value": 200}, cv2.THRESH_BINARY),
        ({"true_value": 0, "false_value": 200}, cv2.THRESH_BINARY_INV),
    ]:
        expected = cv2.threshold(image, 99.5, 200, kind)[1]
        assert_array_equal(run("threshold", image, value=99.5, **parameters), expected)
    green = image[..., 1].copy()
    actual = run("threshold", green, type="range", value=50, upper=150)
    assert_array_equal(actual, cv2.inRange(green, 50, 150))
