/* The dispatcher against a crew whose workers answer in a seeded, shuffled order. */
#include "h5tools/commands/merge/dispatch.h"
#include "test/unit/suite.h"

#define WORKERS 5U
#define TASKS 300U

struct shuffled_crew {
    struct crew crew;
    uint64_t seed;
    struct {
        uint64_t number, replies_left;
    } workers[WORKERS];
    uint64_t taken[4 * TASKS];
    size_t taken_count, fail_at;
};

/* Task N has N % 3 parts before its last reply, which fails if N is a multiple of 7. */
static bool describe(void *context, size_t index, bool is_second_try, struct task *task)
{
    (void)context;
    task->job_file = "job";
    task->job_file_version = is_second_try ? 21 * index + 1 : index;
    return index % 10 != 9 && (!is_second_try || index % 14 != 0);
}

static bool send_task(struct crew *crew, size_t worker, const struct packet *packet,
                      struct error *error)
{
    (void)error;
    struct shuffled_crew *const shuffled = (struct shuffled_crew *)crew;
    struct packet copy = *packet;
    struct task task;
    CU_ASSERT(task_take(&copy, &task) && shuffled->workers[worker].replies_left == 0);
    shuffled->workers[worker].number = task.job_file_version;
    shuffled->workers[worker].replies_left = task.job_file_version % 3 + 1;
    return true;
}

static size_t busy_count(const struct shuffled_crew *shuffled)
{
    size_t count = 0;
    for (size_t worker = 0; worker < WORKERS; worker++)
        count += shuffled->workers[worker].replies_left > 0;
    return count;
}

static bool has_reply(struct crew *crew)
{
    struct shuffled_crew *const shuffled = (struct shuffled_crew *)crew;
    return busy_count(shuffled) > 0 && next_random(&shuffled->seed) % 4 != 0;
}

static bool receive(struct crew *crew, size_t *worker, struct packet *reply, struct error *error)
{
    struct shuffled_crew *const shuffled = (struct shuffled_crew *)crew;
    CU_ASSERT_FATAL(busy_count(shuffled) > 0);
    while (*worker == ANY_WORKER || shuffled->workers[*worker].replies_left == 0)
        *worker = next_random(&shuffled->seed) % WORKERS;
    const uint64_t number = shuffled->workers[*worker].number;
    const bool is_last = --shuffled->workers[*worker].replies_left == 0;
    packet_reset(reply, 0, error);
    if (is_last && number % 7 == 0)
        return true; /* As after a crash. */
    packet_put_number(reply, is_last ? REPLY_LAST : REPLY_PART);
    packet_put_number(reply, number);
    return true;
}

static bool take(void *context, const struct reply *reply, struct error *error)
{
    struct shuffled_crew *const shuffled = context;
    CU_ASSERT(reply->failure || packet_take_number(reply->packet) == reply->task.job_file_version);
    shuffled->taken[shuffled->taken_count++] = reply->index * 3 + reply->kind;
    return shuffled->taken_count != shuffled->fail_at || fail(error, "disk full");
}

static bool run(struct shuffled_crew *shuffled)
{
    struct error error;
    shuffled->crew = (struct crew){WORKERS, send_task, has_reply, receive};
    return dispatch_run(&shuffled->crew, &(struct dispatch){TASKS, describe, take, shuffled},
                        &error);
}

static void expect_replies(const uint64_t **next, size_t index, size_t parts, enum reply_kind last)
{
    for (size_t part = 0; part <= parts; part++)
        CU_ASSERT_EQUAL(*(*next)++, index * 3 + (part < parts ? REPLY_PART : last));
}

static void replies_come_in_order_with_each_second_try_in_its_place(void)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct shuffled_crew shuffled = {.seed = seed};
        CU_ASSERT(run(&shuffled));
        const uint64_t *next = shuffled.taken;
        for (size_t index = 0; index < TASKS; index++) {
            if (index % 10 == 9)
                continue;
            expect_replies(&next, index, index % 3, index % 7 ? REPLY_LAST : REPLY_FAILED);
            if (index % 14 == 7)
                expect_replies(&next, index, 1, REPLY_LAST);
        }
        CU_ASSERT_EQUAL(next, shuffled.taken + shuffled.taken_count);
    }
}

static void a_failure_leaves_every_worker_idle(void)
{
    for (size_t fail_at = 1; fail_at < 100; fail_at++) {
        struct shuffled_crew shuffled = {.seed = fail_at, .fail_at = fail_at};
        CU_ASSERT(!run(&shuffled) && shuffled.taken_count == fail_at && busy_count(&shuffled) == 0);
    }
}

CU_TestInfo suite_tests[] = {
    TEST(replies_come_in_order_with_each_second_try_in_its_place),
    TEST(a_failure_leaves_every_worker_idle),
    CU_TEST_INFO_NULL,
};
