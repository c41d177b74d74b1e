import cv2
import numpy as np

from tests.bench.case import Case, within

OPENCV = "matrix=bt601 range=limited rounding=nearest"


def conversion(source, target, image, code, more=""):
    return Case(
        f"color_convert {source} to {target}",
        f"color_convert from={source} to={target} {OPENCV} {more}",
        [image],
        lambda out: cv2.cvtColor(image, code, out[0]),
        within(1),
    )


def cases(frame):
    rgb, rgba = frame.rgb, cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2RGBA)
    yuyv, iyuv = (cv2.cvtColor(rgb, c) for c in (cv2.COLOR_RGB2YUV_YUYV, cv2.COLOR_RGB2YUV_IYUV))
    luma, chroma = np.split(iyuv, [frame.height])
    nv12 = np.vstack([luma, chroma.reshape(2, -1).T.reshape(chroma.shape)])
    yield conversion("rgb", "gray", rgb, cv2.COLOR_RGB2GRAY)
    yield conversion("rgba", "gray", rgba, cv2.COLOR_RGBA2GRAY)
    yield conversion("gray", "rgb", frame.grey, cv2.COLOR_GRAY2RGB)
    yield conversion("rgb", "bgr", rgb, cv2.COLOR_RGB2BGR)
    yield conversion("rgb", "rgba", rgb, cv2.COLOR_RGB2RGBA)
    yield conversion("rgba", "bgr", rgba, cv2.COLOR_RGBA2BGR)
    yield conversion("nv12", "rgb", nv12, cv2.COLOR_YUV2RGB_NV12)
    yield conversion("nv12", "bgra", nv12, cv2.COLOR_YUV2BGRA_NV12)
    yield conversion("iyuv", "rgb", iyuv, cv2.COLOR_YUV2RGB_IYUV)
    yield conversion("yuyv", "rgb", yuyv, cv2.COLOR_YUV2RGB_YUYV)
    yield conversion("rgb", "iyuv", rgb, cv2.COLOR_RGB2YUV_IYUV, "subsampling=top_left")
    yield conversion("rgb", "yuyv", rgb, cv2.COLOR_RGB2YUV_YUYV)

    channels = list(cv2.split(rgb))
    yield Case(
        "channel_extract rgb",
        "channel_extract channel=1",
        [rgb],
        lambda out: cv2.extractChannel(rgb, 1, out[0]),
    )
    yield Case(
        "channel_combine rgb", "channel_combine", channels, lambda out: cv2.merge(channels, out[0])
    )
