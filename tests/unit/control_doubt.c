/* What the controller does when it cannot see the whole cluster, or sees a VM more than once. */
#include "base/strings.h"
#include "tests/unit/control_rig.h"

/* x has no host, and is there to be submitted. */
static const char roomy[] = "settings: {failover: 0, window: 1m, interval: 10s, tolerance: 1,\n"
                            "           migration: {timeout: 5s}, power: {require_test: false}}\n"
                            "hosts: [{name: h1, cpus: 10, memory: 10GiB},\n"
                            "        {name: h2, cpus: 10, memory: 10GiB},\n"
                            "        {name: h3, cpus: 10, memory: 10GiB},\n"
                            "        {name: h4, cpus: 10, memory: 10GiB, can_power: true}]\n"
                            "vms: [{name: a, host: h1, vcpus: 1, memory: 6GiB},\n"
                            "      {name: b, host: h2, vcpus: 1, memory: 1GiB},\n"
                            "      {name: c, host: h2, vcpus: 1, memory: 6GiB},\n"
                            "      {name: x, vcpus: 1, memory: 1GiB}]\n";

enum {
    H1,
    H2,
    H3,
    H4
};

static Rig *warm_rig(void)
{
    Rig *rig = rig_new(MODE_ACTIVE, roomy);

    rig_run(rig, 65 * SECOND_MS);
    return rig;
}

static void copy_to(Rig *rig, const char *name, int host, VmState state)
{
    snapshot_add_vm(rig->world, vm_make(vm_spec_ref(rig_vm(rig, name)->spec), host))->state = state;
}

static Event migration(const char *vm, const char *host)
{
    return (Event){.type = EVENT_MIGRATE, .request.vm = vm, .request.host = host};
}

static Submission submission_of_x(Rig *rig, bool own_uuid)
{
    return (Submission){.spec = rig_vm(rig, "x")->spec,
                        .xml = "<domain/>",
                        .token = "x",
                        .own_uuid = own_uuid,
                        .max_wait_ms = INT64_MAX};
}

static void assert_retry_of_x_is_refused(Rig *rig)
{
    Submission submission = submission_of_x(rig, false);

    rig_assert_refused(rig, (Event){.type = EVENT_SUBMIT, .submission = &submission},
                       "request 1 started x, but");
}

static void submit_x(Rig *rig, bool own_uuid)
{
    Submission submission = submission_of_x(rig, own_uuid);

    rig_do(rig, (Event){.type = EVENT_SUBMIT, .submission = &submission});
    rig_run(rig, SECOND_MS);
}

START_TEST(a_restart_does_not_end_a_suspected_partition_but_the_operator_does)
{
    g_autoptr(Rig) rig = warm_rig();

    rig->hosts[H2].silent = rig->hosts[H3].silent = true;
    rig_restart(rig);
    rig_run(rig, 50 * SECOND_MS);
    rig_assert_refused(rig, migration("a", "h4"), "waits for reports from 2 of 4 hosts");
    ck_assert_int_eq(rig_count(rig->log, "fell silent together"), 0);
    rig_run(rig, 5 * MINUTE_MS);
    ck_assert_int_eq(rig_count(rig->log, "2 of 4 hosts fell silent together"), 1);

    rig_do(rig, (Event){.type = EVENT_RESUME, .request.accept_silence = true});
    rig_restart(rig);
    rig_run(rig, 10 * SECOND_MS);
    rig_do(rig, migration("a", "h4"));
}
END_TEST

START_TEST(an_ordinary_restart_raises_no_alarm)
{
    g_autoptr(Rig) rig = warm_rig();

    g_string_truncate(rig->log, 0);
    rig_restart(rig);
    rig_run(rig, 5 * MINUTE_MS);
    ck_assert_str_eq(rig->log->str, "");
}
END_TEST

