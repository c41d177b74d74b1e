/* The scanner agrees with msgpack-c on where a message ends, however its bytes arrive. */
#include "proto/scanner.h"

#include "proto/writer.h"
#include "tests/support/check.h"
#include "tests/support/random.h"

static void write_anything(struct writer *writer, struct random *random, int depth)
{
    static const char filler[70000];
    const size_t kind = random_below(random, depth < 4 ? 8 : 6);
    const size_t count = random_below(random, one_in(random, 4) ? 20 : 3);
    const size_t size = random_below(random, one_in(random, 20) ? sizeof filler : 300);
    if (kind == 0) {
        write_nil(writer);
    } else if (kind == 1) {
        write_integer(writer, (int64_t)random_bits(random) >> random_below(random, 64));
    } else if (kind == 2) {
        write_number(writer, 0.5);
    } else if (kind == 3) {
        write_text(writer, (struct text){filler, size});
    } else if (kind == 4) {
        write_binary(writer, size);
        write_raw(writer, filler, size);
    } else if (kind == 5) {
        const msgpack_object_ext extension = {1, (uint32_t)(one_in(random, 2) ? count : size),
                                              filler};
        write_object(writer, &(msgpack_object){MSGPACK_OBJECT_EXT, {.ext = extension}});
    } else {
        (kind == 6 ? write_array : write_map)(writer, count);
        for (size_t i = 0; i < count * (kind - 5); i++)
            write_anything(writer, random, depth + 1);
    }
}

static void finds_the_end_of_any_message(void **state)
{
    EACH_SEED (seed, 1000) {
        struct random random = {seed};
        struct writer writer = {0};
        struct scanner scanner = {0};
        struct error error;
        write_anything(&writer, &random, 0);
        const size_t size = writer.bytes.size;
        write_anything(&writer, &random, 4);
        for (size_t arrived = 0; arrived < size;
             arrived += 1 + random_below(&random, 1 + size / 200))
            assert_int_equal(scanner_feed(&scanner, writer.bytes.data, arrived, &error),
                             SCAN_INCOMPLETE);
        assert_int_equal(scanner_feed(&scanner, writer.bytes.data, writer.bytes.size, &error),
                         SCAN_COMPLETE);
        assert_int_equal(scanner.size, size);
        bytes_free(&writer.bytes);
    }
}

static void refuses_from_the_header_alone(void **state)
{
    static const struct {
        const char *bytes, *complaint;
    } cases[] = {
        {"\xdd\xff\xff\xff\xff", "values"},
        {"\xdf\x7f\xff\xff\xff", "values"},
        {"\xc6\xff\xff\xff\xff", "larger"},
        {"\xdb\x10\x01\x01\x01", "larger"},
        {"\x91\xc1", "not MessagePack"},
        {"\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91", "deeper"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        assert_int_equal(
            scanner_feed(&(struct scanner){0}, cases[i].bytes, strlen(cases[i].bytes), &error),
            SCAN_BROKEN);
        assert_contains(error.message, cases[i].complaint);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_end_of_any_message),
        cmocka_unit_test(refuses_from_the_header_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
