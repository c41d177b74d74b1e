import cv2
import numpy as np

from tests.bench.case import Case, within

# OpenCV's defaults, which are also its fastest paths.
OPENCV = "border=constant rounding=nearest"
FLAGS = {"bilinear": cv2.INTER_LINEAR, "nearest": cv2.INTER_NEAREST}
AGREE = within(1, 0.998)


def by_matrix(name, image, matrix, interpolation="bilinear", size=None):
    width, height = size or image.shape[1::-1]
    op, function = [("warp_affine", cv2.warpAffine), ("warp_perspective", cv2.warpPerspective)][
        len(matrix) - 2
    ]
    return Case(
        f"{op} {name}",
        f"{op} matrix={','.join(map(str, matrix.flat))} forward=true width={width} height={height} "
        f"interpolation={interpolation} {OPENCV}",
        [image],
        lambda out: function(image, matrix, (width, height), out[0], FLAGS[interpolation]),
        AGREE,
    )


def by_maps(name, image, maps, interpolation="bilinear"):
    return Case(
        f"remap {name}",
        f"remap interpolation={interpolation} {OPENCV}",
        [image, *maps],
        lambda out: cv2.remap(image, *maps, FLAGS[interpolation], out[0]),
        AGREE,
    )


def cases(frame):
    size = width, height = frame.width, frame.height
    centre = (width / 2, height / 2)
    steadied, turned = (cv2.getRotationMatrix2D(centre, *how) for how in [(2, 1.1), (30, 1)])
    corners = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)]) * np.float32(size)
    page = np.float32([(0.2, 0.1), (0.85, 0.15), (0.95, 0.9), (0.05, 0.95)]) * np.float32(size)
    flattened = cv2.getPerspectiveTransform(page, corners)
    camera = np.array([[width, 0, centre[0]], [0, width, centre[1]], [0, 0, 1]])
    barrel = np.array([-0.3, 0.1, 0, 0])
    lens = cv2.initUndistortRectifyMap(camera, barrel, None, camera, size, cv2.CV_32FC1)

    for name, image in frame.images.items():
        yield by_matrix(f"2 degrees {name}", image, steadied)
        yield by_matrix(f"30 degrees {name}", image, turned)
        yield by_matrix(f"nearest {name}", image, turned, "nearest")
        yield by_matrix(name, image, flattened)
        yield by_matrix(f"nearest {name}", image, flattened, "nearest")
        yield by_maps(name, image, lens)
        yield by_maps(f"nearest {name}", image, lens, "nearest")
    yield by_matrix("30 degrees f32", np.float32(frame.grey), turned)