START_TEST(an_open_move_keeps_its_room_though_its_source_is_silent_after_a_restart)
{
    g_autoptr(Rig) rig = warm_rig();

    rig_do(rig, migration("a", "h3"));
    rig_vm(rig, "a")->migrating_to = NO_HOST;
    rig->hosts[H1].silent = rig->hosts[H1].unreachable = true;
    rig_restart(rig);
    rig_run(rig, 10 * SECOND_MS);
    rig_assert_refused(rig, migration("c", "h3"), "4 GiB left");
}
END_TEST

START_TEST(a_move_may_end_before_any_host_has_reported_its_vm)
{
    g_autoptr(Rig) rig = warm_rig();

    rig_do(rig, migration("a", "h3"));

    /* As stored by a release that did not keep the VM with its move. */
    GString *record = g_string_new(g_hash_table_lookup(rig->store, "task/1"));

    ck_assert_int_eq(g_string_replace(record, "'guest':", "'other':", 0), 1);
    g_hash_table_replace(rig->store, g_strdup("task/1"), g_string_free(record, false));
    rig->hosts[H1].silent = rig->hosts[H3].silent = true;
    rig_restart(rig);
    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, MINUTE_MS);
    assert_contains(rig->log->str, "#1 done");
}
END_TEST

START_TEST(a_host_with_a_third_copy_takes_no_vm)
{
    g_autoptr(Rig) rig = warm_rig();

    copy_to(rig, "a", H3, VM_RUNNING);
    copy_to(rig, "a", H4, VM_RUNNING);
    rig_run(rig, MINUTE_MS);
    rig_assert_refused(rig, migration("c", "h3"), "h3");
    rig_assert_refused(rig, migration("c", "h4"), "h4");
}
END_TEST

START_TEST(a_hosts_silence_does_not_clear_a_second_copy)
{
    g_autoptr(Rig) rig = warm_rig();

    copy_to(rig, "b", H3, VM_RUNNING);
    rig_run(rig, MINUTE_MS);
    rig->hosts[H3].silent = true;
    rig_run(rig, 5 * MINUTE_MS);
    rig_restart(rig);
    rig_run(rig, MINUTE_MS);
    rig_do(rig, (Event){.type = EVENT_RESUME});
    rig_assert_refused(rig, migration("b", "h4"), "it runs on two hosts");

    g_autoptr(Status) status = controller_status(rig->controller, rig->now);

    ck_assert_int_eq(status->alarms->len, 1);
    rig_do(rig, (Event){.type = EVENT_RESUME, .request.accept_silence = true});
    rig_do(rig, migration("b", "h4"));
}
END_TEST

START_TEST(a_copy_that_appears_during_the_check_stops_the_move)
{
    g_autoptr(Rig) rig = warm_rig();

    rig->holds_inspections = true;
    rig_do(rig, migration("b", "h4"));
    copy_to(rig, "b", H3, VM_RUNNING);
    rig_run(rig, 10 * SECOND_MS);
    rig_release_held(rig);
    assert_trace(rig, "");
    assert_contains(rig->log->str, "the guest has appeared on another host");
}
END_TEST

START_TEST(after_a_stall_it_checks_for_silence_before_it_moves_a_vm)
{
    g_autoptr(Rig) rig = warm_rig();
    g_autoptr(Report) report = report_new();

    rig->holds_inspections = true;
    rig_do(rig, migration("b", "h4"));
    rig->now.ms += 40 * SECOND_MS;
    report->sampled_ms = rig->now.ms;
    report->interval_ms = RIG_REPORT_MS;
    rig_do_without_tick(
        rig, (Event){.type = EVENT_REPORT, .reported.host = "h4", .reported.report = report});
    rig_release_held(rig);
    assert_trace(rig, "");
    assert_contains(rig->log->str, "#1 dropped: migrate b from h2 to h4: 3 of 4 hosts fell silent");
}
END_TEST

