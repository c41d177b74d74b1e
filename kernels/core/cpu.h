/*
 * What this processor can do. A tier is an instruction set that every .simd.c file is compiled
 * for; one is chosen when the daemon starts.
 */
#pragma once

#include "base/base.h"

/* Weakest first. EVERY_TIER lists a function's copies in the same order. */
#if defined(__x86_64__)
enum tier { TIER_GENERIC, TIER_AVX2, TIER_AVX512, TIER_COUNT };
#define EVERY_TIER(name) name##_generic, name##_avx2, name##_avx512
#elif defined(__aarch64__)
/* Only the kernels that multiply bytes are compiled anew for NEONDOT; builder.tier picks them. */
enum tier { TIER_GENERIC, TIER_NEON, TIER_NEONDOT, TIER_COUNT };
#define EVERY_TIER(name) name##_generic, name##_neon, name##_neon
#else
enum tier { TIER_GENERIC, TIER_COUNT };
#define EVERY_TIER(name) name##_generic
#endif

/* Ended by NULL. */
extern const char *const tier_names[TIER_COUNT + 1];

/* The strongest tier that this processor runs. It runs the weaker ones too. */
enum tier cpu_best_tier(void);

/* How many threads can run at once: the affinity mask, capped by the cgroup's CPU limit. */
int cpu_usable_count(void);

/* The tightest CPU limit, rounded up, from the cgroup v2 `group` up to `root`; 0 for none. */
int cpu_cgroup_limit(const char *root, const char *group);
