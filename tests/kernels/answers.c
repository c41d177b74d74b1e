/*
 * Runs the cases in the JSON files on the command line on every backend, the reference included.
 * A case has `about`, `op`, `params` and `inputs`, and then `outputs` or a part of the `error`. A
 * tensor's `values` repeat until it is full, and may be "nan", "inf" or "-inf". Where floats that
 * are the same on every backend only approximate the true ones, a `tolerance` says how well.
 */
#include <jansson.h>

#include "tests/support/check.h"
#include "tests/support/harness.h"

enum { MOST = 32 };

static json_t *cases;

static double number_of(const json_t *json)
{
    return json_is_string(json) ? strtod(json_string_value(json), NULL) : json_number_value(json);
}

static struct tensor read_tensor(const json_t *json, struct region *region)
{
    const json_t *shape = json_object_get(json, "shape"), *values = json_object_get(json, "values");
    struct error error;
    const int dtype =
        names_find(NAMES(dtype_names), text_of(json_string_value(json_object_get(json, "dtype"))),
                   "dtype", &error);
    require_ok(dtype >= 0, &error);
    struct tensor tensor = {.dtype = (acld_dtype)dtype, .rank = (int)json_array_size(shape)};
    for (int axis = 0; axis < tensor.rank; axis++)
        tensor.shape[axis] = (size_t)json_integer_value(json_array_get(shape, (size_t)axis));
    tensor = dense_like(&tensor, region);

    const size_t count = json_array_size(values);
    for (size_t i = 0; count && i < tensor_count(&tensor); i++) {
        const json_t *value = json_array_get(values, i % count);
        if (tensor.dtype == ACLD_I64 && json_is_integer(value))
            ((int64_t *)tensor.data)[i] = json_integer_value(value);
        else
            element_set(tensor.dtype, tensor.data, i, number_of(value));
    }
    return tensor;
}

static struct setting read_setting(const char *name, const json_t *json, struct region *region)
{
    struct setting setting = {.name = text_of(name), .number = json_number_value(json)};
    if (json_is_string(json)) {
        setting.kind = SETTING_TEXT;
        setting.text = text_of(json_string_value(json));
    } else if (json_is_boolean(json)) {
        setting.kind = SETTING_BOOLEAN;
        setting.number = json_is_true(json);
    } else if (json_is_array(json)) {
        double *items = REGION_NEW(region, double, json_array_size(json));
        for (size_t i = 0; i < json_array_size(json); i++)
            items[i] = number_of(json_array_get(json, i));
        setting.kind = SETTING_LIST;
        setting.list = (struct numbers){items, json_array_size(json)};
    }
    return setting;
}

static bool read_node(const json_t *json, struct node *node, struct tensor *given,
                      struct region *region, struct error *error)
{
    const json_t *inputs = json_object_get(json, "inputs");
    const struct op *op = op_find(text_of(json_string_value(json_object_get(json, "op"))), error);
    json_t *parameters = json_object_get(json, "params");
    struct setting settings[MOST];
    size_t count = 0;
    for (void *at = json_object_iter(parameters); at; at = json_object_iter_next(parameters, at))
        settings[count++] =
            read_setting(json_object_iter_key(at), json_object_iter_value(at), region);
    if (!op || !node_init(node, op, settings, count, json_array_size(inputs), region, error))
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        node->inputs[i] = given[i] = read_tensor(json_array_get(inputs, i), region);
    return node_validate(node, error);
}

static bool is_expected(const struct error *error, const char *refusal)
{
    if (refusal && strstr(error->message, refusal))
        return true;
    print_error("refused: %s\n", error->message);
    return false;
}

static bool passes(const json_t *json, struct target target, struct region *region)
{
    const char *refusal = json_string_value(json_object_get(json, "error"));
    const json_t *outputs = json_object_get(json, "outputs");
    struct tensor given[MOST];
    struct node node;
    struct error error;
    if (!read_node(json, &node, given, region, &error))
        return is_expected(&error, refusal);
    bool agrees = !refusal && json_array_size(outputs) == node.output_count;
    struct tensor *results = given + node.input_count;
    for (size_t i = 0; i < node.output_count; i++) {
        results[i] = dense_like(&node.outputs[i], region);
        memset(results[i].data, 0xc3, tensor_bytes(&results[i]));
    }
    struct plan *plan = make_node_plan(&node, target, 1);
    const bool has_run = try_plan(plan, given, NULL, &error);
    plan_destroy(plan);
    if (!has_run)
        return is_expected(&error, refusal);
    const double tolerance =
        node.op->tolerance + json_number_value(json_object_get(json, "tolerance"));
    for (size_t i = 0; agrees && i < node.output_count; i++) {
        const struct tensor expected = read_tensor(json_array_get(outputs, i), region);
        agrees = tensors_agree(&results[i], &expected, tolerance);
    }
    return agrees;
}

static void gives_known_answers(void **state)
{
    const struct target *target = *state;
    target_require(*target);
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *json = json_array_get(cases, i);
        struct region region = {0};
        if (!passes(json, *target, &region))
            fail_msg("%s: %s", json_string_value(json_object_get(json, "op")),
                     json_string_value(json_object_get(json, "about")));
        region_free(&region);
    }
}

int main(int argc, char **argv)
{
    cases = json_array();
    for (int i = 1; i < argc; i++) {
        json_error_t error;
        json_t *more = json_load_file(argv[i], JSON_REJECT_DUPLICATES, &error);
        if (!more) {
            print_error("%s:%d: %s\n", argv[i], error.line, error.text);
            return 1;
        }
        json_array_extend(cases, more);
        json_decref(more);
    }
    struct target targets[TARGET_COUNT];
    struct CMUnitTest tests[TARGET_COUNT];
    for (int i = 0; i < TARGET_COUNT; i++) {
        targets[i] = target_at(i);
        tests[i] =
            (struct CMUnitTest){targets[i].name, gives_known_answers, NULL, NULL, &targets[i]};
    }
    const int failures = cmocka_run_group_tests(tests, NULL, harness_stop);
    json_decref(cases);
    return failures != 0;
}
