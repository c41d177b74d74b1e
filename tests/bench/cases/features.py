import cv2

from tests.bench.case import Case, within


def same_points(share):
    """The two lists have at least this share of their points in common."""

    def agree(ours, theirs):
        points, _, (count,) = ours
        if isinstance(theirs, tuple):
            theirs = cv2.KeyPoint_convert(theirs)
        a, b = ({*map(tuple, each.reshape(-1, 2))} for each in (points[:count], theirs))
        return len(a & b) >= share * max(len(a), len(b), 1)

    return agree


def canny(name, image, low, high, size=3, norm="l1"):
    return Case(
        f"canny {name}",
        f"canny low={low} high={high} size={size} norm={norm}",
        [image],
        lambda out: cv2.Canny(image, low, high, out[0], size, norm == "l2"),
        within(0, 0.998),
    )


def fast(grey, threshold):
    detector = cv2.FastFeatureDetector_create(threshold)
    return Case(
        f"fast_corners threshold {threshold}",
        f"fast_corners threshold={threshold} ties=drop margin=3 capacity={grey.size // 20}",
        [grey],
        lambda out: detector.detect(grey),
        same_points(1),
    )


def harris(grey, block):
    # A mirrored frame has equal corners near its folds, and rounding decides between those.
    return Case(
        f"harris_corners block {block}",
        f"harris_corners quality=0.01 min_distance=5 block_size={block} margin=1 "
        f"border=reflect101 capacity={grey.size // 100}",
        [grey],
        lambda out: cv2.goodFeaturesToTrack(grey, 0, 0.01, 5, None, None, block, True),
        same_points(0.98),
    )


def cases(frame):
    grey = frame.grey
    for name, image in frame.images.items():
        yield canny(name, image, 50, 150)
    yield canny("grey l2", grey, 50, 150, norm="l2")
    yield canny("grey 5x5", grey, 800, 2000, size=5)
    yield fast(grey, 10)
    yield fast(grey, 40)
    yield harris(grey, 3)
    yield harris(grey, 7)
