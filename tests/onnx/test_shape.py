"""The shape operators against ONNX Runtime."""

import itertools

import numpy as np
import pytest

from tests.support.runtime import onnx_run

LOWEST, HIGHEST = -(2**63), 2**63 - 1


def same(ours, theirs):
    np.testing.assert_array_equal(ours, theirs, strict=True)


def integers(values):
    return None if values is None else np.array(values, np.int64)


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int64])
@pytest.mark.parametrize("channels", [2, 3, 4, 8, 17, 70])
def test_permute(run, noise, dtype, channels):
    for x in noise(dtype, 2, channels, 9, 15), noise(dtype, 2, 9, 15, channels):
        for perm in [0, 2, 3, 1], [0, 3, 1, 2], [0, 2, 1, 3]:
            same(run("permute", x, perm=perm), onnx_run("Transpose", x, perm=perm))
    same(run("permute", x), onnx_run("Transpose", x))


@pytest.mark.parametrize(
    ("old", "new", "allowzero"),
    [
        ((2, 3, 4), [0, -1], False),
        ((2, 3, 4), [-1, 0, 2, 1], False),
        ((1, 1), [], False),
        ((), [1, -1], False),
        ((0, 3, 4), [3, 4, 0], True),
        ((0, 3, 4), [-1, 6], False),
    ],
)
def test_reshape(run, noise, old, new, allowzero):
    x = noise(np.float32, *old)
    theirs = onnx_run("Reshape", x, integers(new), allowzero=int(allowzero))
    same(run("reshape", x, shape=new, allowzero=allowzero), theirs)


def test_slice(run, noise):
    x = noise(np.int16, 4, 7, 5)
    # ONNX Runtime takes the highest end as "to the start" when going backwards; ONNX clamps it.
    ends = [LOWEST, -8, -2, 0, 3, 7, HIGHEST - 1]
    for start, end, step in itertools.product([LOWEST, -2, 1, HIGHEST], ends, [-3, -1, 1, 2]):
        lists = {"starts": [start, 1], "ends": [end, 9], "axes": [-2, 0], "steps": [step, 1]}
        same(run("slice", x, **lists), onnx_run("Slice", x, *map(integers, lists.values())))
    same(run("slice", x, starts=[1], ends=[3]), x[1:3])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_split_and_concat(run, noise, axis):
    x = noise(np.float32, 7, 7, 7)
    for ours, theirs in [
        ({"split": [2, 0, 5]}, onnx_run("Split", x, integers([2, 0, 5]), outputs=3, axis=axis)),
        ({"num_outputs": 3}, onnx_run("Split", x, outputs=3, axis=axis, num_outputs=3)),
    ]:
        parts = run("split", x, axis=axis, **ours)
        for part, expected in zip(parts, theirs, strict=True):
            same(part, expected)
        same(run("concat", *parts[::-1], axis=axis), onnx_run("Concat", *parts[::-1], axis=axis))


def test_tile_and_expand(run, noise):
    x = noise(np.float32, 3, 1, 5)
    for repeats in [1, 1, 1], [2, 3, 4], [1, 40, 1], [2, 0, 1]:
        same(run("tile", x, repeats=repeats), onnx_run("Tile", x, integers(repeats)))
    for shape in [1], [4, 1], [2, 1, 6, 5]:
        same(run("expand", x, shape=shape), onnx_run("Expand", x, integers(shape)))
    scalar = np.array(7, np.int64)
    same(run("expand", scalar, shape=[3, 5000]), onnx_run("Expand", scalar, integers([3, 5000])))


@pytest.mark.parametrize("blocksize", [2, 3])
@pytest.mark.parametrize("mode", ["dcr", "crd"])
def test_blocks(run, noise, blocksize, mode):
    deep = noise(np.float32, 2, 5 * blocksize**2, 4, 19)
    wide = onnx_run("DepthToSpace", deep, blocksize=blocksize, mode=mode.upper())
    if mode == "dcr":
        same(onnx_run("SpaceToDepth", wide, blocksize=blocksize), deep)
    for layout, order in ("nchw", (0, 1, 2, 3)), ("nhwc", (0, 2, 3, 1)):
        params = {"blocksize": blocksize, "mode": mode, "layout": layout}
        same(run("depth_to_space", deep.transpose(order), **params), wide.transpose(order))
        same(run("space_to_depth", wide.transpose(order), **params), deep.transpose(order))


@pytest.mark.parametrize("group", [2, 3, 4, 8])
def test_channel_shuffle(run, noise, group):
    x = noise(np.float32, 2, group * 34, 3, 5)
    grouped = x.reshape(2, group, 34, 3, 5)
    theirs = onnx_run("Transpose", grouped, perm=[0, 2, 1, 3, 4]).reshape(x.shape)
    same(run("channel_shuffle", x, group=group), theirs)
    last = run("channel_shuffle", np.moveaxis(x, 1, -1), group=group, layout="nhwc")
    same(last, np.moveaxis(theirs, 1, -1))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.int64])
def test_rows_that_compete_for_cache_sets(run, noise, dtype):
    for x in noise(dtype, 70, 1024, 1), noise(dtype, 33, 1024, 3):
        same(run("transpose", x), onnx_run("Transpose", x, perm=[1, 0, 2]))
