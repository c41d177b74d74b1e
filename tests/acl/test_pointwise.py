import numpy as np
import pytest


@pytest.mark.parametrize(
    "parameters",
    [
        {"value": 100},
        {"value": 20, "upper": 90, "type": "range", "true_value": 7, "false_value": 3},
    ],
)
def test_threshold(acl, run, noise, parameters):
    image = noise(np.uint8, 37, 53)
    np.testing.assert_array_equal(
        run("threshold", image, **parameters), acl("threshold", image, **parameters)[0]
    )
