/* `terms` holds each channel's mean and scale. The steps are the output's. */
kernel void normalize_pixels(global const void *image, global float *batch,
                             global const float *terms, int dtype, uint pixels, uint channels,
                             uint pixel_step, uint channel_step)
{
    const uint i = get_global_id(0);
    if (i >= pixels)
        return;
    for (uint c = 0; c < channels; c++)
        batch[i * pixel_step + c * channel_step] =
            (load_float(dtype, image, i * channels + c) - terms[2 * c]) * terms[2 * c + 1];
}
