import numpy as np
import pytest

from tests.support.wire import RefusedError

cv2 = pytest.importorskip("cv2")

BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect101": cv2.BORDER_REFLECT_101,
}
INTERPOLATIONS = {"bilinear": cv2.INTER_LINEAR, "nearest": cv2.INTER_NEAREST}
SIZE = (531, 407)
TURN = cv2.getRotationMatrix2D((250, 180), 31, 0.83)
TILT = np.array([[0.91, 0.13, -20.3], [-0.07, 1.11, 31.7], [-0.0004, 0.0007, 1]])


@pytest.fixture(params=BORDERS)
def border(request):
    return request.param


@pytest.fixture(params=INTERPOLATIONS)
def conventions(request, border):
    """Our parameters, and OpenCV's."""
    ours = {"interpolation": request.param, "border": border, "border_value": 77}
    theirs = {"borderMode": BORDERS[border], "borderValue": (77,) * 4}
    return {"rounding": "nearest", **ours}, INTERPOLATIONS[request.param], theirs


def assert_agree(actual, expected, tolerance=0):
    """The rest are ties, or points that the two round to different sides of a pixel's edge."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert np.mean(np.abs(actual.astype(float) - expected) <= tolerance) >= 0.998


@pytest.mark.parametrize("forward", [False, True])
@pytest.mark.parametrize(
    "op, function, matrix",
    [("warp_affine", cv2.warpAffine, TURN), ("warp_perspective", cv2.warpPerspective, TILT)],
    ids=["affine", "perspective"],
)
def test_matrix(run, photo, conventions, op, function, matrix, forward):
    ours, flags, theirs = conventions
    ours |= {"matrix": matrix.ravel().tolist(), "width": SIZE[0], "height": SIZE[1]}
    flags |= 0 if forward else cv2.WARP_INVERSE_MAP
    expected = function(photo, matrix, SIZE, flags=flags, **theirs)
    assert_agree(run(op, photo, forward=forward, **ours), expected)


def test_remap(run, photo, conventions):
    ours, interpolation, theirs = conventions
    y, x = np.indices(SIZE[::-1])
    maps = np.float32([1.3 * x - 40 + 9 * np.sin(y / 17), 1.4 * y - 30 + 7 * np.cos(x / 23)])
    assert_agree(
        run("remap", photo, *maps, **ours), cv2.remap(photo, *maps, interpolation, **theirs)
    )


@pytest.mark.parametrize("channels", [1, 4])
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(np.uint8, 0), (np.uint16, 1), (np.float32, 0.01)]
)
def test_types(run, photo, dtype, tolerance, channels):
    image = photo[..., [0, 1, 2, 0][:channels]].squeeze().astype(dtype, order="C")
    image *= 257 if dtype == np.uint16 else 1
    parameters = {"forward": True, "border": "constant", "rounding": "nearest"}
    actual = run("warp_affine", image, matrix=TURN.ravel().tolist(), **parameters)
    assert_agree(actual, cv2.warpAffine(image, TURN, image.shape[1::-1]), tolerance)


@pytest.mark.parametrize("entry", [np.nan, np.inf])
def test_a_matrix_must_be_finite(run, entry):
    with pytest.raises(RefusedError, match="matrix"):
        run("warp_affine", np.zeros((4, 4), np.uint8), matrix=[1, 0, entry, 0, 1, 0])
