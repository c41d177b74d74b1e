/* The test for overlapping views, against marking every byte. */
#include "kernels/runtime/views.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

enum { MEMORY = 512 };

static struct tensor draw_view(struct random *random, struct origin *origin)
{
    struct tensor view = {.dtype = one_in(random, 2) ? ACLD_U8 : ACLD_I16, .rank = 2};
    for (int axis = 0; axis < view.rank; axis++) {
        view.shape[axis] = 1 + random_below(random, 4);
        view.strides[axis] = (ptrdiff_t)random_below(random, 41) - 20;
    }
    *origin = (struct origin){1, MEMORY / 2 + (int64_t)random_below(random, 30)};
    return view;
}

/* Marks a view's bytes, and returns whether any was marked already. */
static bool mark(bool *bytes, const struct tensor *view, struct origin origin)
{
    bool meets = false;
    for (size_t i = 0; i < tensor_bytes(view); i++) {
        const ptrdiff_t size = (ptrdiff_t)dtype_size(view->dtype), element = (ptrdiff_t)i / size;
        const ptrdiff_t width = (ptrdiff_t)view->shape[1];
        bool *byte = bytes + origin.offset + element / width * view->strides[0] +
                     element % width * view->strides[1] + (ptrdiff_t)i % size;
        meets |= *byte;
        *byte = true;
    }
    return meets;
}

static void refuses_exactly_the_views_that_meet(void **state)
{
    EACH_SEED (seed, 20000) {
        struct random random = {seed};
        struct origin origins[2];
        struct tensor views[2];
        struct error error;
        for (int i = 0; i < 2; i++)
            views[i] = draw_view(&random, &origins[i]);
        bool bytes[MEMORY] = {false};
        mark(bytes, &views[0], origins[0]);
        const bool meets = mark(bytes, &views[1], origins[1]);
        const bool is_allowed = views_check(views, origins, 1, 2, false, &error);
        /* An output whose axes interleave is refused even if its elements happen to miss. */
        if (is_allowed ? meets : !meets && !strstr(error.message, "itself"))
            fail_msg("wrong with ACLD_SEED=%d", (int)seed);
    }
}

static void in_place_takes_only_the_same_view(void **state)
{
    struct error error;
    struct tensor views[] = {SHAPED(ACLD_U8, 4, 4), SHAPED(ACLD_U8, 4, 4)};
    require(tensor_lay_out(&views[0], &error) && tensor_lay_out(&views[1], &error));
    assert_true(views_check(views, (struct origin[]){{1, 0}, {1, 0}}, 1, 2, true, &error));
    assert_true(views_check(views, (struct origin[]){{1, 0}, {2, 0}}, 1, 2, false, &error));
    assert_false(views_check(views, (struct origin[]){{1, 0}, {1, 0}}, 1, 2, false, &error));
    assert_false(views_check(views, (struct origin[]){{1, 0}, {1, 1}}, 1, 2, true, &error));
    assert_false(views_check(views, (struct origin[]){{1, 0}, {1, 0}}, 0, 2, true, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_exactly_the_views_that_meet),
        cmocka_unit_test(in_place_takes_only_the_same_view),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
