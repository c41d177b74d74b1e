#include "base/choices.h"

#include <stddef.h>

const char *const backend_names[] = {"auto", "cpu", "opencl", "reference", NULL};
const char *const priority_names[] = {"low", "normal", "high", NULL};
