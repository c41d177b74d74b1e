/* Binds a request's tensors to a plan, runs it, and replies. */
#pragma once

#include "kernels/runtime/graph.h"
#include "server/request.h"

/* Runs the plan that the connection's work holds, on the tensors that it names. */
handler run_plan;

/* For `validate`: checks only the types and shapes of the outputs that a request gives. */
bool check_given_outputs(struct field field, struct symbols outputs, struct error *error);
