import numpy as np
import pytest
from onnx import helper

from tests.support.runtime import onnx_run
from tests.support.wire import DTYPES

WRAP = {"overflow": "wrap"}
PAIRS = [
    ("Add", "add", WRAP),
    ("Sub", "subtract", WRAP),
    ("Mul", "multiply", WRAP),
    ("Div", "divide", {}),
    ("Min", "minimum", {}),
    ("Max", "maximum", {}),
    ("Equal", "compare", {"relation": "equal"}),
    ("Less", "compare", {"relation": "less"}),
    ("LessOrEqual", "compare", {"relation": "less_equal"}),
    ("Greater", "compare", {"relation": "greater"}),
    ("GreaterOrEqual", "compare", {"relation": "greater_equal"}),
]
# Against [2, 3, 5, width]: a scalar, the last axis, channels, rows, and a mask of attention.
STRETCHES = [(), (-1,), (3, 1, 1), (2, 3, 5, 1), (2, 1, 1, -1)]


def same(ours, theirs):
    np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int32, np.int64])
@pytest.mark.parametrize(("op_type", "op", "parameters"), PAIRS)
def test_pairs(run, noise, op_type, op, parameters, dtype):
    a, b = noise(dtype, 3, 1, 67), noise(dtype, 5, 67)
    b[0] = a[0, 0]
    same(run(op, a, b, **parameters), onnx_run(op_type, a, b))


@pytest.mark.parametrize("width", [7, 128, 771])
@pytest.mark.parametrize("stretch", STRETCHES)
def test_broadcasts_of_networks(run, noise, stretch, width):
    x = noise(np.float32, 2, 3, 5, width)
    small = noise(np.float32, *(width if extent < 0 else extent for extent in stretch))
    same(run("subtract", x, small), onnx_run("Sub", x, small))
    same(run("divide", small, x), onnx_run("Div", small, x))
    same(run("prelu", x, small), onnx_run("PRelu", x, small))
    same(run("compare", x, small, relation="less"), onnx_run("Less", x, small))
    same(run("select", small < 0, x, small), onnx_run("Where", small < 0, x, small))


@pytest.mark.parametrize(
    ("dtype", "fmod"), [("f16", 1), ("f32", 1), ("i8", 0), ("i32", 0), ("i32", 1), ("u32", 0)]
)
def test_modulo(run, noise, dtype, fmod):
    a, b = noise(DTYPES[dtype], 2, 500)
    b[(b == 0) | (b == -1)] = 3
    same(run("modulo", a, b, fmod=bool(fmod)), onnx_run("Mod", a, b, fmod=fmod))


def test_power_over_the_whole_range(run, noise):
    """The exponents are chosen to give results from 1e-37 to 1e37."""
    bases = np.concatenate([10 ** (37 * noise(np.float32, 5000)), 1 + noise(np.float32, 5000) / 50])
    exponents = 85 * noise(np.float32, 10000) / np.log(bases)
    theirs = onnx_run("Pow", bases, exponents)
    np.testing.assert_allclose(run("power", bases, exponents), theirs, rtol=2e-6)


@pytest.mark.parametrize("exponent", [np.float32(2), np.float32(3), np.float32(0.5), np.int64(-3)])
def test_power_of_a_scalar(run, noise, exponent):
    x = noise(np.float32, 9, 100) * 9
    np.testing.assert_allclose(run("power", x, exponent), onnx_run("Pow", x, exponent), rtol=2e-6)


def test_logic(run, noise):
    a, b = noise(np.float32, 4, 1, 70) < 0, noise(np.float32, 3, 70) < 0
    for name in ("and", "or", "xor"):
        same(run(f"bitwise_{name}", a, b), onnx_run(name.title(), a, b))
    same(run("bitwise_not", a), onnx_run("Not", a))
    same(run("compare", a, b), onnx_run("Equal", a, b))


@pytest.mark.parametrize("to", DTYPES)
def test_cast(run, noise, to):
    """ONNX leaves a float that is out of range undefined, and wraps an integer."""
    fractions = abs(noise(np.float32, 99)) * 127
    for x in (fractions, fractions.astype(np.float16), fractions < 60, noise(np.int16, 99)):
        theirs = onnx_run("Cast", x, to=helper.np_dtype_to_tensor_dtype(DTYPES[to]))
        same(run("cast", x, to=to, **WRAP), theirs)
