import cv2
import numpy as np

from tests.bench.case import Case, within

GAMMA = np.uint8(255 * (np.arange(256) / 255) ** 0.45)


def arithmetic(name, a, b):
    def binary(op):
        return Case(f"{op} {name}", op, [a, b], lambda out: getattr(cv2, op)(a, b, out[0]))

    yield from map(binary, ["add", "subtract", "absdiff"])
    if a.dtype == np.float32:
        yield binary("multiply")
        return
    yield from map(binary, ["bitwise_and", "bitwise_or", "bitwise_xor"])
    yield Case(f"bitwise_not {name}", "bitwise_not", [a], lambda out: cv2.bitwise_not(a, out[0]))
    yield Case(
        f"multiply 1/255 {name}",
        f"multiply scale={1 / 255} rounding=nearest",
        [a, b],
        lambda out: cv2.multiply(a, b, out[0], 1 / 255),
    )


def accumulation(name, a, b):
    """OpenCV updates its accumulator in place, which spares it a third of our memory traffic."""

    def into_f32(mode, function, *arguments):
        total = np.float32(b)
        return Case(
            f"accumulate {mode.split()[0]} {name}",
            f"accumulate mode={mode}",
            [a, total.copy()],
            lambda out: function(a, total, *arguments),
            within(1e-4),
        )

    yield into_f32("plain", cv2.accumulate)
    yield into_f32("squared", cv2.accumulateSquare)
    yield into_f32("weighted alpha=0.1", cv2.accumulateWeighted, 0.1)
    yield Case(
        f"accumulate weighted u8 {name}",
        "accumulate mode=weighted alpha=0.3 rounding=nearest",
        [a, b],
        lambda out: cv2.addWeighted(a, 0.3, b, 0.7, 0, out[0]),
        within(1),
    )


def mappings(name, image):
    yield Case(
        f"threshold {name}",
        "threshold value=100",
        [image],
        lambda out: cv2.threshold(image, 100, 255, cv2.THRESH_BINARY, out[0])[1],
    )
    yield Case(
        f"lookup_table {name}",
        "lookup_table",
        [image, GAMMA],
        lambda out: cv2.LUT(image, GAMMA, out[0]),
    )
    # Python has no convertTo. This is the same loop, with a multiplication and an absolute value.
    floats = np.float32(image) * 1.1
    yield Case(
        f"cast f32 to u8 {name}",
        "cast to=u8 rounding=nearest",
        [floats],
        lambda out: cv2.convertScaleAbs(floats, out[0]),
    )


def polar(name, image):
    x, y = (cv2.Sobel(image, cv2.CV_32F, *order) for order in [(1, 0), (0, 1)])
    yield Case(
        f"magnitude f32 {name}",
        "magnitude",
        [x, y],
        lambda out: cv2.magnitude(x, y, out[0]),
        within(1e-3),
    )
    yield Case(
        f"phase f32 {name}", "phase", [x, y], lambda out: cv2.phase(x, y, out[0]), within(1e-3)
    )


def cases(frame):
    for name, image in frame.images.items():
        other = image[::-1].copy()
        yield from arithmetic(name, image, other)
        yield from accumulation(name, image, other)
        yield from mappings(name, image)
        yield from polar(name, image)
    yield from arithmetic("f32", np.float32(frame.grey), np.float32(frame.grey[::-1]))
    yield Case(
        "add a colour rgb",
        "add",
        [frame.rgb, np.uint8([10, 50, 90])],
        lambda out: cv2.add(frame.rgb, (10, 50, 90, 0), out[0]),
    )
