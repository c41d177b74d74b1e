/* How a window becomes pieces for threads, and a work size for OpenCL. */
#include "kernels/opencl/launcher.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

static const size_t roomy[] = {1024, 1024, 64};

static void work_size_is_steps_rounded_up_to_groups(void **state)
{
    const struct launch launch = {.window = {.x = {32, 1000, 16}, .y = {0, 7, 2}}, .local = {1, 1}};
    struct work_size size;
    assert_true(work_size_of(&launch, 256, roomy, &size));
    assert_memory_equal(size.global, ((size_t[]){61, 4, 1}), sizeof size.global);
    assert_memory_equal(size.offset, ((size_t[]){2, 0, 0}), sizeof size.offset);

    assert_true(work_size_of(&(struct launch){.window = launch.window, .local = {16, 8}}, 256,
                             roomy, &size));
    assert_memory_equal(size.global, ((size_t[]){64, 8, 1}), sizeof size.global);
}

static void empty_window_enqueues_nothing(void **state)
{
    for (int axis = 0; axis < WINDOW_AXES; axis++) {
        struct launch launch = {.window = {.x = {0, 9, 1}, .y = {0, 9, 1}, .z = {0, 9, 1}}};
        launch.window.axes[axis].start = 9;
        assert_false(work_size_of(&launch, 256, roomy, &(struct work_size){{0}}));
    }
}

static void local_size_keeps_within_every_limit(void **state)
{
    const struct launch launch = {.window = {.x = {0, 99, 1}, .y = {0, 99, 1}}, .local = {64, 16}};
    const size_t narrow[] = {24, 1024, 1};
    for (size_t limit = 1; limit <= 1024; limit++) {
        struct work_size size;
        assert_true(work_size_of(&launch, limit, narrow, &size));
        assert_in_range(size.local[0] * size.local[1] * size.local[2], 1, limit);
        assert_in_range(size.local[0], 1, 24);
        assert_int_equal(size.global[0] % size.local[0] + size.global[1] % size.local[1], 0);
    }
}

static void pieces_cover_a_window_once(void **state)
{
    enum { SIDE = 12 };
    EACH_SEED (seed, 300) {
        struct random random = {seed};
        struct window window;
        size_t cells = 1;
        for (int axis = 0; axis < WINDOW_AXES; axis++) {
            const size_t start = random_below(&random, 3), end = start + random_below(&random, 10);
            window.axes[axis] = (struct range){start, end, 1 + random_below(&random, 4)};
            cells *= end - start;
        }
        const size_t steps = 1 + random_below(&random, 40);
        const struct tiling tiling = window_tile(&window, steps);
        bool is_seen[SIDE][SIDE][SIDE] = {{{false}}};
        for (size_t i = 0; i < tiling.pieces; i++) {
            const struct window piece = window_piece(&window, &tiling, i);
            assert_in_range(window_steps(&piece), 1, steps);
            assert_int_equal((piece.x.start - window.x.start) % window.x.step, 0);
            for (size_t z = piece.z.start; z < piece.z.end; z++)
                for (size_t y = piece.y.start; y < piece.y.end; y++)
                    for (size_t x = piece.x.start; x < piece.x.end; x++, cells--) {
                        assert_false(is_seen[z][y][x]);
                        is_seen[z][y][x] = true;
                    }
        }
        assert_int_equal(cells, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_size_is_steps_rounded_up_to_groups),
        cmocka_unit_test(empty_window_enqueues_nothing),
        cmocka_unit_test(local_size_keeps_within_every_limit),
        cmocka_unit_test(pieces_cover_a_window_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
