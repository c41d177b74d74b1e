"""Pictures that have moved by a known amount, and points to follow in them."""

import numpy as np


def grey_of(photo):
    return np.ascontiguousarray(photo[..., 1])


def shifted(image, shift):
    """Moved by (x, y) in the frequency domain, which favours no way of interpolating."""
    down, across = np.meshgrid(*map(np.fft.fftfreq, image.shape), indexing="ij")
    phase = np.exp(-2j * np.pi * (across * shift[0] + down * shift[1]))
    return np.fft.ifft2(np.fft.fft2(image) * phase).real.round().clip(0, 255).astype(np.uint8)


def corners_of(image, margin=0):
    from skimage.feature import corner_shi_tomasi, peak_local_max

    peaks = peak_local_max(corner_shi_tomasi(image), 4, exclude_border=margin, num_peaks=200)
    return peaks[:, ::-1].astype(np.float32, order="C")
