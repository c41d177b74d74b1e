/*
 * Large footprints, a tile of one channel at a time. A tile's keys are copied once, border and all,
 * so the counts stay consistent whatever a client does to its image meanwhile.
 *
 * A box of u8 takes constant time per pixel. All else takes time in proportion to the outline.
 */
#include <math.h>

#include "kernels/ops/rank/rank.h"
#include "kernels/simd/vector.h"

/* With its halo, a tile has few enough cells to number them in 16 bits. */
enum { TILE_WIDTH = 128, LEAST_TILE_HEIGHT = 64, MOST_COLUMNS = TILE_WIDTH + MAX_RANK_SIZE - 1 };
enum { MOST_CELLS = MOST_COLUMNS * (2 * MAX_RANK_SIZE - 1) };
enum { BINS = 16, BLOCK = 64 };

/* Cells, counted from the footprint's top left. */
struct cells {
    uint16_t *items;
    size_t count;
};

struct tiles {
    struct selection selection;
    size_t pitch; /* in cells */
    bool by_histograms;
    struct cells all, left, right, top, bottom;
};

/* Lane k counts the digits less than k. */
typedef uint8_t column_counts __attribute__((vector_size(BINS)));
typedef int16_t half_counts __attribute__((vector_size(BINS)));

struct tile {
    size_t height, width; /* without the halo */
    size_t rows, columns; /* with it */
    uint32_t keys[MOST_CELLS], kept[MAX_RANK_SIZE * TILE_WIDTH];
    union {
        /* Of the high digit, and of the low digit for each high one. */
        struct {
            column_counts coarse[MOST_COLUMNS], fine[BINS][MOST_COLUMNS];
        };
        struct {
            uint16_t sorted[MOST_CELLS], places[MOST_CELLS];
            uint64_t covered[(MOST_CELLS + BLOCK) / 8]; /* a byte for each place */
        };
    };
};

/* Histograms. Each column has its own, so the box moves by adding one and subtracting another. */

