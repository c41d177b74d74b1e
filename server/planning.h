/* The job that turns a graph into a plan: on a CPU worker, and then on the device's thread. */
#pragma once

#include "kernels/runtime/plan.h"
#include "kernels/runtime/pool.h"

struct planning {
    struct job job;
    struct graph graph;
    struct machine machine;
    struct device *device;
    bool fuse;
    struct plan *plan; /* the result */
};

/* Readies the job, given a resolved graph whose constants are still views. */
void planning_init(struct planning *planning, const struct machine *machine, struct device *device,
                   bool fuse);

/* Frees the graph, and the plan unless it was taken. */
void planning_clear(struct planning *planning);