START_TEST(a_late_report_counts_unless_its_own_host_has_been_asked_since)
{
    g_autoptr(Rig) rig = warm_rig();
    g_autoptr(Report) report = report_new();

    report->sampled_ms = rig->now.ms - SECOND_MS;
    report->interval_ms = RIG_REPORT_MS;
    report_add_vm(report, rig_vm(rig, "b")->spec, VM_RUNNING);
    rig_do(rig, migration("b", "h4"));
    rig_end_call(rig, true, RESULT_DONE);
    rig_do(rig, (Event){.type = EVENT_REPORT, .reported.host = "h2", .reported.report = report});
    rig_do(rig, migration("b", "h4"));
    ck_assert_int_eq(rig_count(rig->trace, "migrate b"), 1); /* it is known to be there */
    rig_do(rig, (Event){.type = EVENT_REPORT, .reported.host = "h3", .reported.report = report});
    rig_assert_refused(rig, migration("b", "h1"), "seen on two hosts");
}
END_TEST

START_TEST(a_report_that_is_itself_too_old_does_not_lift_the_hold)
{
    g_autoptr(Rig) rig = warm_rig();
    g_autoptr(Report) report = report_new();

    report->sampled_ms = rig->now.ms;
    report->interval_ms = RIG_REPORT_MS;
    rig->hosts[H2].silent = rig->hosts[H3].silent = true;
    rig_run(rig, MINUTE_MS);
    rig_do_without_tick(
        rig, (Event){.type = EVENT_REPORT, .reported.host = "h2", .reported.report = report});
    rig_assert_refused(rig, migration("a", "h4"), "2 of 4 hosts fell silent together");
}
END_TEST

START_TEST(the_removal_of_a_definition_does_not_hide_a_copy_that_runs_there)
{
    g_autoptr(Rig) rig = warm_rig();
    g_autoptr(Report) report = report_new();

    rig_do(rig, migration("b", "h4"));
    rig->finish_ms = 2 * SECOND_MS;
    report->sampled_ms = rig->now.ms + SECOND_MS;
    report->interval_ms = RIG_REPORT_MS;
    report_add_vm(report, rig_vm(rig, "b")->spec, VM_RUNNING);
    rig_end_call(rig, true, RESULT_DONE);
    rig_do(rig, (Event){.type = EVENT_REPORT, .reported.host = "h2", .reported.report = report});
    rig_assert_refused(rig, migration("b", "h1"), "seen on two hosts");
}
END_TEST

START_TEST(a_host_stays_on_while_its_vm_moves_to_a_host_that_a_reload_removed)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, roomy);
    g_autoptr(ControlConfig) smaller =
        control_config_new(rig->config->settings, rig->config->policy);

    rig_vm(rig, "b")->host = H4;
    rig_run(rig, 65 * SECOND_MS);
    rig_do(rig, migration("b", "h3"));
    rig_vm(rig, "b")->host = H3; /* it has arrived, and placerd does not know yet */
    smaller->mode = MODE_ACTIVE;
    for (int i = H1; i <= H4; i++) {
        if (i != H3)
            control_config_add_host(smaller, rig->world->hosts[i].spec);
    }
    rig_do(rig, (Event){.type = EVENT_CONFIGURE, .config = smaller});
    rig_run(rig, 5 * SECOND_MS);
    rig_do(rig, (Event){.type = EVENT_POWER_OFF, .request.host = "h4"});
    assert_trace(rig, "65s migrate b h4>h3\n70s abort b h4>h3\n");
    rig_end_call(rig, true, RESULT_DONE);
    assert_trace(rig, "70s finish b h4>h3\n70s off h4\n");
}
END_TEST

START_TEST(the_alarm_about_a_paused_vm_outlasts_a_restart)
{
    g_autoptr(Rig) rig = warm_rig();

    rig_do(rig, migration("b", "h4"));
    rig_vm(rig, "b")->state = VM_PAUSED;
    rig_end_call(rig, true, RESULT_FAILED);
    rig->hosts[H4].silent = true;
    rig_restart(rig);
    rig_run(rig, 2 * HOUR_MS);
    rig->hosts[H4].silent = false;
    rig_run(rig, MINUTE_MS);

    g_autoptr(Status) status = controller_status(rig->controller, rig->now);

    ck_assert_int_eq(status->alarms->len, 1);
    assert_contains(status->alarms->pdata[0], "#1 left b paused on h4");

    /* A later pause is somebody else's. */
    rig_vm(rig, "b")->state = VM_RUNNING;
    rig_run(rig, MINUTE_MS);
    rig_vm(rig, "b")->state = VM_PAUSED;
    rig_run(rig, MINUTE_MS);

    g_autoptr(Status) later = controller_status(rig->controller, rig->now);

    ck_assert_int_eq(later->alarms->len, 0);
}
END_TEST

