#include "kernels/core/cpu.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#if defined(__x86_64__)
const char *const tier_names[] = {"generic", "avx2", "avx512", NULL};

enum tier cpu_best_tier(void)
{
    /* Every processor with AVX2 and FMA has F16C too. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return TIER_GENERIC;
    /* VBMI brings byte permutes, and leaves out the early cores that 512-bit code slows down. */
    const bool has_avx512 =
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
        __builtin_cpu_supports("avx512vnni");
    return has_avx512 ? TIER_AVX512 : TIER_AVX2;
}
#elif defined(__aarch64__)
const char *const tier_names[] = {"generic", "neon", "neondot", NULL};

enum tier cpu_best_tier(void)
{
    const unsigned long features = getauxval(AT_HWCAP);
    return !(features & HWCAP_ASIMD)  ? TIER_GENERIC
           : features & HWCAP_ASIMDDP ? TIER_NEONDOT
                                      : TIER_NEON;
}
#else
const char *const tier_names[] = {"generic", NULL};

enum tier cpu_best_tier(void)
{
    return TIER_GENERIC;
}
#endif

/* Reads what follows `prefix` on the first line that starts with it. */
static bool read_line(const char *path, const char *prefix, char *line, int size)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = false;
    while (!found && fgets(line, size, file))
        found = strncmp(line, prefix, strlen(prefix)) == 0;
    fclose(file);
    if (found) {
        line[strcspn(line, "\n")] = '\0';
        memmove(line, line + strlen(prefix), strlen(line) - strlen(prefix) + 1);
    }
    return found;
}

int cpu_cgroup_limit(const char *root, const char *group)
{
    long limit = 0;
    for (const char *end = group + strlen(group); end;
         end = memrchr(group, '/', (size_t)(end - group))) {
        char path[PATH_MAX], line[64], *rest;
        snprintf(path, sizeof path, "%s%.*s/cpu.max", root, (int)(end - group), group);
        if (!read_line(path, "", line, sizeof line))
            continue;
        /* "max 100000" sets no limit, and reads as a quota of 0. */
        const long quota = strtol(line, &rest, 10), period = strtol(rest, NULL, 10);
        const long cpus = quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
        if (cpus && (!limit || cpus < limit))
            limit = cpus;
    }
    return (int)clamp(limit, 0, INT_MAX);
}

int cpu_usable_count(void)
{
    cpu_set_t allowed;
    const int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    char group[PATH_MAX / 2];
    if (!read_line("/proc/self/cgroup", "0::", group, sizeof group))
        return count;
    const int limit = cpu_cgroup_limit("/sys/fs/cgroup", group);
    return limit && limit < count ? limit : count;
}
