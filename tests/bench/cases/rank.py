import cv2
import numpy as np

from tests.bench.case import Case


def median(name, image, size):
    return Case(
        f"median_blur {size} {name}",
        f"median_blur size={size}",
        [image],
        lambda out: cv2.medianBlur(image, size, out[0]),
    )


def extreme(name, image, op, pattern, size):
    """With these patterns, OpenCV's default border gives what replicating does."""
    y, x = np.abs(np.mgrid[:size, :size] - size // 2)
    members = {"box": x >= 0, "cross": x * y == 0, "disk": np.hypot(x, y) <= size / 2}
    mask = np.uint8(members[pattern])
    return Case(
        f"{op} {pattern} {size} {name}",
        f"{op} pattern={pattern} size={size}",
        [image],
        lambda out: getattr(cv2, op)(image, mask, out[0]),
    )


def cases(frame):
    for name, image in frame.images.items():
        yield from (median(name, image, size) for size in (3, 5, 9, 31))
        yield from (extreme(name, image, "erode", "box", size) for size in (3, 21))
        yield extreme(name, image, "erode", "cross", 3)
        yield extreme(name, image, "dilate", "box", 5)
        yield from (extreme(name, image, "dilate", "disk", size) for size in (5, 21))
    floats = frame.grey.astype(np.float32)
    yield median("u16", frame.grey.astype(np.uint16) * 257, 5)
    yield median("f32", floats, 3)
    yield extreme("f32", floats, "dilate", "box", 5)