START_TEST(a_restored_move_is_aborted_once_when_its_target_stops_answering)
{
    g_autoptr(Rig) rig = warm_rig();

    rig_do(rig, migration("b", "h4"));
    rig_restart(rig);
    rig->hosts[H4].unreachable = true;
    rig_run(rig, MINUTE_MS);
    assert_trace(rig, "65s migrate b h2>h4\n66s abort b h2>h4\n");
}
END_TEST

START_TEST(a_move_that_ran_between_the_two_halves_of_an_inspection_is_not_taken_for_a_second_copy)
{
    g_autoptr(Rig) rig = warm_rig();
    const DomainStatus running = {.state = DOMAIN_RUNNING, .persistent = true};

    rig_do(rig, migration("b", "h4"));
    rig->holds_inspections = true;
    rig_restart(rig);
    rig_end_call(rig, true, RESULT_DONE);
    rig_do(rig, (Event){.type = EVENT_INSPECTED,
                        .id = rig->held->id,
                        .inspected.source = running,
                        .inspected.target = running});
    rig_release_held(rig);
    rig_run(rig, 10 * SECOND_MS);
    assert_contains(rig->log->str, "#1 done");
    ck_assert_int_eq(rig_count(rig->log, "needs attention"), 0);
}
END_TEST

START_TEST(an_inspection_from_before_a_freeze_does_not_count_as_the_first_of_two)
{
    g_autoptr(Rig) rig = warm_rig();

    rig_do(rig, migration("b", "h4"));
    rig_vm(rig, "b")->migrating_to = NO_HOST;
    rig_restart(rig);
    rig->hosts[H2].unreachable = true;
    rig_run(rig, 4 * SECOND_MS);
    rig->hosts[H2].unreachable = false;
    rig_run(rig, 3 * SECOND_MS);
    rig_vm(rig, "b")->migrating_to = H4;
    rig_end_call(rig, true, RESULT_DONE);
    rig_run(rig, 10 * SECOND_MS);
    assert_contains(rig->log->str, "#1 done");
}
END_TEST

START_TEST(an_answer_that_a_stall_held_up_ends_no_move)
{
    g_autoptr(Rig) rig = warm_rig();
    const DomainStatus running = {.state = DOMAIN_RUNNING, .persistent = true};
    const DomainStatus absent = {.state = DOMAIN_ABSENT};

    rig_do(rig, migration("b", "h4"));
    rig->holds_inspections = true;
    rig_end_call(rig, false, RESULT_FAILED);
    rig->now.ms += 40 * SECOND_MS;
    rig_do_without_tick(rig, (Event){.type = EVENT_INSPECTED,
                                     .id = rig->held->id,
                                     .inspected.source = running,
                                     .inspected.target = absent});
    ck_assert_int_eq(rig_first_open_id(rig), 1);
    rig_release_held(rig);
    assert_contains(rig->log->str, "#1 failed");
}
END_TEST

START_TEST(a_transient_vm_goes_back_to_the_host_that_still_defines_it)
{
    g_autoptr(Rig) rig = warm_rig();

    rig->transient = true;
    copy_to(rig, "a", H3, VM_STOPPED);
    rig_run(rig, 10 * SECOND_MS);
    rig_do(rig, migration("a", "h3"));
    vm_clear(&rig->world->vms[--rig->world->vm_count]); /* the running VM takes up the definition */
    rig_end_call(rig, true, RESULT_DONE);
    ck_assert_int_eq(rig_count(rig->log, "#1 done"), 1);
}
END_TEST

