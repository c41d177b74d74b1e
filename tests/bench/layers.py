"""The distinct convolutions of two networks."""

from typing import NamedTuple


class Layer(NamedTuple):
    side: int  # of the input
    inputs: int
    outputs: int
    kernel: int = 1
    stride: int = 1
    group: int = 1

    def __str__(self):
        kind = f"{self.kernel}x{self.kernel}/{self.stride}" + " depthwise" * (self.group > 1)
        return f"{self.side}x{self.side} {self.inputs}>{self.outputs} {kind}"


def resnet50():
    yield Layer(224, 3, 64, 7, 2)
    side, channels = 56, 64
    for width, stride in (64, 1), (128, 2), (256, 2), (512, 2):
        yield Layer(side, channels, width)
        yield Layer(side, width, width, 3, stride)
        yield Layer(side, channels, 4 * width, 1, stride)
        side, channels = side // stride, 4 * width
        yield Layer(side, width, channels)
        yield Layer(side, channels, width)
        yield Layer(side, width, width, 3)


def mobilenet_v2():
    yield from (Layer(224, 3, 32, 3, 2), Layer(112, 32, 32, 3, 1, 32), Layer(112, 32, 16))
    side, channels = 112, 16
    stages = (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for width, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            yield Layer(side, channels, 6 * channels)
            yield Layer(side, 6 * channels, 6 * channels, 3, stride, 6 * channels)
            yield Layer(side // stride, 6 * channels, width)
            side, channels = side // stride, width
    yield Layer(7, 320, 1280)


NETWORKS = {
    "ResNet-50": list(dict.fromkeys(resnet50())),
    "MobileNet v2": list(dict.fromkeys(mobilenet_v2())),
}
