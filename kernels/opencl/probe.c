#include "kernels/opencl/probe.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "kernels/opencl/launcher.h"

extern const struct program probe_program;

enum { SMALL = 256, LARGE = 4 << 20, MANY_LAUNCHES = 17, TRIES = 3 };

struct trial {
    struct device device;
    struct device_buffers buffers;
    uint32_t *words;
};

/* Sends `count` words, adds 1 to each `launches` times, and checks what comes back. */
static bool round_trip(struct trial *trial, size_t count, uint32_t launches, double *time,
                       struct error *error)
{
    struct tensor host = SHAPED(ACLD_U32, count);
    host.data = memset(trial->words, 0, tensor_bytes(&host));
    struct value words = {0};
    const struct device_memory memory = {&trial->buffers, &trial->buffers};
    const struct launch launch = {
        .program = &probe_program,
        .kernel = "increment",
        .window = {.x = {0, count, 4}},
        .arguments = {WRITES(&words), INTEGER(count)},
    };

    const int64_t start = clock_now();
    cl_mem buffer = device_memory_of(&memory, &words);
    bool ok = device_upload(&trial->device, buffer, &host, error);
    for (uint32_t i = 0; ok && i < launches; i++)
        ok = launcher_enqueue(&trial->device, &launch, &memory, error);
    ok = ok && device_download(&trial->device, buffer, &host, error);
    if (!device_wait(&trial->device, error) || !ok)
        return false;
    *time = fmin(*time, (double)(clock_now() - start));
    return (trial->words[0] == launches && trial->words[count - 1] == launches) ||
           fail(error, ACLD_DEVICE_ERROR, "a test kernel gave a wrong result");
}

static bool measure(struct trial *trial, struct error *error)
{
    double small = INFINITY, small_many = INFINITY, large = INFINITY, large_many = INFINITY;
    for (int i = 0; i < TRIES; i++)
        if (!round_trip(trial, SMALL, 1, &small, error) ||
            !round_trip(trial, SMALL, MANY_LAUNCHES, &small_many, error) ||
            !round_trip(trial, LARGE, 1, &large, error) ||
            !round_trip(trial, LARGE, MANY_LAUNCHES, &large_many, error))
            return false;
    const double bytes_both_ways = 2.0 * LARGE * sizeof(uint32_t);
    const double large_launch = fmax(large_many - large, 0) / (MANY_LAUNCHES - 1);
    struct device_info *info = &trial->device.info;
    info->launch_time = fmax(small_many - small, 0) / (MANY_LAUNCHES - 1);
    info->wait_time = small / 2;
    info->byte_time = large_launch / bytes_both_ways;
    info->transfer_time = fmax(large - large_launch, 0) / bytes_both_ways;
    return true;
}

static bool try_device(struct device_info *info, struct error *error)
{
    const size_t bytes = (info->is_cpu ? SMALL : LARGE) * sizeof(uint32_t);
    struct trial trial = {.device = {.info = *info}, .words = malloc(bytes)};
    double time = 0;
    error->status = ACLD_OK;
    const bool works =
        (trial.words || out_of_memory(error)) && device_open(&trial.device, error) &&
        device_reserve(&trial.device, &trial.buffers, 0, bytes, error) &&
        (info->is_cpu ? round_trip(&trial, SMALL, 1, &time, error) : measure(&trial, error));
    *info = trial.device.info;
    device_buffers_free(&trial.buffers);
    device_close(&trial.device);
    free(trial.words);
    return works || failed_in(error, "%s", info->name);
}

static void describe(cl_device_id id, struct device_info *info)
{
    enum { ITEMS_PER_UNIT = 1024 };
    cl_device_type type = 0;
    cl_uint units = 1;
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof info->name - 1, info->name, NULL);
    clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    info->is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0;
    info->width = max_size(units, 1) * ITEMS_PER_UNIT;
}

static bool try_kind(bool is_cpu, struct device_info *info, struct error *error)
{
    for (unsigned platform = 0;; platform++)
        for (unsigned index = 0;; index++) {
            cl_device_id id;
            const cl_int status = device_find(platform, index, &id);
            if (status == CL_INVALID_PLATFORM)
                return false;
            if (status != CL_SUCCESS)
                break;
            *info = (struct device_info){.platform = platform, .index = index};
            describe(id, info);
            if (info->is_cpu == is_cpu && try_device(info, error))
                return true;
        }
}

bool probe_devices(struct device_info *info, struct error *error)
{
    error_set(error, ACLD_UNSUPPORTED, "no OpenCL driver offers a device");
    return try_kind(false, info, error) || try_kind(true, info, error);
}
