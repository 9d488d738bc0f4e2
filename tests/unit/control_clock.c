/* Stored deadlines, when the wall clock is far off. */
#include "tests/unit/control_rig.h"

#define YEAR_MS (365 * DAY_MS)

/* `huge` fits nowhere while `b` and `c` run. */
static const char cluster[] =
    "settings: {failover: 0, window: 1m, interval: 10s, cooldown: 1h}\n"
    "hosts: [{name: h1, cpus: 10, memory: 10GiB}, {name: h2, cpus: 10, memory: 10GiB}]\n"
    "vms: [{name: a, host: h1, vcpus: 1, memory: 1GiB},\n"
    "      {name: b, host: h2, vcpus: 1, memory: 2GiB, movable: never},\n"
    "      {name: c, host: h1, vcpus: 1, memory: 2GiB, movable: never},\n"
    "      {name: huge, vcpus: 1, memory: 8600MiB}]\n";

/* `huge` waits for an hour, and `a` has a cooldown of an hour. */
static Rig *rig_with_deadlines(void)
{
    Rig *rig = rig_new(MODE_ACTIVE, cluster);
    Submission huge = {
        .spec = rig_vm(rig, "huge")->spec, .xml = "<domain/>", .max_wait_ms = HOUR_MS};

    rig_run(rig, 5 * SECOND_MS);
    rig_do(rig, (Event){.type = EVENT_SUBMIT, .submission = &huge});
    rig_do(rig, (Event){.type = EVENT_MIGRATE, .request.vm = "a", .request.hosts = HOSTS("h2")});
    rig_run(rig, 5 * SECOND_MS);
    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, MINUTE_MS);
    return rig;
}

static void assert_deadlines(Rig *rig, bool pending)
{
    g_autoptr(GPtrArray) requests = controller_requests(rig->controller);
    g_autoptr(Snapshot) snapshot = controller_snapshot(rig->controller, rig->now);

    ck_assert_int_eq(requests->len, 1);
    ck_assert_int_eq(((StartRequestInfo *)requests->pdata[0])->state,
                     pending ? REQUEST_WAITING : REQUEST_FAILED);
    ck_assert_int_eq(snapshot->vms[snapshot_find_vm(snapshot, "a", NULL)].cooldown_ms > 0, pending);
}

static void restart_after(Rig *rig, int64_t gap_ms)
{
    rig->now.wall_ms += gap_ms;
    rig_restart(rig);
    rig_run(rig, MINUTE_MS);
}

START_TEST(deadlines_outlast_restarts_with_a_wrong_clock_and_then_end_on_time)
{
    g_autoptr(Rig) rig = rig_with_deadlines();
    const int64_t gaps_ms[] = {YEAR_MS, 0, -2 * YEAR_MS, 0, YEAR_MS};

    for (size_t i = 0; i < G_N_ELEMENTS(gaps_ms); i++) {
        restart_after(rig, gaps_ms[i]);
        assert_deadlines(rig, true);
    }
    rig_run(rig, HOUR_MS);
    assert_deadlines(rig, false);
}

START_TEST(deadlines_outlast_a_jump_of_the_clock_and_a_later_restart)
{
    g_autoptr(Rig) rig = rig_with_deadlines();

    rig->now.wall_ms += YEAR_MS;
    rig_run(rig, 20 * MINUTE_MS);
    restart_after(rig, 0);
    assert_deadlines(rig, true);
}

START_TEST(ordinary_downtime_counts_against_deadlines)
{
    g_autoptr(Rig) rig = rig_with_deadlines();

    restart_after(rig, 3 * DAY_MS);
    assert_deadlines(rig, false);
}

SUITE(control_clock, deadlines_outlast_restarts_with_a_wrong_clock_and_then_end_on_time,
      deadlines_outlast_a_jump_of_the_clock_and_a_later_restart,
      ordinary_downtime_counts_against_deadlines)
