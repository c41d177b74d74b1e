import numpy as np
import pytest

from tests.support.runtime import onnx_run

REDUCTIONS = {
    "sum": "ReduceSum",
    "mean": "ReduceMean",
    "min": "ReduceMin",
    "max": "ReduceMax",
    "product": "ReduceProd",
    "sum_square": "ReduceSumSquare",
    "l1": "ReduceL1",
    "l2": "ReduceL2",
}


@pytest.mark.parametrize("kind", REDUCTIONS)
@pytest.mark.parametrize("axes", [[-1], [0], [1, 2], [0, 3], [0, 2], []])
def test_reduce(run, noise, kind, axes):
    x = noise(np.float32, 3, 5, 7, 37)
    x = 1 + x / 50 if kind == "product" else x
    keepdims = len(axes) != 2
    given = {"axes": axes} if axes else {}
    ours = run("reduce", x, kind=kind, keepdims=keepdims, **given)
    theirs = onnx_run(REDUCTIONS[kind], x, np.array(axes, np.int64), keepdims=keepdims)
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-4, strict=True)


@pytest.mark.parametrize("kind", REDUCTIONS)
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_reduce_integers(run, noise, kind, dtype):
    x = (noise(np.float32, 9, 5, 4) * 30).astype(dtype)
    theirs = onnx_run(REDUCTIONS[kind], x, np.array([1]))
    np.testing.assert_array_equal(run("reduce", x, kind=kind, axes=[1]), theirs, strict=True)


@pytest.mark.parametrize("shape", [(2_000_000,), (700_000, 3)])
def test_long_sums_keep_their_digits(run, noise, shape):
    x = noise(np.float32, *shape) + 3
    exact = x.sum(0, np.float64, keepdims=True)
    np.testing.assert_allclose(run("reduce", x, axes=[0]), exact, rtol=5e-7)


@pytest.mark.parametrize(("kind", "op_type"), [("max", "ArgMax"), ("min", "ArgMin")])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("last", [False, True])
def test_arg_reduce(run, noise, kind, op_type, axis, last):
    x = np.round(noise(np.float32, 3, 300, 21) * 4)
    attributes = {"axis": axis, "keepdims": last, "select_last_index": last}
    np.testing.assert_array_equal(
        run("arg_reduce", x, kind=kind, **attributes),
        onnx_run(op_type, x, **attributes),
        strict=True,
    )


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("shape", "axis"), [((2, 9000), 1), ((600, 37), 0)])
def test_cumulative_sum(run, noise, exclusive, reverse, shape, axis):
    attributes = {"exclusive": exclusive, "reverse": reverse}
    for dtype in np.float32, np.int32:
        x = noise(np.int8, *shape).astype(dtype)
        np.testing.assert_array_equal(
            run("cumulative_sum", x, axis=axis, **attributes),
            onnx_run("CumSum", x, np.array(axis), **attributes),
            strict=True,
        )


@pytest.mark.parametrize("largest", [False, True])
@pytest.mark.parametrize(
    ("shape", "axis", "k"),
    [((4, 1000), -1, 5), ((30000,), 0, 50), ((2, 9001, 2), 1, 9001), ((9, 7), 0, 3)],
)
def test_top_k(run, noise, largest, shape, axis, k):
    for dtype in np.float32, np.int64:
        x = noise(np.int8, *shape).astype(dtype)
        ours = run("top_k", x, k=k, axis=axis, largest=largest)
        theirs = onnx_run("TopK", x, np.array([k]), outputs=2, axis=axis, largest=largest)
        for a, b in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(a, b, strict=True)


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize(("most", "overlap", "score"), [(20, 0.3, 0.5), (5000, 0.5, -2), (9, 0, 0)])
def test_non_max_suppression(run, noise, centred, most, overlap, score):
    places, sizes = noise(np.float32, 2, 1500, 2) * 50, noise(np.float32, 2, 1500, 2) * 8 + 10
    boxes = np.concatenate([places, sizes if centred else places - sizes], -1)
    scores = noise(np.float32, 2, 3, 1500)
    selected, count = run(
        "non_max_suppression",
        boxes,
        scores,
        max_output_boxes_per_class=most,
        iou_threshold=overlap,
        score_threshold=score,
        center_point_box=centred,
    )
    limits = np.array([most]), np.float32([overlap]), np.float32([score])
    theirs = onnx_run("NonMaxSuppression", boxes, scores, *limits, center_point_box=centred)
    np.testing.assert_array_equal(selected[: count[0]], theirs, strict=True)