START_TEST(no_vm_is_sent_to_its_own_old_saved_state)
{
    g_autoptr(Rig) rig = warm_rig();

    copy_to(rig, "a", H3, VM_STOPPED);

    Vm *old = &rig->world->vms[rig->world->vm_count - 1];
    g_autoptr(VmSpec) shared = old->spec;

    old->spec = vm_spec_copy(shared);
    strings_add(&old->spec->needs.blockers, BLOCKER_SAVED_STATE);
    rig_run(rig, 10 * SECOND_MS);
    rig_assert_refused(rig, migration("a", "h3"), "an old managed save image");
}
END_TEST

START_TEST(a_definition_keeps_its_host_on_while_the_vm_moves_elsewhere)
{
    g_autoptr(Rig) rig = warm_rig();

    copy_to(rig, "b", H4, VM_STOPPED);
    rig_run(rig, 10 * SECOND_MS);
    rig_do(rig, migration("b", "h3"));
    rig_assert_refused(rig, (Event){.type = EVENT_POWER_OFF, .request.host = "h4"},
                       "second definition");
}
END_TEST

START_TEST(a_vm_is_not_sent_to_a_leftover_definition_of_another_with_its_name)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, roomy);
    VmSpec *namesake = vm_spec_copy(rig_vm(rig, "b")->spec);

    replace_text(&namesake->uuid, "00000000-0000-4000-8000-000000000007");
    copy_to(rig, "b", H3, VM_STOPPED);
    snapshot_add_vm(rig->world, vm_make(namesake, H1))->state = VM_RUNNING;
    rig_run(rig, 65 * SECOND_MS);
    rig_assert_refused(rig, migration(namesake->uuid, "h3"), "defines a different VM of that name");
}
END_TEST

START_TEST(a_definition_is_not_sent_to_a_host_that_has_another)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, roomy);

    rig_vm(rig, "a")->state = VM_STOPPED;
    copy_to(rig, "a", H2, VM_STOPPED);
    rig_run(rig, 65 * SECOND_MS);
    rig_assert_refused(rig, migration("a", "h2"), "that host has another definition of it");
    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h3", "h4")});
    rig_do(
        rig,
        (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1"), .request.with_stopped = true});
    rig_run(rig, HOUR_MS);
    assert_contains(rig->log->str, "that host has another definition of it");
    ck_assert_int_eq(rig_count(rig->log, "failed"), 0);
}
END_TEST

START_TEST(a_host_stays_on_while_a_move_from_it_has_no_known_outcome)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, roomy);

    rig_vm(rig, "b")->state = VM_STOPPED;
    rig_vm(rig, "b")->host = H4;
    rig_run(rig, 65 * SECOND_MS);
    rig_do(rig, migration("b", "h3"));
    rig->hosts[H3].unreachable = true;
    rig_end_call(rig, true, RESULT_FAILED);
    rig_run(rig, MINUTE_MS);
    rig_assert_refused(rig, (Event){.type = EVENT_POWER_OFF, .request.host = "h4"}, "is unknown");
}
END_TEST

START_TEST(a_start_gets_its_time_however_short_migrations_are_kept)
{
    g_autoptr(Rig) rig = warm_rig();

    submit_x(rig, false);
    rig_vm(rig, "x")->migrating_to = NO_HOST;
    rig_run(rig, 45 * SECOND_MS);
    ck_assert_int_eq(rig_count(rig->trace, "start x"), 1);
}
END_TEST

static void assert_x_waits_for_resume(Rig *rig, const char *reason)
{
    rig_do(rig, (Event){.type = EVENT_PAUSE});
    rig_do(rig, (Event){.type = EVENT_RESUME});
    rig_run(rig, SECOND_MS);
    assert_trace(rig, "");
    assert_contains(rig->log->str, reason);
    rig_do(rig, (Event){.type = EVENT_RESUME, .request.accept_silence = true});
    rig_run(rig, SECOND_MS);
    ck_assert_int_eq(rig_count(rig->trace, "start x"), 1);
}

