/* Some pixels of one channel. The mean is the sum of two floats, so that none of it is lost. */
struct sample {
    float count, origin, beyond;
    float variance;
    long total; /* of integers, for a mean that is exact however much of it cancels */
};

struct sample sample_at(global const void *from, int are_pixels, int dtype, uint i)
{
    if (!are_pixels)
        return ((global const struct sample *)from)[i];
    const float value = load_float(dtype, from, i);
    return (struct sample){1, value, 0, 0, dtype == F32 ? 0 : (int)value};
}

/* A work item joins every `fewer`-th pixel or sample into one. */
kernel void pool_samples(global const void *from, int are_pixels, int dtype, uint count,
                         global struct sample *to, uint fewer)
{
    const uint first = get_global_id(0);
    if (first >= fewer)
        return;
    struct sample pool = {0};
    for (uint i = first; i < count; i += fewer) {
        const struct sample part = sample_at(from, are_pixels, dtype, i);
        pool.count += part.count;
        pool.origin += part.count * part.origin;
        pool.total += part.total;
    }
    pool.origin /= pool.count;
    for (uint i = first; i < count; i += fewer) {
        const struct sample part = sample_at(from, are_pixels, dtype, i);
        const float distance = part.origin - pool.origin + part.beyond;
        pool.beyond += part.count * distance;
        pool.variance += part.count * (part.variance + distance * distance);
    }
    pool.beyond /= pool.count;
    pool.variance = pool.variance / pool.count - pool.beyond * pool.beyond;
    to[first] = pool;
}

kernel void conclude(global const struct sample *samples, int dtype, uint channels,
                     global float *mean, global float *stddev)
{
    const uint c = get_global_id(0);
    if (c >= channels)
        return;
    const struct sample all = samples[c];
    mean[c] = dtype == F32 ? all.origin + all.beyond : all.total / all.count;
    stddev[c] = all.variance < 0 ? 0 : sqrt(all.variance);
}
