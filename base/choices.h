/* The choices that a request makes by name, which the daemon and its clients must spell alike. */
#pragma once

enum backend { BACKEND_AUTO, BACKEND_CPU, BACKEND_OPENCL, BACKEND_REFERENCE };
enum priority { PRIORITY_LOW, PRIORITY_NORMAL, PRIORITY_HIGH };

/* Each is ended by NULL. */
extern const char *const backend_names[], *const priority_names[];
