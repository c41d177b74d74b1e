#include "kernels/runtime/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* How long a thread stays with a job, unless something happens. */
#define QUANTUM (500 * MICROSECOND)
/* How long a worker polls before it sleeps. Waking one costs more than many jobs do. */
#define POLL_TIME (200 * MICROSECOND)

/* What a nanosecond costs at each priority. */
static const int64_t prices[] = {[PRIORITY_LOW] = 64, [PRIORITY_NORMAL] = 16, [PRIORITY_HIGH] = 1};

struct worker {
    struct pool *pool;
    pthread_t thread;
    int index;
    enum lane lane;
};

struct lane_state {
    pthread_cond_t wake;
    int sleepers;
    atomic_uint epoch; /* changes whenever the lane's threads should choose again */
};

struct pool {
    pthread_mutex_t lock;
    struct link jobs;
    struct share root;
    struct lane_state lanes[LANE_COUNT];
    bool is_stopping;
    int worker_count;
    struct worker workers[];
};

static void announce(struct pool *pool, enum lane lane, int threads)
{
    struct lane_state *state = &pool->lanes[lane];
    atomic_fetch_add(&state->epoch, 1);
    for (int i = 0; i < threads && i < state->sleepers; i++)
        pthread_cond_signal(&state->wake);
}

static struct share *parent_of(struct pool *pool, const struct share *share)
{
    return share->parent ? share->parent : &pool->root;
}

static void open_phase(struct pool *pool, struct job *job, int threads_to_wake)
{
    for (struct share *share = job->share; share; share = share->parent) {
        const int64_t clock = parent_of(pool, share)->clock[job->lane];
        if (share->used[job->lane] < clock)
            share->used[job->lane] = clock;
    }
    job->is_open = true;
    if (threads_to_wake > 0)
        announce(pool, job->lane, threads_to_wake);
}

/* Jobs of one user compete by their connections' accounts, others by their users'. */
static bool comes_before(const struct job *a, const struct job *b, enum lane lane)
{
    const struct share *left = a->share, *right = b->share;
    if (left->parent != right->parent) {
        left = left->parent;
        right = right->parent;
    }
    if (left->used[lane] != right->used[lane])
        return left->used[lane] < right->used[lane];
    return a->priority > b->priority;
}

static struct job *choose(struct pool *pool, enum lane lane)
{
    struct job *best = NULL;
    LIST_EACH (link, &pool->jobs) {
        struct job *job = CONTAINER_OF(link, struct job, link);
        if (job->is_open && job->lane == lane && job->workers < job->width &&
            (!best || comes_before(job, best, lane)))
            best = job;
    }
    for (struct share *share = best ? best->share : NULL; share; share = share->parent) {
        int64_t *clock = &parent_of(pool, share)->clock[lane];
        if (*clock < share->used[lane])
            *clock = share->used[lane];
    }
    return best;
}

static void stop(struct job *job, acld_status reason)
{
    acld_status none = ACLD_OK;
    atomic_compare_exchange_strong(&job->stop, &none, reason);
}

/* Works until it is time to choose again. Returns whether the phase may have pieces left. */
static bool serve(const struct worker *worker, struct job *job, unsigned epoch, int64_t *time)
{
    const atomic_uint *current = &worker->pool->lanes[worker->lane].epoch;
    const int64_t start = clock_now();
    int64_t now = start;
    bool has_more;
    do {
        if (now >= job->deadline)
            stop(job, ACLD_DEADLINE_EXCEEDED);
        has_more = job->stop == ACLD_OK && job->work(job, worker->index);
        now = clock_now();
    } while (has_more && now - start < QUANTUM && *current == epoch);
    *time = now - start;
    return has_more;
}

/* Called and left with the lock held, on a job that no thread is in or can enter. */
static void finish(struct pool *pool, struct job *job)
{
    list_remove(&job->link);
    if (job->stop == ACLD_CANCELLED)
        error_set(&job->error, ACLD_CANCELLED, "the job was cancelled");
    else if (job->stop == ACLD_DEADLINE_EXCEEDED)
        error_set(&job->error, ACLD_DEADLINE_EXCEEDED, "the job did not finish by its deadline");
    pthread_mutex_unlock(&pool->lock);
    job->finish(job);
    pthread_mutex_lock(&pool->lock);
}

/* The last thread to leave a phase moves the job on, and will take part in the next itself. */
static void advance(const struct worker *worker, struct job *job)
{
    struct pool *pool = worker->pool;
    bool goes_on = job->stop == ACLD_OK;
    if (goes_on) {
        pthread_mutex_unlock(&pool->lock);
        goes_on = job->advance(job);
        pthread_mutex_lock(&pool->lock);
    }
    if (goes_on)
        open_phase(pool, job, job->width - (job->lane == worker->lane));
    else
        finish(pool, job);
}