INLINE column_counts digit_counts(size_t digit)
{
    static const uint8_t step[2 * BINS] = {[BINS] = 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    column_counts counts;
    memcpy(&counts, step + BINS - 1 - digit, sizeof counts);
    return counts;
}

INLINE void count_row(struct tile *tile, const uint32_t *keys, uint8_t times)
{
    for (size_t x = 0, columns = tile->columns; x < columns; x++) {
        const size_t key = keys[x];
        tile->coarse[x] += times * digit_counts(key / BINS);
        tile->fine[key / BINS][x] += times * digit_counts(key % BINS);
    }
}

/* Lanes 0, 2, 4... of the counts and then lanes 1, 3, 5..., which is the cheapest way to widen. */
struct box {
    half_counts halves[2];
};

/* No count, and no difference of two, is beyond what a signed byte holds. */
INLINE void add_counts(struct box *box, column_counts counts)
{
    typedef uint16_t words __attribute__((vector_size(BINS)));
    box->halves[0] += (half_counts)((words)counts << 8) >> 8;
    box->halves[1] += (half_counts)counts >> 8;
}

/* Brings a box from ending before column `end`, or from nowhere if that is 0, to start at x. */
INLINE struct box move_box(struct box box, size_t end, const column_counts *columns, size_t x,
                           size_t side)
{
    if (end > x + side / 2) {
        for (size_t i = end; i < x + side; i++)
            add_counts(&box, columns[i] - columns[i - side]);
        return box;
    }
    box = (struct box){0};
    for (size_t i = x; i < x + side; i++)
        add_counts(&box, columns[i]);
    return box;
}

/* The digit of the key of this rank. */
INLINE size_t find_digit(struct box box, int16_t rank)
{
    const half_counts beyond = -(box.halves[0] > rank) - (box.halves[1] > rank);
    uint64_t words[2];
    memcpy(words, &beyond, sizeof words);
    return BINS - 1 - ((words[0] + words[1]) * 0x0001000100010001 >> 48);
}

/* High digits come first, so that the choice of a box for the low ones waits for nothing. */
INLINE void select_row(struct tile *tile, uint32_t *kept, int16_t rank)
{
    const size_t width = tile->width, side = tile->columns - width + 1;
    struct box coarse = move_box((struct box){0}, 0, tile->coarse, 0, side), fine[BINS];
    int16_t ranks[TILE_WIDTH];
    for (size_t x = 0; x < width; x++) {
        if (x > 0)
            add_counts(&coarse, tile->coarse[x + side - 1] - tile->coarse[x - 1]);
        int16_t counts[BINS];
        memcpy(counts, &coarse, sizeof counts);
        const size_t high = find_digit(coarse, rank);
        ranks[x] = (int16_t)(rank - counts[high % 2 * BINS / 2 + high / 2]);
        kept[x] = (uint32_t)high;
    }
    size_t ends[BINS] = {0};
    memset(fine, 0, sizeof fine);
    for (size_t x = 0; x < width; x++) {
        const size_t high = kept[x];
        fine[high] = move_box(fine[high], ends[high], tile->fine[high], x, side);
        ends[high] = x + side;
        kept[x] = (uint32_t)(high * BINS + find_digit(fine[high], ranks[x]));
    }
}

static void select_by_histograms(const struct tiles *tiles, struct tile *tile)
{
    const size_t above = tile->rows - tile->height;
    memset(tile->coarse, 0, sizeof tile->coarse);
    memset(tile->fine, 0, sizeof tile->fine);
    for (size_t y = 0; y < tile->rows; y++) {
        count_row(tile, tile->keys + y * tiles->pitch, 1);
        if (y < above)
            continue;
        select_row(tile, tile->kept + (y - above) * TILE_WIDTH, (int16_t)tiles->selection.rank);
        count_row(tile, tile->keys + (y - above) * tiles->pitch, UINT8_MAX);
    }
}

/* Places. The tile is sorted once, and the footprint marks the places of the cells it covers. */

/* A radix sort, a byte at a time. */
static void sort_cells(struct tile *tile, size_t pitch, size_t size)
{
    const size_t count = tile->rows * tile->columns;
    uint16_t *from = size % 2 ? tile->places : tile->sorted;
    uint16_t *to = size % 2 ? tile->sorted : tile->places;
    for (size_t y = 0; y < tile->rows; y++)
        for (size_t x = 0; x < tile->columns; x++)
            from[y * tile->columns + x] = (uint16_t)(y * pitch + x);
    for (size_t shift = 0; shift < 8 * size; shift += 8) {
        uint32_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(tile->keys[from[i]] >> shift & UINT8_MAX) + 1]++;
        for (size_t digit = 1; digit <= UINT8_MAX; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[tile->keys[from[i]] >> shift & UINT8_MAX]++] = from[i];
        uint16_t *const other = from;
        from = to;
        to = other;
    }
    for (size_t i = 0; i < count; i++)
        tile->places[tile->sorted[i]] = (uint16_t)i;
    memset(tile->covered, 0, round_up(count, BLOCK));
}

/* Where the last search ended: the first place of a block, and the covered places before it. */
struct cursor {
    size_t place, before;
};

INLINE void mark(struct tile *tile, struct cursor *cursor, struct cells cells, size_t corner,
                 bool is_covered)
{
    const uint16_t *places = tile->places + corner;
    size_t before = 0;
    for (size_t i = 0; i < cells.count; i++) {
        const size_t place = places[cells.items[i]];
        ((uint8_t *)tile->covered)[place] = is_covered;
        before += place < cursor->place;
    }
    cursor->before += is_covered ? before : -before;
}

/* Byte k becomes the sum of the bytes up to k. */
INLINE uint64_t running_sums(uint64_t bytes)
{
    return bytes * 0x0101010101010101;
}

