/* Graphs, which are `plan.create` requests in the making, and the plans that come of them. */
#include "client/lib/call.h"
#include "client/lib/tensor.h"

enum part { INPUTS, CONSTANTS, NODES, OUTPUTS, PART_COUNT };

struct acld_graph {
    struct owned owned;
    acld_client *client;
    struct writer parts[PART_COUNT];
    size_t counts[PART_COUNT];
    bool is_unfused;
    struct error mistake;
};

struct acld_plan {
    struct owned owned;
    acld_client *client;
    int64_t id;
    struct tensor *inputs, *outputs;
    size_t input_count, output_count;
};

static void release_graph(struct owned *owned)
{
    for (int part = 0; part < PART_COUNT; part++)
        bytes_free(&CONTAINER_OF(owned, acld_graph, owned)->parts[part].bytes);
}

acld_status acld_graph_create(acld_client *client, acld_graph **graph)
{
    *graph = client_own(client, sizeof **graph, release_graph);
    if (*graph)
        (*graph)->client = client;
    return client_status(client, *graph != NULL);
}

void acld_graph_destroy(acld_graph *graph)
{
    if (graph)
        client_disown(&graph->owned);
}

/* Ends the writing of one item of a part. */
static acld_status added(acld_graph *graph, enum part part, bool ok)
{
    acld_client *client = graph->client;
    ok = ok && (!graph->parts[part].has_failed || out_of_memory(&client->error));
    graph->counts[part]++;
    if (!ok && graph->mistake.status == ACLD_OK)
        graph->mistake = client->error;
    return client_status(client, ok);
}

acld_status acld_graph_input(acld_graph *graph, const char *name, acld_dtype dtype, size_t rank,
                             const size_t *shape)
{
    struct tensor tensor;
    if (!tensor_describe(dtype, rank, shape, &tensor, &graph->client->error))
        return added(graph, INPUTS, false);
    write_tensor(&graph->parts[INPUTS], &tensor, 1);
    write_string(key(&graph->parts[INPUTS], "name"), name);
    return added(graph, INPUTS, true);
}

acld_status acld_graph_constant(acld_graph *graph, const char *name, const acld_tensor *tensor)
{
    return added(graph, CONSTANTS,
                 tensor_write(graph->client, key(&graph->parts[CONSTANTS], name), tensor));
}

static void write_names(struct writer *writer, const char *names)
{
    struct text name;
    size_t count = 0;
    for (const char *cursor = names; next_word(&cursor, &name);)
        count++;
    write_array(writer, count);
    while (next_word(&names, &name))
        write_text(writer, name);
}

acld_status acld_graph_node(acld_graph *graph, const char *op, const char *inputs,
                            const char *outputs)
{
    struct writer *writer = &graph->parts[NODES];
    struct error *error = &graph->client->error;
    if (!call_write(writer, op, NULL, 2, error))
        return added(graph, NODES, failed_in(error, "node %zu", graph->counts[NODES]));
    write_names(key(writer, "inputs"), inputs);
    write_names(key(writer, "outputs"), outputs);
    return added(graph, NODES, true);
}

acld_status acld_graph_output(acld_graph *graph, const char *name)
{
    write_string(&graph->parts[OUTPUTS], name);
    return added(graph, OUTPUTS, true);
}

acld_status acld_graph_set_fusion(acld_graph *graph, int enabled)
{
    graph->is_unfused = !enabled;
    return ACLD_OK;
}

static void release_plan(struct owned *owned)
{
    const acld_plan *plan = CONTAINER_OF(owned, acld_plan, owned);
    free(plan->inputs);
    free(plan->outputs);
}

static bool create(const acld_graph *graph, acld_plan *plan)
{
    static const char *const keys[PART_COUNT] = {"inputs", "constants", "nodes", "outputs"};
    acld_client *client = plan->client = graph->client;
    struct error *error = &client->error;
    if (graph->mistake.status != ACLD_OK) {
        *error = graph->mistake;
        return false;
    }
    struct writer *arguments = client_begin(client, "plan.create");
    write_map(arguments, PART_COUNT + 2);
    write_string(key(arguments, "backend"), client->backend ? client->backend : "auto");
    write_boolean(key(arguments, "fuse"), !graph->is_unfused);
    for (int part = 0; part < PART_COUNT; part++) {
        (part == CONSTANTS ? write_map : write_array)(key(arguments, keys[part]),
                                                      graph->counts[part]);
        write_raw(arguments, graph->parts[part].bytes.data, graph->parts[part].bytes.size);
    }
    const msgpack_object *result = &client->result;
    return client_call(client, -1) &&
           read_integer(find_field(result, "plan"), 0, INT64_MAX, &plan->id, error) &&
           shapes_read(find_field(result, "inputs"), &plan->inputs, &plan->input_count, error) &&
           shapes_read(find_field(result, "outputs"), &plan->outputs, &plan->output_count, error);
}

acld_status acld_plan_create(acld_graph *graph, acld_plan **plan)
{
    *plan = client_own(graph->client, sizeof **plan, release_plan);
    if (*plan && !create(graph, *plan)) {
        acld_plan_destroy(*plan);
        *plan = NULL;
    }
    return client_status(graph->client, *plan != NULL);
}

void acld_plan_destroy(acld_plan *plan)
{
    if (!plan)
        return;
    if (plan->id)
        client_release(plan->client, "plan.release", "plan", plan->id);
    client_disown(&plan->owned);
}

int64_t acld_plan_id(const acld_plan *plan)
{
    return plan->id;
}

size_t acld_plan_input_count(const acld_plan *plan)
{
    return plan->input_count;
}

size_t acld_plan_output_count(const acld_plan *plan)
{
    return plan->output_count;
}

static acld_status make(acld_client *client, const struct tensor *shapes, size_t count,
                        size_t index, acld_tensor **tensor)
{
    *tensor = NULL;
    if (index >= count)
        return client_status(
            client, refuse(&client->error, "the index is %zu, and the plan has %zu", index, count));
    return client_status(client, tensor_create_like(client, &shapes[index], tensor));
}

acld_status acld_plan_make_input(acld_plan *plan, size_t index, acld_tensor **tensor)
{
    return make(plan->client, plan->inputs, plan->input_count, index, tensor);
}

acld_status acld_plan_make_output(acld_plan *plan, size_t index, acld_tensor **tensor)
{
    return make(plan->client, plan->outputs, plan->output_count, index, tensor);
}

acld_status acld_plan_submit(acld_plan *plan, acld_tensor *const *inputs, size_t input_count,
                             acld_tensor **outputs, size_t output_count, acld_job **job)
{
    acld_client *client = plan->client;
    *job = NULL;
    if (!tensors_fill(client, plan->outputs, plan->output_count, outputs, output_count))
        return client->error.status;
    struct writer *arguments = client_begin(client, "plan.run");
    write_map(arguments, 1 + JOB_PAIRS);
    write_integer(key(arguments, "plan"), plan->id);
    return client_status(client,
                         job_start(client, inputs, input_count, outputs, output_count, job));
}

acld_status acld_plan_run(acld_plan *plan, acld_tensor *const *inputs, size_t input_count,
                          acld_tensor **outputs, size_t output_count)
{
    acld_job *job;
    const acld_status status =
        acld_plan_submit(plan, inputs, input_count, outputs, output_count, &job);
    return job ? acld_wait(job, -1) : status;
}
