import cv2
import numpy as np

from tests.bench.case import EXACTLY, Case, within

OPENCV = "border=reflect101 rounding=nearest"
KERNELS = {
    "sharpen 3x3": np.float32([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]),
    "Gabor 7x7": np.float32(cv2.getGaborKernel((7, 7), 2, 0.5, 5, 0.7) / 4),
}


def closeness(image, otherwise):
    return within(1e-3) if image.dtype == np.float32 else otherwise


def gaussian(name, image, size, sigma=0):
    return Case(
        f"gaussian_blur {size}{f' sigma {sigma}' * (sigma > 0)} {name}",
        f"gaussian_blur size={size} sigma={sigma} {OPENCV}",
        [image],
        lambda out: cv2.GaussianBlur(image, (size, size), sigma, out[0]),
        closeness(image, EXACTLY),
    )


def box(name, image, size):
    return Case(
        f"box_filter {size} {name}",
        f"box_filter size={size} {OPENCV}",
        [image],
        lambda out: cv2.blur(image, (size, size), out[0]),
        closeness(image, within(1)),
    )


def gradient(name, image, op, size):
    depth = cv2.CV_32F if image.dtype == np.float32 else cv2.CV_16S

    def peer(out):
        if size == 3 and image.ndim == 2 and image.dtype == np.uint8:
            return cv2.spatialGradient(image, *out)
        return [cv2.Sobel(image, depth, 1 - k, k, out[k], size) for k in range(2)]

    return Case(f"{op} {name}", f"{op} border=reflect101", [image], peer, closeness(image, EXACTLY))


def filter2d(name, image, title):
    kernel = KERNELS[title]
    return Case(
        f"filter2d {title} {name}",
        f"filter2d kernel={','.join(map(str, kernel.ravel()))} {OPENCV}",
        [image],
        lambda out: cv2.filter2D(image, -1, kernel, out[0]),
        closeness(image, within(1)),
    )


def cases(frame):
    for name, image in frame.images.items():
        yield from (gaussian(name, image, *shape) for shape in [(3,), (5,), (7, 1.5), (25, 4)])
        yield from (box(name, image, size) for size in (3, 9, 51))
        yield gradient(name, image, "sobel size=3", 3)
        yield gradient(name, image, "sobel size=5", 5)
        yield gradient(name, image, "scharr", cv2.FILTER_SCHARR)
        yield gradient(name, image, "derivative", 1)
        yield from (filter2d(name, image, title) for title in KERNELS)
    floats = frame.grey.astype(np.float32)
    yield gaussian("f32", floats, 5)
    yield box("f32", floats, 9)
    yield gradient("f32", floats, "sobel size=3", 3)