INLINE size_t covered_in_block(const struct tile *tile, size_t place)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < BLOCK / 8; i++)
        bytes += tile->covered[place / 8 + i];
    return running_sums(bytes) >> 56;
}

INLINE size_t find_place(const struct tile *tile, struct cursor *cursor, size_t rank)
{
    while (cursor->before > rank) {
        cursor->place -= BLOCK;
        cursor->before -= covered_in_block(tile, cursor->place);
    }
    for (size_t more; cursor->before + (more = covered_in_block(tile, cursor->place)) <= rank;) {
        cursor->place += BLOCK;
        cursor->before += more;
    }
    /* Counts the places up to which no more than `rank` are covered, eight at a time. */
    uint64_t passed = 0, left = 0x80 + rank - cursor->before;
    for (size_t i = 0; i < BLOCK / 8; i++) {
        const uint64_t sums = running_sums(tile->covered[cursor->place / 8 + i]);
        passed += (running_sums(left) - sums) >> 7 & running_sums(1);
        left -= sums >> 56;
    }
    return cursor->place + (running_sums(passed) >> 56);
}

/* The footprint winds through the tile, so that each move is by one pixel. */
static void select_by_places(const struct tiles *tiles, struct tile *tile, size_t size)
{
    struct cursor cursor = {0, 0};
    size_t x = 0;
    sort_cells(tile, tiles->pitch, size);
    for (size_t y = 0; y < tile->height; y++) {
        const size_t start = y * tiles->pitch;
        if (y > 0)
            mark(tile, &cursor, tiles->top, start - tiles->pitch + x, false);
        mark(tile, &cursor, y > 0 ? tiles->bottom : tiles->all, start + x, true);
        for (size_t done = 1;; done++) {
            const size_t place = find_place(tile, &cursor, tiles->selection.rank);
            tile->kept[y * TILE_WIDTH + x] = tile->keys[tile->sorted[place]];
            if (done == tile->width)
                break;
            mark(tile, &cursor, y % 2 ? tiles->right : tiles->left, start + x, false);
            x = y % 2 ? x - 1 : x + 1;
            mark(tile, &cursor, y % 2 ? tiles->left : tiles->right, start + x, true);
        }
    }
}

/* A tile's pixels start at (top, left) of the image. */
INLINE void load_tile(const struct tiles *tiles, struct tile *tile, const struct tensor *image,
                      size_t top, size_t left, size_t channel, size_t size)
{
    const struct offset radius = tiles->selection.footprint.radius;
    const struct border border = tiles->selection.border;
    const size_t columns = tile->columns, pixel = image_channels(image) * size;
    ptrdiff_t sources[MOST_COLUMNS];
    for (size_t x = 0; x < columns; x++)
        sources[x] =
            border_index(border.mode, (ptrdiff_t)(left + x) - radius.x, (ptrdiff_t)image->shape[1]);
    for (size_t y = 0; y < tile->rows; y++) {
        const ptrdiff_t source =
            border_index(border.mode, (ptrdiff_t)(top + y) - radius.y, (ptrdiff_t)image->shape[0]);
        const char *row = tensor_row(image, source < 0 ? 0 : (size_t)source);
        uint32_t *keys = tile->keys + y * tiles->pitch;
        for (size_t x = 0; x < columns; x++) {
            uint32_t key = (uint32_t)border.value;
            if ((source | sources[x]) >= 0)
                memcpy(&key, row + (size_t)sources[x] * pixel + channel * size, size);
            keys[x] = key;
        }
    }
}

INLINE void filter_tile(const struct call *call, struct tile *tile, size_t top, size_t left,
                        size_t size)
{
    const struct tiles *tiles = call->state;
    const size_t channels = image_channels(call->reads), width = tile->width;
    for (size_t channel = 0; channel < channels; channel++) {
        load_tile(tiles, tile, call->reads, top, left, channel, size);
        if (tiles->by_histograms)
            select_by_histograms(tiles, tile);
        else
            select_by_places(tiles, tile, size);
        for (size_t y = 0; y < tile->height; y++) {
            char *out = tensor_row(call->writes, top + y);
            for (size_t x = 0; x < width; x++)
                memcpy(out + ((left + x) * channels + channel) * size,
                       &tile->kept[y * TILE_WIDTH + x], size);
        }
    }
}