START_TEST(a_given_uuid_waits_for_a_silent_host)
{
    g_autoptr(Rig) rig = warm_rig();

    rig->hosts[H3].silent = true;
    rig_run(rig, MINUTE_MS);
    submit_x(rig, true);
    assert_x_waits_for_resume(rig, "h3 is silent");
}
END_TEST

START_TEST(a_writable_disk_waits_for_a_host_that_has_never_reported)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, roomy);

    strings_add(&rig_vm(rig, "x")->spec->exclusive_disks, "rbd:vms/x");
    rig->hosts[H3].silent = true;
    rig_run(rig, 2 * MINUTE_MS);
    submit_x(rig, false);
    assert_x_waits_for_resume(rig, "may have a guest with this disk");
}
END_TEST

START_TEST(a_start_is_dropped_if_its_disk_appears_in_use_during_the_check)
{
    g_autoptr(Rig) rig = warm_rig();
    VmSpec *late = vm_spec_new("late");

    strings_add(&rig_vm(rig, "x")->spec->exclusive_disks, "rbd:vms/x");
    rig->holds_inspections = true;
    submit_x(rig, false);
    strings_add(&late->exclusive_disks, "rbd:vms/x");
    snapshot_add_vm(rig->world, vm_make(late, H1));
    rig_run(rig, 10 * SECOND_MS);
    rig_release_held(rig);
    rig_run(rig, MINUTE_MS);
    assert_trace(rig, "");
    assert_contains(rig->log->str, "for x failed: late on h1 already has the disk rbd:vms/x");
}
END_TEST

START_TEST(a_path_outside_shared_storage_is_one_disk_only_on_one_host)
{
    g_autoptr(Rig) rig = rig_new(MODE_ACTIVE, roomy);

    strings_add(&rig_vm(rig, "a")->spec->exclusive_disks, "/var/disk");
    strings_add(&rig_vm(rig, "b")->spec->exclusive_disks, "/var/disk");
    strings_add(&rig_vm(rig, "c")->spec->shareable_disks, "/var/disk");
    rig_run(rig, 5 * MINUTE_MS);
    ck_assert_int_eq(rig_count(rig->log, "can both write"), 1);
    assert_contains(rig->log->str, "b on h2 and c on h2 can both write to /var/disk");
}
END_TEST

/* As with the state of a release that did not store them, or on a new standby. */
static void lose_stored_guests(Rig *rig, int host)
{
    g_autofree char *key = g_strdup_printf("host/h%d/guests", host + 1);

    ck_assert(g_hash_table_remove(rig->store, key));
}

START_TEST(any_start_waits_for_a_silent_host_whose_vms_are_not_on_record)
{
    g_autoptr(Rig) rig = warm_rig();

    lose_stored_guests(rig, H3);
    rig->hosts[H3].silent = true;
    rig_restart(rig);
    rig_run(rig, 2 * MINUTE_MS);
    submit_x(rig, false);
    assert_x_waits_for_resume(rig, "h3 has not reported since placerd started");
}
END_TEST

START_TEST(an_interrupted_start_is_not_repeated_until_every_host_has_reported_since)
{
    g_autoptr(Rig) rig = warm_rig();

    submit_x(rig, false);
    rig_restart(rig);
    rig_end_call(rig, false, RESULT_FAILED);
    rig->holds_inspections = true;
    rig_run(rig, 5 * SECOND_MS);

    /* It did start, and was moved on between two reports. */
    rig_vm(rig, "x")->host = H1;
    rig_vm(rig, "x")->state = VM_RUNNING;
    rig_release_held(rig);
    rig_run(rig, MINUTE_MS);
    assert_contains(rig->log->str, "libvirt says that nothing changed");
    ck_assert_int_eq(rig_count(rig->trace, "start x"), 1);
}
END_TEST

START_TEST(a_request_is_remembered_while_its_vm_may_be_on_a_silent_host)
{
    g_autoptr(Rig) rig = warm_rig();

    submit_x(rig, false);
    rig_end_call(rig, true, RESULT_DONE);
    rig->hosts[rig_vm(rig, "x")->host].silent = true;
    lose_stored_guests(rig, rig_vm(rig, "x")->host);
    rig->now.wall_ms += 2 * DAY_MS;
    rig_restart(rig);
    rig_run(rig, 2 * MINUTE_MS);
    assert_retry_of_x_is_refused(rig);
    ck_assert_int_eq(rig_count(rig->trace, "start x"), 1);
}
END_TEST

