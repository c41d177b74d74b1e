import cv2
import numpy as np

from tests.bench.case import Case, within


def same_extremes(ours, theirs):
    values, locations, _ = ours
    return (*values, *map(tuple, locations[:, 0])) == theirs


def cases(frame):
    grey, floats = frame.grey, frame.grey.astype(np.float32)
    yield Case(
        "equalize_histogram grey",
        "equalize_histogram",
        [grey],
        lambda out: cv2.equalizeHist(grey, out[0]),
    )
    for name, image in frame.images.items():
        yield Case(
            f"integral_image {name}",
            "integral_image padded=true",
            [image],
            lambda out, image=image: cv2.integral(image, out[0].view(np.int32)),
        )
    for name, image in {**frame.images, "f32": floats}.items():
        yield Case(
            f"mean_stddev {name}",
            "mean_stddev",
            [image],
            lambda out, image=image: cv2.meanStdDev(image),
            within(1e-4),
        )
    for name, image in {"grey": grey, "f32": floats}.items():
        yield Case(
            f"min_max_location {name}",
            "min_max_location",
            [image],
            lambda out, image=image: cv2.minMaxLoc(image),
            same_extremes,
        )
