"""Calls that succeed, through a client that knows only MessagePack."""

import socket
from concurrent.futures import ThreadPoolExecutor

import msgpack
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.wire import Buffer, inline, spec, to_array


def test_hello(client):
    hello = client.call("hello")
    assert hello["protocol"] == 1
    assert {"cpu", "reference"} <= set(hello["backends"])
    assert hello["limits"]["rank"] == 8


def test_ops_describes_ports_and_parameters(client):
    ops = {op["name"]: op for op in client.call("ops")["ops"]}
    assert ops["histogram"]["inputs"][0]["dtypes"] == ["u8", "u16"]
    defaults = {parameter["name"]: parameter["default"] for parameter in ops["histogram"]["params"]}
    assert defaults == {"bins": 256, "offset": 0, "range": 256}
    for op in ops.values():
        assert all(part["doc"] for part in [op, *op["inputs"], *op["outputs"], *op["params"]])


def test_validate_needs_no_data(client):
    result = client.call("validate", op="transpose", inputs=[{"dtype": "f16", "shape": [9000, 7]}])
    assert result == {"outputs": [{"dtype": "f16", "shape": [7, 9000]}]}


def test_first_four_on_a_large_image(client, backend, noise):
    image, floats = noise(np.uint8, 481, 643), noise(np.float32, 2, 3, 200, 301)
    run = lambda *arguments: client.run(*arguments, backend=backend)  # noqa: E731
    assert_array_equal(run("histogram", image), np.bincount(image.ravel()))
    assert_array_equal(run("transpose", image), image.T)
    assert_array_equal(run("concat", image, image[:, :5]), np.hstack([image, image[:, :5]]))
    assert_array_equal(run("minmax_layer", floats), [[one.min(), one.max()] for one in floats])


@pytest.mark.parametrize("length", [7, 64, 83])
def test_minmax_finds_an_extreme_in_every_lane(client, backend, length):
    batches = np.full((length, length), -5, np.float32)
    np.fill_diagonal(batches, -9)
    np.fill_diagonal(batches[:, ::-1], np.where(batches[:, ::-1].diagonal() == -9, -9, -2))
    result = client.run("minmax_layer", batches.reshape(length, 1, 1, length), backend=backend)
    assert_array_equal(result, np.stack([batches.min(1), batches.max(1)], 1))


@pytest.mark.parametrize(
    "pick",
    [np.s_[:, :], np.s_[3:40, 5:33], np.s_[::-1, :], np.s_[::2, ::-3], np.s_[7:8, :], np.s_[:0, :]],
)
def test_strided_views_touch_only_their_elements(client, backend, noise, pick):
    buffer = Buffer(client, 2 * 50 * 50 * 2 + 1)
    buffer.bytes[:] = noise(np.uint8, buffer.bytes.size)
    source, canvas = buffer.array(np.int16, (2, 50, 50), offset=1)
    expected = canvas.copy()
    expected.T[pick] = source[pick]
    views = {"inputs": [buffer.tensor(source[pick])], "outputs": [buffer.tensor(canvas.T[pick].T)]}
    assert client.call("run", op="transpose", backend=backend, **views)["backend"] == backend
    assert_array_equal(canvas, expected)


def test_pointwise_operator_works_in_place(client, backend, noise):
    buffer = Buffer(client, 300 * 301)
    image = buffer.array(np.uint8, (300, 301))
    image[:] = noise(np.uint8, 300, 301)
    expected, view = np.where(image > 99, 255, 0), [buffer.tensor(image)]
    params = {"value": 99}
    client.call("run", op="threshold", params=params, inputs=view, outputs=view, backend=backend)
    assert_array_equal(image, expected)


def test_pipelined_jobs_take_effect_in_order(client):
    buffer = Buffer(client, 2 * 500 * 500)
    first, second = buffer.array(np.uint8, (2, 500, 500))
    one, ids = inline(np.ones((), np.uint8)), []
    for source, target in [(first, second), (second, first)] * 50:
        inputs, outputs = [buffer.tensor(source), one], [buffer.tensor(target)]
        ids.append(client.send("run", op="add", inputs=inputs, outputs=outputs))
    ids.append(client.send("buffer.release", buffer=buffer.id))
    for sent in ids:
        client.result(sent)
    assert (first == 100).all()


def test_request_may_arrive_a_byte_at_a_time(client):
    arguments = {"op": "transpose", "inputs": [inline(np.arange(3, dtype=np.uint8))]}
    for byte in msgpack.packb([0, 7, "run", [arguments]]):
        client.socket.sendall(bytes([byte]))
    assert to_array(client.result(7)["outputs"][0]).tolist() == [[0], [1], [2]]


def test_client_that_has_stopped_sending_gets_its_replies(client, noise):
    image = noise(np.uint8, 1500, 1000)
    sent = client.send("run", op="transpose", inputs=[inline(image)])
    client.socket.shutdown(socket.SHUT_WR)
    assert_array_equal(to_array(client.result(sent)["outputs"][0]), image.T)
    assert client.receive() is None


def test_client_that_reads_nothing_holds_up_no_other(daemon, client):
    image = np.zeros((1, 1), np.uint8)
    for _ in range(40):
        client.send("run", op="pad", inputs=[inline(image)], params={"pads": [0, 0, 999, 1999]})
    with daemon.connect() as other:
        assert other.call("validate", op="transpose", inputs=[spec(image)])
    for sent in range(1, 41):
        assert client.result(sent)["outputs"][0]["shape"] == [1000, 2000]


def test_many_clients_each_get_their_own_results(daemon):
    def converse(seed):
        random = np.random.default_rng(seed)
        with daemon.connect() as client:
            for _ in range(20):
                image = random.integers(0, 256, random.integers(1, 400, 2), np.uint8)
                assert_array_equal(client.run("transpose", image), image.T)

    with ThreadPoolExecutor(24) as threads:
        list(threads.map(converse, range(24)))


def test_repeated_call_reuses_its_plan(client, noise):
    client.run("transpose", noise(np.uint8, 11, 13))
    before = client.call("stats")
    client.run("transpose", noise(np.uint8, 11, 13))
    after = client.call("stats")
    assert after["runs_total"] == before["runs_total"] + 1
    assert after["run_cache_misses_total"] == before["run_cache_misses_total"]
