import numpy as np
import pytest

BORDERS = [{}, {"border": "constant", "border_value": 101}]


def lopsided(size, members):
    """ACL's masks mark a member with 255."""
    mask = np.random.default_rng(members).permutation(size * size) < members
    return {"size": size, "mask": (255 * mask).tolist()}


FOOTPRINTS = [
    *({"size": size, "pattern": name} for size in (3, 5) for name in ("box", "cross", "disk")),
    *(lopsided(*shape) for shape in [(3, 4), (3, 5), (5, 12), (5, 17)]),
]


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("op", ["median_blur", "erode", "dilate"])
def test_3x3(acl, run, noise, op, border):
    image = noise(np.uint8, 37, 83)
    (expected,) = acl(op, image, **border)
    np.testing.assert_array_equal(run(op, image, **border), expected, strict=True)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("percentile", [0, 50, 100])
@pytest.mark.parametrize("footprint", FOOTPRINTS)
def test_rank_filter(acl, run, noise, footprint, percentile, border):
    image = noise(np.uint8, 19, 83)
    parameters = {"percentile": percentile, **footprint, **border}
    (expected,) = acl("rank_filter", image, **parameters)
    np.testing.assert_array_equal(run("rank_filter", image, **parameters), expected, strict=True)
