/* Who gets a pool of one thread. The clock moves only when a job works, so every run is the same.
 */
#include <sched.h>
#include <semaphore.h>

#include "base/clock.h"
#include "kernels/runtime/pool.h"
#include "tests/support/check.h"

#define PIECE (100 * MICROSECOND)
enum { ENDLESS = INT32_MAX };

static _Atomic int64_t now;
static struct pool *pool;
static sem_t finished;
static atomic_bool is_held;
static atomic_int pieces_left; /* for all jobs together */

/* The linker sends the pool's calls here. */
int fake_clock(clockid_t clock, struct timespec *time) __asm__("__wrap_clock_gettime");
int fake_clock(clockid_t clock, struct timespec *time)
{
    const int64_t value = now;
    *time = (struct timespec){value / SECOND, value % SECOND};
    return 0;
}

struct fake {
    struct job job;
    struct share connection;
    int length;
    atomic_int done;
    int64_t end;
};

static bool work(struct job *job, int thread)
{
    struct fake *fake = CONTAINER_OF(job, struct fake, job);
    while (is_held)
        sched_yield();
    if (fake->done == fake->length || pieces_left == 0)
        return false;
    fake->done++;
    pieces_left--;
    now += PIECE;
    return true;
}

static bool advance(struct job *job)
{
    return false;
}

static void finish(struct job *job)
{
    CONTAINER_OF(job, struct fake, job)->end = now;
    sem_post(&finished);
}

static struct job *prepare(struct fake *fake, struct share *user, enum priority priority,
                           int length, int64_t deadline)
{
    fake->connection.parent = user;
    fake->length = length;
    fake->done = 0;
    fake->job = (struct job){.work = work,
                             .advance = advance,
                             .width = 1,
                             .finish = finish,
                             .share = &fake->connection,
                             .priority = priority,
                             .deadline = deadline};
    return &fake->job;
}

static void submit(struct fake *fake, struct share *user, enum priority priority, int length)
{
    pool_submit(pool, prepare(fake, user, priority, length, NEVER));
}

/* Lets the jobs that were submitted run, for so many pieces in all. */
static void run(int jobs, int pieces)
{
    pieces_left = pieces;
    is_held = false;
    while (jobs > 0)
        jobs -= sem_wait(&finished) == 0;
    is_held = true;
}

static void assert_near(int actual, int expected)
{
    assert_in_range(actual, expected - 12, expected + 12);
}

static void users_share_equally_then_their_connections(void **state)
{
    struct share crowd = {0}, loner = {0};
    struct fake fakes[4] = {0};
    for (int i = 0; i < 4; i++)
        submit(&fakes[i], i < 3 ? &crowd : &loner, PRIORITY_NORMAL, ENDLESS);
    run(4, 6000);
    for (int i = 0; i < 4; i++)
        assert_near(fakes[i].done, i < 3 ? 1000 : 3000);
}

static void priorities_weigh_and_none_starves(void **state)
{
    struct share user = {0};
    struct fake fakes[3] = {0};
    for (enum priority priority = PRIORITY_LOW; priority <= PRIORITY_HIGH; priority++)
        submit(&fakes[priority], &user, priority, ENDLESS);
    run(3, 6900);
    assert_near(fakes[PRIORITY_LOW].done, 100);
    assert_near(fakes[PRIORITY_NORMAL].done, 400);
    assert_near(fakes[PRIORITY_HIGH].done, 6400);
}

static void long_job_does_not_hold_up_a_short_one(void **state)
{
    struct share user = {0};
    struct fake longer = {0}, shorter = {0};
    const int64_t start = now;
    submit(&longer, &user, PRIORITY_NORMAL, 5000);
    submit(&shorter, &user, PRIORITY_NORMAL, 2);
    run(2, ENDLESS);
    assert_in_range(shorter.end - start, 2 * PIECE, 8 * PIECE);
    assert_int_equal(longer.done, 5000);
}

static void idle_connection_saves_no_credit(void **state)
{
    struct share user = {0};
    struct fake busy = {0}, idle = {0};
    submit(&busy, &user, PRIORITY_NORMAL, 5000);
    run(1, ENDLESS);
    submit(&busy, &user, PRIORITY_NORMAL, ENDLESS);
    submit(&idle, &user, PRIORITY_NORMAL, ENDLESS);
    run(2, 1000);
    assert_near(busy.done, 500);
}

static void deadline_stops_a_job_between_pieces(void **state)
{
    struct share user = {0};
    struct fake fake = {0};
    pool_submit(pool, prepare(&fake, &user, PRIORITY_NORMAL, ENDLESS, now + 42 * PIECE));
    run(1, ENDLESS);
    assert_int_equal(fake.job.error.status, ACLD_DEADLINE_EXCEEDED);
    assert_int_equal(fake.done, 42);
}

static void cancel_stops_running_and_waiting_jobs(void **state)
{
    struct share user = {0};
    struct fake fakes[3] = {0};
    for (int i = 0; i < 3; i++)
        submit(&fakes[i], &user, PRIORITY_NORMAL, 100);
    pool_cancel(pool, &fakes[0].job);
    pool_cancel(pool, &fakes[2].job);
    run(3, ENDLESS);
    pool_cancel(pool, &fakes[1].job);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(fakes[i].job.error.status, i == 1 ? ACLD_OK : ACLD_CANCELLED);
        assert_in_range(fakes[i].done, i == 1 ? 100 : 0, i == 1 ? 100 : 1);
    }
}

static bool is_wanted(struct job *job)
{
    return CONTAINER_OF(job, struct fake, job)->done >= 10;
}

static bool help(struct fake *fake, struct share *user, int length)
{
    return pool_submit_and_help(pool, prepare(fake, user, PRIORITY_NORMAL, length, NEVER),
                                is_wanted);
}

static void caller_helps_until_wanted_and_only_without_rivals(void **state)
{
    struct share user = {0};
    struct fake first = {0}, rival = {0};
    now += SECOND;
    pieces_left = ENDLESS;
    is_held = false;
    assert_true(help(&first, &user, 4));
    assert_int_equal(first.done, 4);
    assert_int_equal(sem_trywait(&finished), -1);

    assert_false(help(&first, &user, 500));
    assert_int_equal(sem_wait(&finished), 0);
    assert_int_equal(first.done, 500);

    assert_false(help(&rival, &user, 1));
    assert_int_equal(sem_wait(&finished), 0);
}

static int start(void **state)
{
    is_held = true;
    pool = pool_create(1, &(struct error){0});
    return sem_init(&finished, 0, 0) != 0 || !pool;
}

static int stop(void **state)
{
    pool_destroy(pool);
    return 0;
}

#define POOL_TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        POOL_TEST(users_share_equally_then_their_connections),
        POOL_TEST(priorities_weigh_and_none_starves),
        POOL_TEST(long_job_does_not_hold_up_a_short_one),
        POOL_TEST(idle_connection_saves_no_credit),
        POOL_TEST(deadline_stops_a_job_between_pieces),
        POOL_TEST(cancel_stops_running_and_waiting_jobs),
        POOL_TEST(caller_helps_until_wanted_and_only_without_rivals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
