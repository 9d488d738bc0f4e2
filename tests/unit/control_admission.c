#include "tests/unit/control_rig.h"

#include "control/queue/admission.h"

/* VMs with no host are not reported, and are there to be submitted. Either x or y fits. */
static const char tight[] = "settings: {failover: 0, window: 1m, interval: 10s}\n"
                            "hosts: [{name: h1, cpus: 10, memory: 10GiB}]\n"
                            "vms: [{name: a, host: h1, vcpus: 1, memory: 2GiB},\n"
                            "      {name: x, vcpus: 1, memory: 5GiB},\n"
                            "      {name: y, vcpus: 1, memory: 5GiB},\n"
                            "      {name: huge, vcpus: 1, memory: 11GiB}]\n";

static Rig *reporting_rig(void)
{
    Rig *rig = rig_new(MODE_ACTIVE, tight);

    rig_run(rig, 5 * SECOND_MS);
    return rig;
}

static char *submit_as(Rig *rig, const char *name, const char *token)
{
    Submission submission = {
        .spec = rig_vm(rig, name)->spec,
        .xml = "<domain/>",
        .token = token,
        .max_wait_ms = 5 * MINUTE_MS,
    };

    return rig_send(rig, (Event){.type = EVENT_SUBMIT, .submission = &submission});
}

static int64_t submit(Rig *rig, const char *name)
{
    ck_assert_pstr_eq(submit_as(rig, name, name), NULL);
    return rig->id;
}

static const StartRequestInfo *request_at(Rig *rig, guint n)
{
    g_autoptr(GPtrArray) requests = controller_requests(rig->controller);

    ck_assert_int_lt(n, requests->len);
    return requests->pdata[n];
}

START_TEST(two_requests_cannot_take_the_same_room)
{
    g_autoptr(Rig) rig = reporting_rig();

    submit(rig, "x");
    submit(rig, "y");
    rig_run(rig, 20 * SECOND_MS);
    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, 10 * MINUTE_MS);
    assert_trace(rig, "5s start x h1\n25s finish x h1\n");
    ck_assert_int_eq(request_at(rig, 0)->state, REQUEST_STARTED);
    ck_assert_int_eq(request_at(rig, 1)->state, REQUEST_FAILED);
    assert_contains(request_at(rig, 1)->detail, "it was not started within 5m: ");
    assert_contains(request_at(rig, 1)->detail, "5 GiB");
}
END_TEST

START_TEST(a_retry_starts_no_second_copy_even_over_a_restart)
{
    g_autoptr(Rig) rig = reporting_rig();
    int64_t id = submit(rig, "x");

    rig_restart(rig);
    ck_assert_int_eq(submit(rig, "x"), id);
    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, 5 * SECOND_MS);
    rig_restart(rig);
    ck_assert_int_eq(submit(rig, "x"), id);
    rig_run(rig, MINUTE_MS);
    ck_assert_int_eq(submit(rig, "x"), id);
    assert_trace(rig, "5s start x h1\n6s finish x h1\n");
}
END_TEST

START_TEST(a_vm_that_has_gone_may_be_submitted_afresh)
{
    g_autoptr(Rig) rig = reporting_rig();
    int64_t id = submit(rig, "x");

    rig_end_call(rig, true, RESULT_DONE);
    rig_vm(rig, "x")->host = NO_HOST;
    rig_run(rig, 20 * SECOND_MS);
    ck_assert_int_gt(submit(rig, "x"), id);
}
END_TEST

static Rig *rig_with_started_vm(void)
{
    Rig *rig = rig_new(MODE_ACTIVE, "settings: {failover: 0, window: 1m, interval: 10s}\n"
                                    "hosts: [{name: h1, cpus: 10, memory: 10GiB},\n"
                                    "        {name: h2, cpus: 10, memory: 1GiB}]\n"
                                    "vms: [{name: x, vcpus: 1, memory: 5GiB}]\n");

    rig_run(rig, 5 * SECOND_MS);
    submit(rig, "x");
    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, 20 * SECOND_MS);
    return rig;
}

static void assert_retry_refused(Rig *rig, const char *part)
{
    g_autofree char *refusal = submit_as(rig, "x", "x");

    ck_assert_ptr_nonnull(refusal);
    assert_contains(refusal, part);
}

START_TEST(a_retry_for_a_vm_that_has_stopped_is_not_told_started)
{
    g_autoptr(Rig) rig = rig_with_started_vm();

    rig_vm(rig, "x")->state = VM_STOPPED;
    rig_run(rig, 20 * SECOND_MS);
    assert_retry_refused(rig, "started x, which has since stopped; start it on h1");
}
END_TEST

