#include "kernels/runtime/execution.h"
#include "kernels/runtime/rewrite.h"

enum { MOST_GROWTH = 4, ALWAYS_SMALL = 1 << 16 };

static bool is_foldable(const struct graph_node *entry)
{
    uint64_t given = 0, made = 0;
    for (size_t i = 0; i < entry->inputs.count; i++) {
        if (!entry->inputs.items[i].definition->is_constant)
            return false;
        given += tensor_bytes(&entry->node.inputs[i]);
    }
    for (size_t i = 0; i < entry->node.output_count; i++)
        made += tensor_bytes(&entry->node.outputs[i]);
    return (entry->backend == BACKEND_AUTO || entry->backend == BACKEND_CPU) &&
           made <= MOST_GROWTH * given + ALWAYS_SMALL;
}

static bool run_node(const struct node *node, const struct tensor *given, enum tier tier,
                     struct error *error)
{
    struct graph graph = {0};
    if (!graph_of_node(&graph, node, BACKEND_CPU, error)) {
        region_free(&graph.region);
        return false;
    }
    struct plan *plan = plan_create(&graph, &(struct machine){tier, 1}, false, error);
    struct workspace workspace = {0};
    struct execution execution;
    bool ok = plan && execution_init(&execution, plan, &workspace, NULL, given, error);
    if (ok) {
        execution_run_here(&execution);
        ok = execution.job.error.status == ACLD_OK;
        if (!ok)
            *error = execution.job.error;
    }
    workspace_free(&workspace);
    plan_destroy(plan);
    return ok;
}

static bool fold(struct graph *graph, struct graph_node *entry, enum tier tier, struct error *error)
{
    const struct node *node = &entry->node;
    struct tensor *given =
        REGION_NEW(&graph->region, struct tensor, node->input_count + node->output_count);
    if (!given)
        return out_of_memory(error);
    struct tensor *results = given + node->input_count;
    for (size_t i = 0; i < node->input_count; i++)
        given[i] = entry->inputs.items[i].definition->tensor;
    for (size_t i = 0; i < node->output_count; i++) {
        results[i] = node->outputs[i];
        results[i].data = region_allocate(&graph->region, tensor_bytes(&results[i]), 1);
        if (!results[i].data)
            return out_of_memory(error);
    }
    if (!run_node(node, given, tier, error))
        return false;
    for (size_t i = 0; i < entry->outputs.count; i++) {
        struct symbol *output = &entry->outputs.items[i];
        output->tensor = results[i];
        output->is_constant = true;
        output->producer = NULL;
    }
    return true;
}

bool fold_constants(struct graph *graph, const struct machine *machine, struct error *error)
{
    for (size_t i = 0; i < graph->order_count; i++) {
        struct graph_node *entry = graph->order[i];
        if (!is_foldable(entry))
            continue;
        if (!fold(graph, entry, machine->tier, error))
            return graph_blame(graph, entry, error);
        graph->order[i] = NULL;
    }
    graph_tidy(graph);
    return true;
}
