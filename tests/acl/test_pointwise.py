import numpy as np
import pytest

from tests.support.wire import DTYPES

SHAPE = (131, 157)
# The types of a, of b and of the result.
INTEGERS = [
    ("u8", "u8", "u8"),
    ("u8", "u8", "i16"),
    ("u8", "i16", "i16"),
    ("i16", "u8", "i16"),
    ("i16", "i16", "i16"),
]
FLOATS = [("f32", "f32", "f32")]

each_overflow = pytest.mark.parametrize("overflow", ["saturate", "wrap"])


@pytest.fixture
def images(noise):
    return lambda *names: [noise(DTYPES[name], *SHAPE) for name in names]


@pytest.fixture
def difference(acl, run):
    """Our result less ACL's."""

    def subtract(op, *arrays, **parameters):
        ours, (theirs,) = run(op, *arrays, **parameters), acl(op, *arrays, **parameters)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        return ours.astype(np.float64) - theirs

    return subtract


@each_overflow
@pytest.mark.parametrize("op", ["add", "subtract"])
@pytest.mark.parametrize(("a", "b", "to"), INTEGERS + FLOATS)
def test_add_and_subtract(difference, images, op, a, b, to, overflow):
    assert not difference(op, *images(a, b), to=to, overflow=overflow).any()


@pytest.mark.parametrize("op", ["add", "subtract", "multiply"])
@pytest.mark.parametrize("shape", [(1, SHAPE[1]), (SHAPE[0], 1), (1, 1)])
def test_broadcast(difference, noise, op, shape):
    assert not difference(op, noise(np.float32, *SHAPE), noise(np.float32, *shape)).any()


@pytest.mark.parametrize(("a", "b", "to"), INTEGERS[:1] + INTEGERS[2:])
def test_absdiff(difference, images, a, b, to):
    assert not difference("absdiff", *images(a, b), to=to).any()


def test_absdiff_of_bytes_into_i16(acl, run, images):
    """ACL writes bytes into the i16 output."""
    a, b = (image[:, :16] for image in images("u8", "u8"))
    (theirs,) = acl("absdiff", a, b, to="i16")
    assert np.array_equal(run("absdiff", a, b, to="i16"), theirs.view(np.uint8)[:, :16])


def factors(images, a, b, to):
    """For a u8 result, ACL 20.08 stores every vector of a row at its start. So a row has one."""
    return [image[:, : 31 if to == "u8" else None] for image in images(a, b)]


@each_overflow
@pytest.mark.parametrize("scale", [1, 2**-3, 2**-15])
@pytest.mark.parametrize(("a", "b", "to"), INTEGERS + FLOATS)
def test_multiply(difference, images, a, b, to, scale, overflow):
    parameters = {"to": to, "scale": scale, "overflow": overflow}
    assert not difference("multiply", *factors(images, a, b, to), **parameters).any()


@each_overflow
@pytest.mark.parametrize(("a", "b", "to"), INTEGERS)
def test_multiply_by_255ths(difference, images, a, b, to, overflow):
    """
    ACL adds a half and truncates. That makes a negative result 1 too high, and sends ties up, which
    an f32 finds only among products beyond 2^24.
    """
    x, y = factors(images, a, b, to)
    parameters = {"to": to, "scale": 1 / 255, "rounding": "nearest", "overflow": overflow}
    errors, products = difference("multiply", x, y, **parameters), x.astype(int) * y
    assert np.isin(errors % 65536, [0, 65535]).all()
    assert not errors[(products >= 0) & (products < 2**24)].any()


@pytest.mark.parametrize("op", ["bitwise_and", "bitwise_or", "bitwise_xor"])
def test_bitwise(difference, images, op):
    assert not difference(op, *images("u8", "u8")).any()


def test_bitwise_not(difference, images):
    assert not difference("bitwise_not", *images("u8")).any()


@each_overflow
@pytest.mark.parametrize("shift", [0, 3, 7])
@pytest.mark.parametrize(
    "types", ["u8 u16", "u8 i16", "u8 i32", "u16 u8", "u16 u32", "i16 u8", "i16 i32", "i32 u8"]
)
def test_cast_integers(difference, images, types, shift, overflow):
    source, to = types.split()
    (image,) = images(source)
    image >>= np.arange(SHAPE[1], dtype=image.dtype) % (8 * image.itemsize)
    assert not difference("cast", image, to=to, shift=shift, overflow=overflow).any()


@pytest.mark.parametrize("integer", ["u8", "i32"])
def test_cast_floats(difference, images, integer):
    """ACL truncates to u8 in whole vectors, but rounds the rest of a row. So rows have no rest."""
    integers, floats = (image[:, :144] for image in images(integer, "f32"))
    assert not difference("cast", integers, to="f32").any()
    assert not difference("cast", floats * 400, to=integer).any()


@pytest.mark.parametrize("shift", [0, 5])
def test_magnitude_l1(difference, images, shift):
    x, y = images("i16", "i16")
    assert not difference("magnitude", x >> shift, y >> shift, norm="l1").any()


@pytest.mark.parametrize("shift", [0, 5, 8])
def test_magnitude_l2(difference, images, shift):
    """ACL only estimates the root, so within 0.01 of a tie it may round the wrong way."""
    x, y = (image >> shift for image in images("i16", "i16"))
    errors = difference("magnitude", x, y)
    assert np.abs(errors).max() <= 1
    assert not errors[np.abs(np.hypot(x, y, dtype=float) % 1 - 0.5) > 0.01].any()


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("shift", [0, 5, 12])
def test_phase(difference, images, signed, shift):
    """ACL only estimates the quotient, so a few angles that are all but ties go the other way."""
    x, y = images("i16", "i16")
    errors = difference("phase", x >> shift, y >> shift, signed=signed)
    assert np.abs(errors).max() <= 1
    assert np.count_nonzero(errors) <= errors.size / 5000


def test_accumulate(difference, images):
    assert not difference("accumulate", *images("u8", "i16")).any()


@pytest.mark.parametrize("shift", [0, 4, 15])
def test_accumulate_squared(difference, images, shift):
    """ACL reads the accumulator as unsigned, so a negative one always saturates."""
    image, total = images("u8", "i16")
    assert not difference("accumulate", image, total & 0x7FFF, mode="squared", shift=shift).any()


@pytest.mark.parametrize("alpha", [0, 0.01, 0.1, 0.25, 0.3, 0.7, 1])
def test_accumulate_weighted(difference, alpha):
    every_pair = np.indices((256, 256), np.uint8)
    assert not difference("accumulate", *every_pair, mode="weighted", alpha=alpha).any()


@pytest.mark.parametrize(("name", "entries", "shift"), [("u8", 256, 0), ("i16", 1024, 6)])
def test_lookup_table(difference, images, noise, name, entries, shift):
    """Indexes stay within the table, since beyond it ACL leaves its output unwritten."""
    (image,) = images(name)
    assert not difference("lookup_table", image >> shift, noise(image.dtype, entries)).any()


@pytest.mark.parametrize(
    "parameters",
    [
        {"value": 100},
        {"value": 20, "upper": 90, "type": "range", "true_value": 7, "false_value": 3},
    ],
)
def test_threshold(difference, images, parameters):
    assert not difference("threshold", *images("u8"), **parameters).any()