START_TEST(a_silent_host_may_have_any_vm_though_the_operator_powers_it_on)
{
    g_autoptr(Rig) rig = warm_rig();

    rig->hosts[H4].silent = true;
    rig_run(rig, MINUTE_MS);
    rig_do(rig, (Event){.type = EVENT_POWER_ON, .request.host = "h4"});
    submit_x(rig, true);
    ck_assert_int_eq(rig_count(rig->trace, "start x"), 0);
    assert_contains(rig->log->str, "h4 is silent");
}
END_TEST

START_TEST(a_request_is_remembered_while_the_operator_powers_its_host_on)
{
    g_autoptr(Rig) rig = warm_rig();

    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h3")});
    submit_x(rig, false);
    rig_end_call(rig, true, RESULT_DONE);
    ck_assert_int_eq(rig_vm(rig, "x")->host, H4);
    rig->hosts[H4].silent = true;
    rig_restart(rig);
    rig_run(rig, 2 * MINUTE_MS);
    rig_do(rig, (Event){.type = EVENT_POWER_ON, .request.host = "h4"});
    assert_retry_of_x_is_refused(rig);
    ck_assert_int_eq(rig_count(rig->log, "for x is queued"), 1);
}
END_TEST

SUITE(control_doubt, a_restart_does_not_end_a_suspected_partition_but_the_operator_does,
      an_ordinary_restart_raises_no_alarm,
      an_open_move_keeps_its_room_though_its_source_is_silent_after_a_restart,
      a_move_may_end_before_any_host_has_reported_its_vm, a_host_with_a_third_copy_takes_no_vm,
      a_hosts_silence_does_not_clear_a_second_copy,
      a_copy_that_appears_during_the_check_stops_the_move,
      after_a_stall_it_checks_for_silence_before_it_moves_a_vm,
      a_late_report_counts_unless_its_own_host_has_been_asked_since,
      a_report_that_is_itself_too_old_does_not_lift_the_hold,
      the_removal_of_a_definition_does_not_hide_a_copy_that_runs_there,
      a_host_stays_on_while_its_vm_moves_to_a_host_that_a_reload_removed,
      the_alarm_about_a_paused_vm_outlasts_a_restart,
      a_definition_keeps_its_host_on_while_the_vm_moves_elsewhere,
      a_vm_is_not_sent_to_a_leftover_definition_of_another_with_its_name,
      a_definition_is_not_sent_to_a_host_that_has_another,
      a_host_stays_on_while_a_move_from_it_has_no_known_outcome,
      a_start_gets_its_time_however_short_migrations_are_kept, a_given_uuid_waits_for_a_silent_host,
      any_start_waits_for_a_silent_host_whose_vms_are_not_on_record,
      a_writable_disk_waits_for_a_host_that_has_never_reported,
      a_start_is_dropped_if_its_disk_appears_in_use_during_the_check,
      a_path_outside_shared_storage_is_one_disk_only_on_one_host,
      an_interrupted_start_is_not_repeated_until_every_host_has_reported_since,
      a_request_is_remembered_while_its_vm_may_be_on_a_silent_host,
      a_restored_move_is_aborted_once_when_its_target_stops_answering,
      a_move_that_ran_between_the_two_halves_of_an_inspection_is_not_taken_for_a_second_copy,
      an_inspection_from_before_a_freeze_does_not_count_as_the_first_of_two,
      an_answer_that_a_stall_held_up_ends_no_move,
      a_transient_vm_goes_back_to_the_host_that_still_defines_it,
      no_vm_is_sent_to_its_own_old_saved_state,
      a_silent_host_may_have_any_vm_though_the_operator_powers_it_on,
      a_request_is_remembered_while_the_operator_powers_its_host_on)
