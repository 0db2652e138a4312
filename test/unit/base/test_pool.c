/* The pool with real workers, whose errands take uneven times, fail, crash and are killed. */
#include "h5tools/base/pool.h"
#include "test/unit/suite.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#define ERRANDS 150U

struct log {
    uint64_t taken[6 * ERRANDS];
    size_t count, fail_at;
    size_t most_pending, last_described;
    int fatal_signal; /* How a multiple of 7 fails, or 0 for an error. */
};

/* Errand N has N % 3 parts before its last reply, which fails if N is a multiple of 7. */
static bool work(void *context, struct packet *errand, struct pool_reply *reply,
                 struct error *error)
{
    (void)context;
    uint64_t number = packet_take_number(errand);
    const int fatal_signal = (int)packet_take_number(errand);
    for (uint64_t part = 0, seed = number; part < number % 3; part++) {
        usleep((unsigned)(next_random(&seed) % 300));
        packet_put_number(&reply->packet, number);
        if (!pool_send_part(reply, error))
            return false;
    }
    packet_put_number(&reply->packet, number);
    if (number % 7 == 0 && fatal_signal) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGABRT, SIG_DFL);
        raise(fatal_signal);
    }
    return number % 7 != 0 || fail(error, "a multiple of 7");
}

static bool describe(void *context, size_t index, struct packet *errand)
{
    packet_put_number(errand, index);
    packet_put_number(errand, (uint64_t)((struct log *)context)->fatal_signal);
    return index % 10 != 9;
}

static bool describe_and_note(void *context, size_t index, struct packet *errand)
{
    ((struct log *)context)->last_described = index;
    return describe(context, index, errand);
}

static bool describe_fallback(void *context, size_t index, struct packet *errand)
{
    describe(context, 21 * index + 1, errand);
    return index % 14 != 0;
}

static bool take(void *context, const struct pool_result *result, struct error *error)
{
    struct log *const log = context;
    CU_ASSERT(result->outcome == POOL_CRASHED ||
              packet_take_number(result->packet) ==
                  (result->is_fallback ? 21 * result->index + 1 : result->index));
    CU_ASSERT_EQUAL(result->packet->taken, result->packet->bytes.count);
    if (result->outcome == POOL_FAILED)
        CU_ASSERT_STRING_EQUAL(result->failure, "a multiple of 7");
    CU_ASSERT(!log->most_pending || log->last_described < result->index + log->most_pending);
    log->taken[log->count++] = result->index * 4 + result->outcome;
    return log->count != log->fail_at || fail(error, "disk full");
}

static bool run(struct pool *pool, struct log *log, bool forbids_fork)
{
    struct error error;
    struct pool_errands errands = {ERRANDS,
                                   describe_and_note,
                                   take,
                                   log,
                                   describe_fallback,
                                   .forbids_fork = forbids_fork,
                                   .most_pending = log->most_pending};
    return pool_grow(pool, ERRANDS, &error) && pool_run(pool, &errands, &error);
}

static void expect(const uint64_t **next, size_t index, size_t parts, enum pool_outcome last)
{
    for (size_t part = 0; part <= parts; part++)
        CU_ASSERT_EQUAL(*(*next)++, index * 4 + (part < parts ? POOL_PART : last));
}

static void expect_whole_run(struct pool *pool, struct log log, bool forbids_fork)
{
    CU_ASSERT(run(pool, &log, forbids_fork));
    const uint64_t *next = log.taken;
    for (size_t index = 0; index < ERRANDS; index++) {
        if (index % 10 == 9)
            continue;
        expect(&next, index, index % 3,
               index % 7          ? POOL_DONE
               : log.fatal_signal ? POOL_CRASHED
                                  : POOL_FAILED);
        if (index % 14 == 7)
            expect(&next, index, 1, POOL_DONE);
    }
    CU_ASSERT_EQUAL(next, log.taken + log.count);
}

static struct pool *create(size_t workers)
{
    struct error error;
    return workers ? pool_create(workers, work, NULL, &error)
                   : pool_create_inline(work, NULL, &error);
}

static void results_come_in_order_even_after_a_run_that_failed(void)
{
    for (size_t workers = 0; workers <= 6; workers += 3) {
        struct pool *const pool = create(workers);
        for (size_t fail_at = 1; fail_at < 20; fail_at++) {
            struct log log = {.fail_at = fail_at};
            CU_ASSERT(!run(pool, &log, true) && log.count == fail_at);
        }
        expect_whole_run(pool, (struct log){0}, true);
        pool_destroy(pool);
    }
}

static void a_crash_costs_only_its_errand(void)
{
    struct pool *const pool = create(3);
    expect_whole_run(pool, (struct log){.fatal_signal = SIGABRT}, true);
    pool_destroy(pool);
}

static void a_killed_worker_is_replaced_if_the_pool_may_fork(void)
{
    struct pool *const pool = create(3);
    CU_ASSERT(!run(pool, &(struct log){.fatal_signal = SIGKILL}, true));
    expect_whole_run(pool, (struct log){.fatal_signal = SIGKILL}, false);
    pool_destroy(pool);
}

static void workers_get_no_further_ahead_than_asked(void)
{
    struct pool *const pool = create(3);
    for (size_t most = 1; most <= 4; most++)
        expect_whole_run(pool, (struct log){.most_pending = most}, true);
    pool_destroy(pool);
}

CU_TestInfo suite_tests[] = {
    TEST(results_come_in_order_even_after_a_run_that_failed),
    TEST(a_crash_costs_only_its_errand),
    TEST(a_killed_worker_is_replaced_if_the_pool_may_fork),
    TEST(workers_get_no_further_ahead_than_asked),
    CU_TEST_INFO_NULL,
};
