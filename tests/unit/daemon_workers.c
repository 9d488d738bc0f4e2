/* The worker pool: lanes, timeouts, job_commit() and leases. */
#include "daemon/runtime/workers.h"
#include "tests/unit/suite.h"

/* A job that blocks, as on a frozen host, until `unblocked` is set. */
typedef struct {
    bool commit_first;
    bool commit_after;
    bool fails;
    Lease *lease;
    int began, unblocked, acted, released; /* atomic */
    int dones;
    Result result;
    char message[128];
} Probe;

static void wait_for(int *flag)
{
    while (!g_atomic_int_get(flag))
        g_usleep(1000);
}

static bool work(Job *job, void *data, GError **error)
{
    Probe *probe = data;
    if (probe->commit_first && !job_commit(job, error))
        return false;
    g_atomic_int_set(&probe->began, 1);
    wait_for(&probe->unblocked);
    if (probe->commit_after && !job_commit(job, error))
        return false;
    g_atomic_int_set(&probe->acted, 1);
    return !probe->fails || error_set(error, ERROR_FAILED, "it broke");
}

static void done(void *data, Result result, const GError *error)
{
    Probe *probe = data;
    probe->dones++;
    probe->result = result;
    g_strlcpy(probe->message, error ? error->message : "", sizeof probe->message);
}

static void release(void *data)
{
    g_atomic_int_set(&((Probe *)data)->released, 1);
}

static Job *submit(Workers *workers, Probe *probe, const char *lane, int64_t timeout_ms)
{
    return workers_submit(workers,
                          &(JobSpec){lane, timeout_ms, probe->lease, work, done, release, probe});
}

static void run_until_done(const Probe *probe)
{
    while (!probe->dones)
        uv_run(uv_default_loop(), UV_RUN_ONCE);
}

static void finish(Workers *workers)
{
    ck_assert(workers_close(workers, 10000));
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

START_TEST(a_job_cannot_commit_once_its_lease_is_over)
{
    Workers *workers = workers_new(uv_default_loop(), 4, 4);
    g_autoptr(Lease) lease = lease_new(INT64_MAX);
    Probe early = {.unblocked = 1, .commit_after = true, .lease = lease};
    Probe late = {.commit_after = true, .lease = lease};
    submit(workers, &early, "h1", 0);
    submit(workers, &late, "h1", 0);
    run_until_done(&early);
    lease_extend(lease, lease_clock_ms());
    lease_extend(lease, INT64_MAX); /* too late */
    g_atomic_int_set(&late.unblocked, 1);
    run_until_done(&late);
    ck_assert(early.acted && !late.acted);
    ck_assert_int_eq(late.result, RESULT_REFUSED);
    finish(workers);
}
END_TEST

START_TEST(a_failure_is_a_refusal_only_before_the_commit)
{
    Workers *workers = workers_new(uv_default_loop(), 4, 4);
    Probe fine = {.unblocked = 1}, early = {.unblocked = 1, .fails = true};
    Probe late = {.unblocked = 1, .fails = true, .commit_first = true};
    submit(workers, &fine, "h1", 0);
    submit(workers, &early, "h1", 0);
    submit(workers, &late, "h1", 0);
    run_until_done(&fine);
    run_until_done(&early);
    run_until_done(&late);
    ck_assert_int_eq(fine.result, RESULT_DONE);
    ck_assert_int_eq(early.result, RESULT_REFUSED);
    ck_assert_int_eq(late.result, RESULT_FAILED);
    ck_assert_str_eq(late.message, "it broke");
    finish(workers);
}
END_TEST

START_TEST(a_full_lane_holds_up_no_other)
{
    Workers *workers = workers_new(uv_default_loop(), 4, 1);
    Probe stuck = {0}, behind = {.unblocked = 1}, elsewhere = {.unblocked = 1};
    submit(workers, &stuck, "h1", 0);
    submit(workers, &behind, "h1", 0);
    submit(workers, &elsewhere, "h2", 0);
    run_until_done(&elsewhere);
    ck_assert(!g_atomic_int_get(&behind.began));

    g_atomic_int_set(&stuck.unblocked, 1);
    run_until_done(&behind);
    ck_assert_int_eq(behind.result, RESULT_DONE);
    finish(workers);
}
END_TEST

START_TEST(an_abandoned_job_never_acts_and_still_counts_as_a_thread)
{
    Workers *workers = workers_new(uv_default_loop(), 1, 1);
    Probe stuck = {.commit_after = true}, other = {.unblocked = 1};
    submit(workers, &stuck, "h1", 1);
    wait_for(&stuck.began);
    submit(workers, &other, "h2", 300);
    run_until_done(&other);
    ck_assert_int_eq(stuck.result, RESULT_REFUSED);
    assert_contains(stuck.message, "no answer from h1");
    ck_assert_int_eq(other.result, RESULT_REFUSED);
    ck_assert(!stuck.released);

    g_atomic_int_set(&stuck.unblocked, 1);
    finish(workers);
    ck_assert(stuck.released && !stuck.acted && !other.began);
    ck_assert_int_eq(stuck.dones, 1);
}
END_TEST

START_TEST(a_committed_job_cannot_be_withdrawn)
{
    Workers *workers = workers_new(uv_default_loop(), 4, 4);
    Probe committed = {.commit_first = true}, undecided = {.commit_after = true};
    Job *first = submit(workers, &committed, NULL, 1);
    Job *second = submit(workers, &undecided, NULL, 0);
    wait_for(&committed.began);
    ck_assert(!job_withdraw(first, "no"));
    ck_assert(job_withdraw(second, "no"));
    ck_assert_str_eq(undecided.message, "no");

    Probe clock = {0};
    submit(workers, &clock, NULL, 1);
    run_until_done(&clock);
    ck_assert_int_eq(committed.dones, 0);

    clock.unblocked = committed.unblocked = undecided.unblocked = 1;
    finish(workers);
    ck_assert_int_eq(committed.result, RESULT_DONE);
    ck_assert(!undecided.acted);
}
END_TEST

START_TEST(closing_leaves_a_stuck_thread_behind)
{
    Workers *workers = workers_new(uv_default_loop(), 4, 4);
    Probe stuck = {.commit_after = true};
    submit(workers, &stuck, "h1", 0);
    ck_assert(!workers_close(workers, 10));
    ck_assert_int_eq(stuck.result, RESULT_REFUSED);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);

    g_atomic_int_set(&stuck.unblocked, 1);
    wait_for(&stuck.released);
    ck_assert(!stuck.acted);
    ck_assert_int_eq(stuck.dones, 1);
}
END_TEST

SUITE(daemon_workers, a_job_cannot_commit_once_its_lease_is_over,
      a_failure_is_a_refusal_only_before_the_commit, a_full_lane_holds_up_no_other,
      an_abandoned_job_never_acts_and_still_counts_as_a_thread, a_committed_job_cannot_be_withdrawn,
      closing_leaves_a_stuck_thread_behind)
