/* Every tier's vector functions give what the generic ones do, at the ends of each range too. */
#include "tests/kernels/vectors.h"

#include "tests/support/check.h"
#include "tests/support/harness.h"

static void fill(uint8_t *bytes, bool with_floats, struct random *random)
{
    static const uint8_t edges[] = {0, 0, 0xff, 0xff, 0x7f, 0x80, 1};
    for (size_t i = 0; i < STRETCH; i++)
        bytes[i] = one_in(random, 4) ? (uint8_t)random_bits(random)
                                     : edges[random_below(random, COUNT_OF(edges))];
    /* Quarters, so that rounding meets its ties. */
    for (size_t i = 0; with_floats && i < STRETCH; i += sizeof(float))
        memcpy(bytes + i, &(float){(float)random_below(random, 400) / 4 - 50}, sizeof(float));
}

static void matches_generic(void **state)
{
    static const struct vector_function *const tables[] = {EVERY_TIER(functions)};
    const struct target target = *(struct target *)*state;
    target_require(target);
    for (size_t k = 0; tables[0][k].name; k++)
        EACH_SEED (seed, 200) {
            struct random random = {seed};
            uint8_t a[STRETCH], b[STRETCH], expected[2 * STRETCH] = {0}, actual[2 * STRETCH] = {0};
            fill(a, tables[0][k].takes_floats, &random);
            fill(b, tables[0][k].takes_floats, &random);
            functions_generic[k].apply(a, b, expected);
            tables[target.tier][k].apply(a, b, actual);
            if (memcmp(actual, expected, sizeof actual) != 0)
                fail_msg("%s differs with ACLD_SEED=%d", tables[0][k].name, (int)seed);
        }
}

int main(void)
{
    int failures = 0;
    for (int tier = 0; tier < TIER_COUNT; tier++) {
        struct target target = target_at(tier + 1);
        if (strcmp(target.name, "generic") == 0)
            continue;
        const struct CMUnitTest tests[] = {{target.name, matches_generic, NULL, NULL, &target}};
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}
