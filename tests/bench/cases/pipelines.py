"""Whole plans, against the calls that a careful user of OpenCV would chain."""

import cv2
import numpy as np

from tests.bench.case import Case, within
from tests.bench.cases.geometry import SCALE, normalize_op, to_planes

LIMIT = 100
EDGES = [
    ("color_convert from=rgb to=gray matrix=bt601 rounding=nearest", "x0", "grey"),
    ("gaussian_blur size=5 rounding=nearest", "grey", "blurred"),
    ("sobel", "blurred", "dx dy"),
    ("magnitude norm=l1", "dx dy", "strength"),
    (f"threshold value={LIMIT}", "strength", "edges"),
]


def edges(frame):
    grey, blurred = np.empty_like(frame.grey), np.empty_like(frame.grey)
    dx, dy = np.empty((2, *grey.shape), np.int16)

    def peer(out):
        cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY, grey)
        cv2.GaussianBlur(grey, (5, 5), 0, blurred, borderType=cv2.BORDER_REPLICATE)
        # These beat spatialGradient and convertScaleAbs.
        cv2.Sobel(blurred, cv2.CV_16S, 1, 0, dx, borderType=cv2.BORDER_REPLICATE)
        cv2.Sobel(blurred, cv2.CV_16S, 0, 1, dy, borderType=cv2.BORDER_REPLICATE)
        cv2.add(cv2.absdiff(dx, 0, dx), cv2.absdiff(dy, 0, dy), dx)
        return cv2.compare(dx, LIMIT, cv2.CMP_GT, out[0])

    return Case("edges", EDGES, [frame.rgb], peer, within(0, share=0.999))


def nv12_of(rgb):
    planar, height = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), rgb.shape[0]
    return np.vstack([planar[:height], planar[height:].reshape(2, -1).T.reshape(height // 2, -1)])


def network_input(frame, width=640, height=384):
    nv12, rgb = nv12_of(frame.rgb), np.empty_like(frame.rgb)
    small = np.empty((height, width, 3), np.uint8)
    planes = list(cv2.split(small))

    def peer(out):
        cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12, rgb)
        return to_planes(cv2.resize(rgb, (width, height), small), out[0], planes)

    plan = [
        ("color_convert from=nv12 to=rgb matrix=bt601 range=limited rounding=nearest", "x0", "rgb"),
        (f"resize width={width} height={height} rounding=nearest", "rgb", "small"),
        (normalize_op(3), "small", "batch"),
    ]
    # The conversion and the resize may each differ by one level.
    return Case("network input", plan, [nv12], peer, within(2.01 * SCALE))


def cases(frame):
    yield edges(frame)
    yield network_input(frame)