static void await_change(const struct worker *worker, unsigned epoch)
{
    struct pool *pool = worker->pool;
    struct lane_state *state = &pool->lanes[worker->lane];
    if (worker->lane == LANE_CPU) {
        pthread_mutex_unlock(&pool->lock);
        /* Yielding leaves the core to the event loop and the client, who bring the next job. */
        for (const int64_t end = clock_now() + POLL_TIME;
             state->epoch == epoch && clock_now() < end;)
            sched_yield();
        pthread_mutex_lock(&pool->lock);
    }
    state->sleepers++;
    while (state->epoch == epoch)
        pthread_cond_wait(&state->wake, &pool->lock);
    state->sleepers--;
}

static void *work(void *argument)
{
    const struct worker *worker = argument;
    struct pool *pool = worker->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_stopping) {
        const unsigned epoch = pool->lanes[worker->lane].epoch;
        struct job *job = choose(pool, worker->lane);
        if (!job) {
            await_change(worker, epoch);
            continue;
        }
        job->workers++;
        pthread_mutex_unlock(&pool->lock);
        int64_t time;
        const bool has_more = serve(worker, job, epoch, &time);
        pthread_mutex_lock(&pool->lock);

        for (struct share *share = job->share; share; share = share->parent)
            share->used[worker->lane] += time * prices[job->priority] / prices[PRIORITY_NORMAL];
        job->is_open &= has_more;
        if (--job->workers == 0 && !job->is_open)
            advance(worker, job);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

void pool_submit(struct pool *pool, struct job *job)
{
    job->workers = 0;
    job->stop = ACLD_OK;
    pthread_mutex_lock(&pool->lock);
    list_append(&pool->jobs, &job->link);
    open_phase(pool, job, job->width);
    pthread_mutex_unlock(&pool->lock);
}

void pool_cancel(struct pool *pool, struct job *job)
{
    pthread_mutex_lock(&pool->lock);
    if (!list_is_empty(&job->link)) {
        stop(job, ACLD_CANCELLED);
        if (job->is_open && job->workers == 0)
            finish(pool, job);
    }
    pthread_mutex_unlock(&pool->lock);
}

/* With a worker for every core, each stays on its own: the kernel would often stack two. */
static void pin(pthread_attr_t *attributes, int index, int threads)
{
    cpu_set_t allowed, own;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) != threads)
        return;
    CPU_ZERO(&own);
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && seen++ == index)
            CPU_SET(cpu, &own);
    pthread_attr_setaffinity_np(attributes, sizeof own, &own);
}

static int start_worker(struct pool *pool, int index, int threads)
{
    struct worker *worker = &pool->workers[index];
    const bool drives_device = index == threads;
    *worker = (struct worker){
        .pool = pool,
        .index = drives_device ? 0 : index,
        .lane = drives_device ? LANE_DEVICE : LANE_CPU,
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (!drives_device)
        pin(&attributes, index, threads);
    const int failure = pthread_create(&worker->thread, &attributes, work, worker);
    pthread_attr_destroy(&attributes);
    if (!failure)
        pthread_setname_np(worker->thread, drives_device ? "acld-device" : "acld-worker");
    return failure;
}

struct pool *pool_create(int threads, struct error *error)
{
    struct pool *pool = calloc(1, sizeof *pool + (size_t)(threads + 1) * sizeof(struct worker));
    if (!pool) {
        (void)out_of_memory(error);
        return NULL;
    }
    /* The lock is held for moments, so a short spin beats a sleep. */
    pthread_mutexattr_t adaptive;
    pthread_mutexattr_init(&adaptive);
    pthread_mutexattr_settype(&adaptive, PTHREAD_MUTEX_ADAPTIVE_NP);
    pthread_mutex_init(&pool->lock, &adaptive);
    pthread_mutexattr_destroy(&adaptive);
    list_init(&pool->jobs);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        pthread_cond_init(&pool->lanes[lane].wake, NULL);

    for (; pool->worker_count <= threads; pool->worker_count++) {
        const int failure = start_worker(pool, pool->worker_count, threads);
        if (failure) {
            error_set(error, ACLD_RESOURCE_EXHAUSTED, "cannot start a thread: %s",
                      strerror(failure));
            pool_destroy(pool);
            return NULL;
        }
    }
    return pool;
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    for (enum lane lane = LANE_CPU; lane < LANE_COUNT; lane++)
        announce(pool, lane, pool->worker_count);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->worker_count; i++)
        pthread_join(pool->workers[i].thread, NULL);
    for (int lane = 0; lane < LANE_COUNT; lane++)
        pthread_cond_destroy(&pool->lanes[lane].wake);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
