/* As in frame.h and conversion.h. */
enum { METHOD_COPY, METHOD_ENCODE, METHOD_DECODE };

struct component {
    uint tensor, first, offset, step, height, width;
};

struct frame {
    uint count;
    struct component components[4];
};

struct conversion {
    struct frame from, to;
    uint method, element_size, averages;
    struct {
        char factors[4];
        short scales[2];
        int offset;
    } encoders[3];
    int black, gain, terms[3][3];
};

typedef constant struct conversion *job;

struct inputs {
    global const uchar *first, *second, *third, *fourth;
};

uint index_of(constant struct component *component, uint y, uint x)
{
    return component->first + component->offset + (y * component->width + x) * component->step;
}

/* From an index on one axis to that on an axis as long, twice as long or half as long. */
uint rescale(uint index, uint from, uint to)
{
    return index << (to > from) >> (to < from);
}

/* The sample of a source component that covers the place (y, x) on the grid of another. */
uint load(job job, struct inputs in, uint c, constant struct component *grid, uint y, uint x)
{
    constant struct component *source = &job->from.components[c];
    const uint tensor = source->tensor;
    global const uchar *data =
        tensor < 2 ? (tensor ? in.second : in.first) : (tensor == 2 ? in.third : in.fourth);
    const uint i = index_of(source, rescale(y, grid->height, source->height),
                            rescale(x, grid->width, source->width));
    return job->element_size == 1   ? data[i]
           : job->element_size == 2 ? ((global const ushort *)data)[i]
                                    : ((global const uint *)data)[i];
}

uint convert(job job, struct inputs in, uint c, constant struct component *grid, uint y, uint x)
{
    if (job->method == METHOD_COPY)
        return load(job, in, c, grid, y, x);
    const int first = load(job, in, 0, grid, y, x), middle = load(job, in, 1, grid, y, x);
    const int last = load(job, in, 2, grid, y, x);
    if (job->method == METHOD_DECODE) {
        constant int *term = job->terms[c];
        const int luma = max(first - job->black, 0) * job->gain >> 8;
        return clamp(
            (luma + ((term[0] * (middle - 128) + term[1] * (last - 128) + term[2]) >> 16)) >> 6, 0,
            255);
    }
    constant char *factors = job->encoders[c].factors;
    const int sum = job->encoders[c].scales[0] * (factors[0] * first + factors[1] * middle) +
                    job->encoders[c].scales[1] * (factors[2] * last + factors[3] * middle);
    return clamp((sum + job->encoders[c].offset) >> 22, 0, 255);
}

uint sample(job job, struct inputs in, uint c, uint y, uint x)
{
    if (c >= job->from.count)
        return c == 3 ? 255 : 128;
    constant struct component *source = &job->from.components[c], *target = &job->to.components[c];
    const uint down = source->height > target->height, across = source->width > target->width;
    if (!job->averages || !(down || across))
        return convert(job, in, c, target, y, x);
    uint total = 0;
    for (uint row = y << down; row < (y + 1) << down; row++) {
        uint sum = across;
        for (uint column = x << across; column < (x + 1) << across; column++)
            sum += convert(job, in, c, source, row, column);
        total += sum >> across;
    }
    return total >> down;
}

/* A work item makes the sample (y, x) of each component that has one. */
kernel void convert_frame(job job, global const uchar *in0, global const uchar *in1,
                          global const uchar *in2, global const uchar *in3, global uchar *out0,
                          global uchar *out1, global uchar *out2)
{
    const uint x = get_global_id(0), y = get_global_id(1);
    const struct inputs in = {in0, in1, in2, in3};
    for (uint c = 0; c < job->to.count; c++) {
        constant struct component *target = &job->to.components[c];
        if (y >= target->height || x >= target->width)
            return;
        global uchar *data = target->tensor == 0 ? out0 : target->tensor == 1 ? out1 : out2;
        const uint i = index_of(target, y, x), bits = sample(job, in, c, y, x);
        if (job->element_size == 1)
            data[i] = bits;
        else if (job->element_size == 2)
            ((global ushort *)data)[i] = bits;
        else
            ((global uint *)data)[i] = bits;
    }
}
