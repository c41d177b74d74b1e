"""pad and interpolate against ONNX Runtime, or ONNX's own evaluator where the two differ."""

import numpy as np
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

from tests.support.runtime import onnx_run

BORDERS = {"constant": "constant", "edge": "replicate", "reflect": "reflect101", "wrap": "wrap"}
COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]
LISTS = {"roi": np.float32, "scales": np.float32, "sizes": np.int64}


@pytest.mark.parametrize("mode", BORDERS)
@pytest.mark.parametrize(
    ("pads", "axes"),
    [
        ([0, 0, 1, 2, 0, 0, 3, 4], None),
        ([1, 2, 0, 0, 0, 1, 0, 0], None),
        ([0, 0, -1, 3, 0, 0, 2, -2], None),
        ([2, 1, 3, 0], [-1, 1]),
    ],
)
def test_pad(run, noise, mode, pads, axes):
    x = noise(np.float32, 2, 3, 6, 21)
    listed = None if axes is None else np.array(axes)
    theirs = onnx_run("Pad", x, np.array(pads), np.float32(-np.inf), listed, mode=mode)
    ours = run("pad", x, pads=pads, axes=axes, border=BORDERS[mode], border_value=-np.inf)
    np.testing.assert_array_equal(ours, theirs, strict=True)


def evaluate(op_type, *arrays, **attributes):
    names = ["" if x is None else f"x{index}" for index, x in enumerate(arrays)]
    node = helper.make_node(op_type, names, ["y"], **attributes)
    return ReferenceEvaluator(node).run(None, dict(zip(names, arrays, strict=True)))[0]


def check_resize(run, x, judge=onnx_run, **params):
    lists = {
        name: np.array(params.pop(name), kind) for name, kind in LISTS.items() if name in params
    }
    theirs = judge("Resize", x, *map(lists.get, LISTS), **params)
    ours = run("interpolate", x, **lists, **params)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=2e-5, strict=True)


@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_interpolate(run, noise, mode, coordinates):
    x = noise(np.float32, 2, 3, 9, 22)
    how = {"mode": mode, "coordinate_transformation_mode": coordinates}
    for scales in [1, 1, 2, 2], [1, 1, 0.6, 1.7]:
        check_resize(run, x, scales=scales, **how)
    check_resize(run, x, sizes=[2, 3, 1, 7], **how)
    check_resize(run, x, evaluate, sizes=[7, 19], axes=[1, 2], **how)


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
@pytest.mark.parametrize("coordinates", ["half_pixel", "align_corners", "asymmetric"])
def test_nearest_ties(run, noise, rounding, coordinates):
    how = {"nearest_mode": rounding, "coordinate_transformation_mode": coordinates}
    x = noise(np.int32, 1, 2, 6, 9)
    check_resize(run, x, scales=[1, 1, 0.5, 2], **how)
    check_resize(run, x, sizes=[1, 2, 11, 3], **how)


@pytest.mark.parametrize("exclude_outside", [False, True])
@pytest.mark.parametrize("antialias", [False, True])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_kernels(run, noise, mode, antialias, exclude_outside):
    how = {"mode": mode, "antialias": antialias, "exclude_outside": exclude_outside}
    x = noise(np.float32, 1, 2, 20, 33)
    for scales in [1, 1, 0.3, 0.6], [1, 1, 0.05, 1.5]:
        check_resize(run, x, evaluate, scales=scales, cubic_coeff_a=-0.5, **how)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_crop_and_resize(run, noise, mode):
    how = {"mode": mode, "coordinate_transformation_mode": "tf_crop_and_resize"}
    x, roi = noise(np.float32, 1, 2, 8, 12), [0, 0, 0.4, -0.25, 1, 1, 1.2, 0.8]
    for sizes in [1, 2, 6, 17], [1, 2, 1, 12]:
        check_resize(run, x, evaluate, sizes=sizes, roi=roi, extrapolation_value=10.0, **how)


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
def test_aspect_ratio(run, noise, policy):
    x = noise(np.float32, 1, 2, 7, 12)
    check_resize(run, x, mode="linear", sizes=[9, 9], axes=[3, 2], keep_aspect_ratio_policy=policy)


@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_bytes_round_and_saturate(run, noise, mode):
    check_resize(run, noise(np.uint8, 1, 5, 7, 3), evaluate, mode=mode, scales=[1, 2, 1, 1])
