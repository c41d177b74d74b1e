/* The daemon's messages, a line each on stderr. */
#pragma once

#include <stdio.h>

#define log_line(format, ...) fprintf(stderr, "acld: " format "\n", __VA_ARGS__)
