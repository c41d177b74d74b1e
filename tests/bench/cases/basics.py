import cv2
import numpy as np

from tests.bench.case import Case


def cases(frame):
    grey, floats = frame.grey, frame.grey.astype(np.float32)
    pair = [grey, grey[::-1].copy()]
    yield Case(
        "histogram",
        "histogram",
        [grey],
        lambda out: cv2.calcHist([grey], [0], None, [256], [0, 256]),
    )
    yield Case("transpose u8", "transpose", [grey], lambda out: cv2.transpose(grey, out[0]))
    yield Case("transpose f32", "transpose", [floats], lambda out: cv2.transpose(floats, out[0]))
    yield Case(
        "minmax_layer", "minmax_layer", [floats], lambda out: np.array(cv2.minMaxLoc(floats)[:2])
    )
    yield Case("concat", "concat", pair, lambda out: cv2.hconcat(pair, out[0]))
