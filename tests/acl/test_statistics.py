import numpy as np
import pytest

SHAPES = [(37, 53), (200, 333), (64, 64)]


@pytest.mark.parametrize("shape", SHAPES)
def test_equalize_histogram(acl, run, noise, shape):
    image = noise(np.uint8, *shape)
    for variant in image, image // 3 + 40, np.maximum(image, 200), np.full_like(image, 7):
        np.testing.assert_array_equal(
            run("equalize_histogram", variant), acl("equalize_histogram", variant)[0], strict=True
        )


@pytest.mark.parametrize("shape", SHAPES)
def test_integral_image(acl, run, noise, shape):
    image = noise(np.uint8, *shape)
    np.testing.assert_array_equal(
        run("integral_image", image), acl("integral_image", image)[0], strict=True
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_mean_stddev(acl, run, noise, shape):
    """ACL works in f32, so its last digits differ."""
    image = noise(np.uint8, *shape)
    np.testing.assert_allclose(run("mean_stddev", image), acl("mean_stddev", image), rtol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
@pytest.mark.parametrize("capacity", [3, 1000])
def test_min_max_location(acl, run, noise, shape, dtype, capacity):
    image = noise(dtype, 200)[noise(np.uint16, *shape) % 200]
    values, locations, counts = run("min_max_location", image, capacity=capacity)
    their_values, their_counts, *lists = acl("min_max_location", image, capacity=capacity)
    np.testing.assert_array_equal(values, their_values)
    np.testing.assert_array_equal(counts, their_counts)
    for ours, count, theirs in zip(locations, counts, lists, strict=True):
        np.testing.assert_array_equal(ours[:count], theirs)
