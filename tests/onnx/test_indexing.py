"""The gathers and scatter against ONNX Runtime."""

import numpy as np
import pytest

from tests.support.runtime import onnx_run


def same(ours, theirs):
    np.testing.assert_array_equal(ours, theirs, strict=True)


def indices_for(lengths, *shape):
    lengths = np.array(lengths)
    return np.asarray(np.random.default_rng(2).integers(-lengths, lengths, shape))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gather(run, noise, dtype, axis):
    x = noise(np.float32, 5, 6, 37)
    for shape in (), (1500,), (2, 3), (0,):
        indices = indices_for(x.shape[axis], *shape).astype(dtype)
        same(run("gather", x, indices, axis=axis), onnx_run("Gather", x, indices, axis=axis))
    indices = indices_for(x.shape[axis], 4, 6, 30).astype(dtype)
    theirs = onnx_run("GatherElements", x, indices, axis=axis)
    same(run("gather_elements", x, indices, axis=axis), theirs)


@pytest.mark.parametrize(("batch", "depth"), [(0, 1), (0, 4), (1, 2), (2, 1), (2, 2)])
def test_gather_nd(run, noise, batch, depth):
    x = noise(np.int16, 3, 4, 5, 6)
    indices = indices_for(x.shape[batch : batch + depth], *x.shape[:batch], 7, depth)
    theirs = onnx_run("GatherND", x, indices, batch_dims=batch)
    same(run("gather_nd", x, indices, batch_dims=batch), theirs)


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "max", "min"])
@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_scatter(run, noise, reduction, depth, dtype):
    """On one thread ONNX Runtime takes duplicates in order too, so even float sums are equal."""
    x = noise(dtype, 4, 5, 19)
    indices = indices_for(x.shape[:depth], 2, 40, depth)
    updates = noise(dtype, 2, 40, *x.shape[depth:])
    theirs = onnx_run("ScatterND", x, indices, updates, reduction=reduction)
    same(run("scatter", x, indices, updates, reduction=reduction), theirs)


@pytest.mark.parametrize("reduction", ["none", "add"])
def test_threads_keep_the_order_of_duplicates(client, backend, noise, reduction):
    x, updates = noise(np.float32, 50), noise(np.float32, 200_000)
    indices = indices_for(50, updates.size, 1)
    theirs = onnx_run("ScatterND", x, indices, updates, reduction=reduction)
    same(client.run("scatter", x, indices, updates, backend=backend, reduction=reduction), theirs)