static void run(const struct call *call, const struct window *window,
                const struct thread_info *thread)
{
    const struct offset radius = ((const struct tiles *)call->state)->selection.footprint.radius;
    struct tile *tile = thread->scratch;
    for (size_t top = window->y.start; top < window->y.end; top += window->y.step)
        for (size_t left = window->x.start; left < window->x.end; left += window->x.step) {
            tile->height = min_size(window->y.step, window->y.end - top);
            tile->width = min_size(window->x.step, window->x.end - left);
            tile->rows = tile->height + 2 * (size_t)radius.y;
            tile->columns = tile->width + 2 * (size_t)radius.x;
            if (call->reads->dtype == ACLD_U8)
                filter_tile(call, tile, top, left, 1);
            else if (call->reads->dtype == ACLD_U16)
                filter_tile(call, tile, top, left, 2);
            else
                filter_tile(call, tile, top, left, 4);
        }
}

static bool suits_histograms(const struct selection *selection, size_t size)
{
    return size == 1 && footprint_is_box(&selection->footprint);
}

double TIERED(rank_tiles_cost)(const struct selection *selection, size_t size)
{
    if (suits_histograms(selection, size))
        return 16;
    return 20 + 8 * (double)size + 1.5 * sqrt((double)selection->footprint.members.count);
}

static struct cells cells_of(struct builder *builder, const struct tiles *tiles,
                             struct offsets members)
{
    const struct offset radius = tiles->selection.footprint.radius;
    const struct cells cells = {BUILDER_NEW(builder, uint16_t, members.count), members.count};
    for (size_t i = 0; cells.items && i < cells.count; i++)
        cells.items[i] = (uint16_t)((members.items[i].y + radius.y) * (ptrdiff_t)tiles->pitch +
                                    members.items[i].x + radius.x);
    return cells;
}

static struct cells front_of(struct builder *builder, const struct tiles *tiles, struct offset step)
{
    return cells_of(builder, tiles, footprint_front(builder, &tiles->selection.footprint, step));
}

bool TIERED(rank_add_tiles)(struct builder *builder, const struct selection *selection,
                            struct value *input, struct value *output)
{
    const struct tensor *image = &input->tensor;
    const struct offset radius = selection->footprint.radius;
    const size_t size = dtype_size(image->dtype);
    const size_t height = max_size(LEAST_TILE_HEIGHT, 2 * (size_t)radius.y + 1);
    struct tiles tiles = {
        .selection = *selection,
        .pitch = TILE_WIDTH + 2 * (size_t)radius.x,
        .by_histograms = suits_histograms(selection, size),
    };
    if (!tiles.by_histograms) {
        tiles.all = cells_of(builder, &tiles, selection->footprint.members);
        tiles.left = front_of(builder, &tiles, (struct offset){.x = -1});
        tiles.right = front_of(builder, &tiles, (struct offset){.x = 1});
        tiles.top = front_of(builder, &tiles, (struct offset){.y = -1});
        tiles.bottom = front_of(builder, &tiles, (struct offset){.y = 1});
    }
    const struct pass pass = {
        .run = run,
        .state = builder_copy(builder, &tiles, sizeof tiles),
        .reads = VALUES(input),
        .writes = VALUES(output),
        .window = {.x = {0, image->shape[1], TILE_WIDTH}, .y = {0, image->shape[0], height}},
        .cost = TIERED(rank_tiles_cost)(selection, size) *
                (double)(height * TILE_WIDTH * image_channels(image)),
        .scratch = sizeof(struct tile),
        .follows_pitch = true,
    };
    return builder_add_pass(builder, &pass);
}
