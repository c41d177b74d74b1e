import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

cv2 = pytest.importorskip("cv2")

TYPES = [np.uint8, np.uint16, np.int16, np.float32]
BORDERS = {
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
    "reflect101": cv2.BORDER_REFLECT_101,
}
MASKS = {
    "box": np.ones((3, 3), np.uint8),
    "large box": np.ones((127, 31), np.uint8),
    "line": np.ones((1, 127), np.uint8),
    "cross": cv2.getStructuringElement(cv2.MORPH_CROSS, (5, 9)),
    "ellipse": cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 21)),
    "corner": np.pad(np.ones((7, 4), np.uint8), [(0, 12), (9, 0)]),
}


def spread(image, dtype):
    """Keeps the order of the values, so it commutes with a rank filter."""
    low, step = {np.uint8: (0, 1), np.uint16: (0, 257)}.get(dtype, (-32000, 251))
    return (np.int32(image) * step + low).astype(dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("size", [3, 5, 7, 17, 127])
def test_median_blur(run, photo, dtype, size):
    """Above size 5 OpenCV takes only u8."""
    image = photo[:150, :280]
    np.testing.assert_array_equal(
        run("median_blur", spread(image, dtype), size=size),
        spread(cv2.medianBlur(image, size), dtype),
        strict=True,
    )


@pytest.mark.parametrize("op, dtype", list(zip(["erode", "dilate"] * 2, TYPES, strict=True)))
@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("name", MASKS)
def test_extreme(run, photo, op, dtype, name, border):
    image, mask = spread(photo[:200, :200], dtype), MASKS[name]
    parameters = {"mask": mask.ravel().tolist(), "size": mask.shape[1], "border": border}
    np.testing.assert_array_equal(
        run(op, image, border_value=99, **parameters),
        getattr(cv2, op)(image, mask, borderType=BORDERS[border], borderValue=[99] * 4),
        strict=True,
    )


@pytest.mark.parametrize("op, neutral", [("erode", 255), ("dilate", 0)])
def test_default_border_of_opencv(run, photo, op, neutral):
    box, corner = MASKS["large box"], MASKS["corner"]
    for mask, border in [(box, {}), (corner, {"border": "constant", "border_value": neutral})]:
        actual = run(op, photo, mask=mask.ravel().tolist(), size=mask.shape[1], **border)
        np.testing.assert_array_equal(actual, getattr(cv2, op)(photo, mask))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("size, percentile", [(7, 90), (21, 10)])
def test_percentile_of_a_disk(run, noise, dtype, size, percentile):
    """OpenCV has none, so NumPy sorts. The image is more than one tile each way."""
    image = noise(dtype, 40, 150)
    disk = np.hypot(*np.mgrid[:size, :size] - size // 2) <= size / 2
    members = sliding_window_view(np.pad(image, size // 2, "edge"), disk.shape)[..., disk]
    np.testing.assert_array_equal(
        run("rank_filter", image, size=size, pattern="disk", percentile=percentile),
        np.sort(members)[..., disk.sum() * percentile // 100],
    )
