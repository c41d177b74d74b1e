/*
 * A work-group takes a part of the image. Groups may be smaller, and so more, than was asked for;
 * those beyond the last part find it empty.
 */

#define MOST_IN_GROUP 64

/* As in min_max_location.h. */
struct survey {
    float values[2];
    uint counts[2];
};

#define NO_SURVEY ((struct survey){{INFINITY, -INFINITY}, {0, 0}})

struct survey join(struct survey survey, struct survey more)
{
    for (int side = 0; side < 2; side++) {
        const float value = more.values[side];
        if (side ? value > survey.values[side] : value < survey.values[side]) {
            survey.values[side] = value;
            survey.counts[side] = 0;
        }
        if (value == survey.values[side])
            survey.counts[side] += more.counts[side];
    }
    return survey;
}

kernel void survey_parts(global const void *image, int dtype, uint count, uint part,
                         global struct survey *surveys)
{
    local struct survey shares[MOST_IN_GROUP];
    const uint item = get_local_id(0), items = get_local_size(0);
    const uint first = min(get_group_id(0) * (ulong)part, (ulong)count),
               end = min(first + part, count);
    struct survey survey = NO_SURVEY;
    for (uint i = first + item; i < end; i += items) {
        const float value = load_float(dtype, image, i);
        survey = join(survey, (struct survey){{value, value}, {1, 1}});
    }
    shares[item] = survey;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item > 0 || first == end)
        return;
    for (uint other = 1; other < items; other++)
        survey = join(survey, shares[other]);
    surveys[get_group_id(0)] = survey;
}

/* Each item lists a stretch of the part, once it knows how many matches come before. */
kernel void locate(global const void *image, int dtype, uint count, uint part,
                   global const struct survey *surveys, uint width, uint capacity,
                   global void *values, global int2 *locations, global uint *counts)
{
    local uint found[2][MOST_IN_GROUP];
    const uint item = get_local_id(0), own = get_group_id(0), parts = (count - 1) / part + 1;
    struct survey earlier = NO_SURVEY, whole = NO_SURVEY;
    for (uint other = 0; other < parts; other++) {
        if (other == own)
            earlier = whole;
        whole = join(whole, surveys[other]);
    }

    const uint share = (part - 1) / get_local_size(0) + 1, first = own * part + item * share;
    uint ends[2], places[2];
    for (int side = 0; side < 2; side++) {
        places[side] = earlier.values[side] == whole.values[side] ? earlier.counts[side] : 0;
        const bool lists = own < parts && places[side] < capacity &&
                           surveys[own].values[side] == whole.values[side];
        ends[side] = lists ? min(min(first + share, (own + 1) * part), count) : 0;
        uint matches = 0;
        for (uint i = first; i < ends[side]; i++)
            matches += load_float(dtype, image, i) == whole.values[side];
        found[side][item] = matches;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int side = 0; side < 2; side++) {
        global int2 *list = locations + side * capacity;
        uint place = places[side];
        for (uint other = 0; other < item; other++)
            place += found[side][other];
        for (uint i = first; i < ends[side] && place < capacity; i++)
            if (load_float(dtype, image, i) == whole.values[side])
                list[place++] = (int2)(i % width, i / width);
        for (uint i = whole.counts[side] + get_global_id(0); i < capacity; i += get_global_size(0))
            list[i] = 0;
        if (get_global_id(0) == 0) {
            store_float(dtype, values, side, whole.values[side] == 0 ? 0 : whole.values[side]);
            counts[side] = whole.counts[side];
        }
    }
}