START_TEST(a_retry_for_a_vm_on_a_silent_host_is_not_told_started)
{
    g_autoptr(Rig) rig = rig_with_started_vm();

    rig->hosts[0].silent = true;
    rig_run(rig, 2 * MINUTE_MS);
    assert_retry_refused(rig, "h1 is silent, so whether it still runs is unknown");
    rig_restart(rig);
    rig_run(rig, 2 * MINUTE_MS);
    assert_retry_refused(rig, "h1 is silent");
}
END_TEST

START_TEST(a_vm_that_has_gone_is_started_again_once_no_silent_host_can_have_it)
{
    g_autoptr(Rig) rig = rig_with_started_vm();

    rig->hosts[1].silent = true;
    rig_vm(rig, "x")->host = NO_HOST;
    rig_run(rig, 2 * MINUTE_MS);
    assert_retry_refused(rig, "h2 is silent");
    rig_do(rig, (Event){.type = EVENT_RESUME, .request.accept_silence = true});
    submit(rig, "x");
    rig_run(rig, 20 * SECOND_MS);
    ck_assert_int_eq(rig_count(rig->trace, "start x h1"), 2);
}
END_TEST

START_TEST(the_queue_survives_a_restart)
{
    g_autoptr(Rig) rig = reporting_rig();

    submit(rig, "x");
    rig_end_call(rig, true, RESULT_DONE);
    submit(rig, "y");
    rig_restart(rig);
    rig_vm(rig, "x")->state = VM_STOPPED;
    rig_run(rig, 20 * SECOND_MS);
    assert_trace(rig, "5s start x h1\n5s finish x h1\n10s start y h1\n");
}
END_TEST

START_TEST(what_can_never_run_is_refused_at_once)
{
    g_autoptr(Rig) rig = reporting_rig();
    g_autofree char *too_big = submit_as(rig, "huge", "1");
    g_autofree char *taken = submit_as(rig, "a", "2");
    g_autoptr(GPtrArray) requests = controller_requests(rig->controller);

    assert_contains(too_big, "11 GiB");
    assert_contains(taken, "a on h1 already has that");
    ck_assert_int_eq(requests->len, 0);
}
END_TEST

START_TEST(a_start_whose_outcome_is_unknown_is_not_repeated)
{
    g_autoptr(Rig) rig = reporting_rig();

    submit(rig, "x");
    rig->hosts[0].unreachable = true;
    rig_end_call(rig, false, RESULT_FAILED);
    rig_run(rig, HOUR_MS);
    assert_trace(rig, "5s start x h1\n");
    ck_assert_int_eq(request_at(rig, 0)->state, REQUEST_STARTING);
}
END_TEST

START_TEST(a_withdrawn_request_is_not_started)
{
    g_autoptr(Rig) rig = reporting_rig();

    rig_do(rig, (Event){.type = EVENT_PAUSE});
    submit(rig, "x");
    rig_do(rig, (Event){.type = EVENT_WITHDRAW, .request.vm = "x"});
    rig_do(rig, (Event){.type = EVENT_RESUME});
    rig_run(rig, MINUTE_MS);
    assert_trace(rig, "");
    ck_assert_int_eq(request_at(rig, 0)->state, REQUEST_CANCELLED);
}
END_TEST

START_TEST(the_queue_is_bounded)
{
    g_autoptr(Rig) rig = reporting_rig();
    GPtrArray *tickets = rig->controller->start_requests;
    Submission one_more = {.spec = rig_vm(rig, "y")->spec, .xml = "<domain/>"};

    rig_do(rig, (Event){.type = EVENT_PAUSE});
    submit(rig, "x");

    /* One request stands for all, since each real one is compared with every other. */
    while (tickets->len < ADMISSION_MAX_WAITING)
        g_ptr_array_add(tickets, tickets->pdata[0]);
    rig_assert_refused(rig, (Event){.type = EVENT_SUBMIT, .submission = &one_more},
                       "10000 VMs are waiting, which is the limit");
    while (tickets->len > 1)
        g_ptr_array_steal_index(tickets, tickets->len - 1);
    submit(rig, "y");
}
END_TEST

SUITE(control_admission, a_retry_for_a_vm_that_has_stopped_is_not_told_started,
      a_retry_for_a_vm_on_a_silent_host_is_not_told_started,
      a_vm_that_has_gone_is_started_again_once_no_silent_host_can_have_it, the_queue_is_bounded,
      two_requests_cannot_take_the_same_room, a_retry_starts_no_second_copy_even_over_a_restart,
      a_vm_that_has_gone_may_be_submitted_afresh, the_queue_survives_a_restart,
      what_can_never_run_is_refused_at_once, a_start_whose_outcome_is_unknown_is_not_repeated,
      a_withdrawn_request_is_not_started)
