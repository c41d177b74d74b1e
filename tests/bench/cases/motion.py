import cv2
import numpy as np

from tests.bench.case import Case

ROUNDED = "border=reflect101 rounding=nearest"
PYR_DOWN = f"sampling=top_left {ROUNDED}"


def pyr_down(image, levels):
    for level in levels:
        image = cv2.pyrDown(image, level)
    return levels


def pyramid_cases(kind, image):
    levels = [image]
    while len(levels) < 5:
        levels.append(cv2.pyrDown(levels[-1]))
    enlarged = [np.empty_like(level) for level in levels[:-1]]

    def split(out):
        pyr_down(image, levels[1:])
        for fine, coarse, spare, band in zip(levels, levels[1:], enlarged, out[1:], strict=False):
            cv2.pyrUp(coarse, spare, fine.shape[1::-1])
            cv2.subtract(fine, spare, band, dtype=cv2.CV_16S)
        out[0][...] = levels[-1]
        return out

    residual, *bands = split([level.astype(np.int16) for level in [levels[-1], *levels[:-1]]])
    sums = [np.empty_like(band) for band in bands]

    def reconstruct(out):
        coarse = residual
        for band, total in zip(bands[::-1], sums[::-1], strict=True):
            cv2.pyrUp(coarse, total, band.shape[1::-1])
            if band is not bands[0]:
                coarse = cv2.add(total, band, total)
        return cv2.add(sums[0], bands[0], out[0], dtype=cv2.CV_8U)

    for count in (2, 4):
        yield Case(
            f"gaussian_pyramid {count} levels {kind}",
            f"gaussian_pyramid levels={count} first=1 {PYR_DOWN}",
            [image],
            lambda out: pyr_down(image, out),
        )
    yield Case(
        f"laplacian_pyramid {kind}", f"laplacian_pyramid method=expand {ROUNDED}", [image], split
    )
    yield Case(
        f"laplacian_reconstruct {kind}",
        "laplacian_reconstruct method=expand",
        [residual, *bands],
        reconstruct,
    )


def same_tracks(ours, theirs):
    (moved, found), (expected, status, _) = ours, theirs
    is_near = np.abs(moved - expected).max(axis=1) < 0.01
    return np.mean((found == status.ravel()) & (is_near | (found == 0))) >= 0.99


def flow_case(previous, count, size):
    turn = cv2.getRotationMatrix2D((previous.shape[1] / 2, previous.shape[0] / 2), 0.5, 1.005)
    following = cv2.warpAffine(previous, turn, previous.shape[::-1], borderMode=cv2.BORDER_REFLECT)
    points = cv2.goodFeaturesToTrack(previous, count, 0.001, 7).reshape(-1, 2)
    return Case(
        f"optical_flow {len(points)} points {size}x{size}",
        f"optical_flow size={size} edges=extend {PYR_DOWN}",
        [previous, following, points],
        lambda out: cv2.calcOpticalFlowPyrLK(
            previous, following, points, out[0], winSize=(size, size)
        ),
        same_tracks,
    )


def cases(frame):
    for kind, image in frame.images.items():
        yield from pyramid_cases(kind, image)
    yield flow_case(frame.grey, 200, 15)
    yield flow_case(frame.grey, 1000, 21)
