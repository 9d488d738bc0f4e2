/* What keeps a guest restartable while its host works: definitions, stamps and reboots. */
#include "tests/unit/control_rig_recovery.h"

static void assert_counts(Rig *rig, int protected, int unprotected)
{
    g_autoptr(Status) status = controller_status(rig->controller, rig->now);
    g_autoptr(GArray) listed = controller_unprotected_vms(rig->controller, rig->now, 10);

    ck_assert_int_eq(status->protected_vms, protected);
    ck_assert_int_eq(status->unprotected_vms, unprotected);
    ck_assert_int_eq(listed->len, unprotected);
}

static int count_records(Rig *rig, const char *key_prefix, const char *part)
{
    GHashTableIter iterator;
    void *key = NULL;
    void *text = NULL;
    int count = 0;

    g_hash_table_iter_init(&iterator, rig->store);
    while (g_hash_table_iter_next(&iterator, &key, &text))
        count += g_str_has_prefix(key, key_prefix) && strstr(text, part);
    return count;
}

START_TEST(mode_off_changes_nothing)
{
    g_autoptr(Rig) rig = rig_new_untested(MODE_ACTIVE, RECOVERY_OFF);

    assert_verdict(rig, "a", "h1", "recovery.mode is off");
    rig_kill(rig, H1);
    rig_run(rig, 10 * MINUTE_MS);
    rig_assert_refused(rig, RECOVER("h1", .confirm_down = true), "recovery.mode is off");
    rig_reboot(rig, H1);
    rig_run(rig, MINUTE_MS);
    for (CommandType type = COMMAND_INSPECT; type < COMMAND_COUNT; type++)
        ck_assert_msg(rig->sent[type] == 0 || type == COMMAND_MEASURE, "sent command %d", type);
    ck_assert_int_eq(count_records(rig, RECORD_SECRET_KIND, ""), 0);
    assert_counts(rig, 0, 0);
    assert_no_alarm(rig);
}

START_TEST(turning_recovery_off_removes_the_stamps_and_the_definitions)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    ck_assert_pstr_eq(rig_vm(rig, "idle")->spec->boot_stamp, "h1");
    rig->config->recovery.mode = RECOVERY_OFF;
    rig_restart(rig);
    rig_run(rig, MINUTE_MS);
    for (int i = 0; i < rig->world->vm_count; i++)
        ck_assert_ptr_null(rig->world->vms[i].spec->boot_stamp);
    ck_assert_int_eq(count_records(rig, RECORD_SECRET_KIND, ""), 0);
}

START_TEST(dry_run_neither_stamps_nor_fences)
{
    g_autoptr(Rig) rig = rig_new_untested(MODE_DRY_RUN, RECOVERY_MANUAL);

    assert_verdict(rig, "a", "h1", "dry-run can neither fetch nor stamp");
    rig_assert_refused(rig, FENCE_TEST("h1"), "dry-run");
    rig_kill(rig, H1);
    rig_assert_refused(rig, RECOVER("h1", .confirm_down = true), "dry-run");
    ck_assert_int_eq(rig->sent[COMMAND_PROTECT], 0);
}

static void give_tpm(Rig *rig)
{
    strings_add(&rig_edit(rig_vm(rig, "a"))->tags, "tpm");
}

static void give_local_disk(Rig *rig)
{
    strings_add(&rig_edit(rig_vm(rig, "a"))->needs.disks, "/var/a");
}

static void pin(Rig *rig)
{
    rig_edit(rig_vm(rig, "a"))->movable = MOVABLE_NEVER;
}

static void make_service(Rig *rig)
{
    strings_add(&rig->config->recovery.service_guests, "a");
}

static void pause_guest(Rig *rig)
{
    rig_vm(rig, "a")->state = VM_PAUSED;
}

static void remove_hook(Rig *rig)
{
    rig->hosts[H1].no_hook = true;
}

static void remove_devices(Rig *rig)
{
    g_clear_pointer(&rig_host_config(rig, H1)->fence_paths, g_strfreev);
}

static void change_device(Rig *rig)
{
    remove_devices(rig);
    strings_add(&rig_host_config(rig, H1)->fence_paths, "other/1");
}

static void give_overlay(Rig *rig)
{
    strings_add(&rig_edit(rig_vm(rig, "a"))->exclusive_disks, "nbd://store/overlay");
}

static void give_unfetchable_overlay(Rig *rig)
{
    give_overlay(rig);
    rig->hosts[H1].unreachable = true;
}

START_TEST(each_unprotected_guest_has_its_reason)
{
    static const struct {
        void (*spoil)(Rig *rig);
        const char *reason;
        bool stamped;
    } cases[] = {
        {give_tpm, "a has a TPM", false},
        {give_local_disk, "a has a disk outside shared_storage (/var/a)", false},
        {pin, "a is marked movable: never", false},
        {make_service, "a runs placerd", false},
        {pause_guest, "a is paused", true},
        {remove_hook, "libvirt hook has not been proved", true},
        {remove_devices, "h1 cannot be fenced: it has no fence device", true},
        {change_device, "has not passed `placerctl fence test h1`", true},
        {give_unfetchable_overlay, "has other disks than its stored definition (no answer)", true},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

        assert_counts(rig, 4, 0);
        cases[i].spoil(rig);
        rig_restart(rig);
        rig_run(rig, MINUTE_MS);
        assert_verdict(rig, "a", "h1", cases[i].reason);
        assert_counts(rig, 3, 1);
        ck_assert_int_eq(rig_vm(rig, "a")->spec->boot_stamp != NULL, cases[i].stamped);
    }
}

START_TEST(a_guest_is_stamped_only_once_its_hosts_hook_is_proved)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    remove_hook(rig);
    rig_restart(rig);
    rig_run(rig, 20 * SECOND_MS);
    assert_contains(rig->log->str, "the libvirt hook of h1 has stopped working");
    g_clear_pointer(&rig_edit(rig_vm(rig, "a"))->boot_stamp, g_free);
    rig_run(rig, MINUTE_MS);
    ck_assert_ptr_null(rig_vm(rig, "a")->spec->boot_stamp);
    rig->hosts[H1].no_hook = false;
    rig_run(rig, 5 * MINUTE_MS);
    assert_verdict(rig, "a", "h1", "protected");
}

START_TEST(a_change_of_disks_is_fetched_and_passwords_stay_in_the_definitions)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);
    int before = rig->sent[COMMAND_PROTECT];

    rig_run(rig, MINUTE_MS);
    ck_assert_int_eq(rig->sent[COMMAND_PROTECT], before);
    give_overlay(rig);
    rig_run(rig, RIG_REPORT_MS);
    rig_kill(rig, H1);
    rig_recover_until_start(rig, "h1");
    assert_contains(((Command *)rig->calls->pdata[0])->start.xml, "nbd://store/overlay");
    ck_assert_int_eq(count_records(rig, "", "hunter2"), 5);
    ck_assert_int_eq(count_records(rig, RECORD_SECRET_KIND "/", "hunter2"), 5);
    ck_assert_int_eq(rig_count(rig->log, "hunter2"), 0);
}

START_TEST(a_guest_that_cannot_be_restarted_safely_stays_down)
{
    static const struct {
        void (*spoil)(Rig *rig);
        const char *verdict;
    } cases[] = {
        {give_unfetchable_overlay, "blocked: it has other disks than its stored definition"},
        {give_tpm, "blocked: it has a TPM"},
        {pause_guest, "not listed"},
    };

    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

        cases[i / 2].spoil(rig);
        rig_run(rig, RIG_REPORT_MS);
        rig_kill(rig, H1);
        if (i % 2)
            rig_restart(rig);
        rig_run(rig, RIG_REPORT_MS);
        rig_do(rig, RECOVER("h1", .unguarded = true));
        rig_settle(rig, 2 * MINUTE_MS);
        assert_steps(rig, "fence h1/1");
        assert_verdict(rig, "a", "h1", cases[i / 2].verdict);
    }
}

START_TEST(a_guest_whose_host_had_no_hook_is_restarted_only_as_unguarded)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    remove_hook(rig);
    rig_restart(rig);
    rig_run(rig, 20 * SECOND_MS);
    rig_kill(rig, H1);
    rig_do(rig, RECOVER("h1"));
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, "fence h1/1");
    assert_verdict(rig, "a", "h1", "run `placerctl recover h1 --unguarded`");
    rig_do(rig, RECOVER("h1", .unguarded = true));
    rig_settle(rig, MINUTE_MS);
    assert_steps(rig, "start a h2, finish a h2");
}

START_TEST(a_migrated_guest_is_stamped_by_its_new_host)
{
    for (int by_hand = 0; by_hand < 2; by_hand++) {
        g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

        if (by_hand)
            rig_vm(rig, "a")->host = H3;
        else
            rig_do(rig, (Event){.type = EVENT_MIGRATE, .request = {"a", "h3"}});
        rig_settle(rig, MINUTE_MS);
        ck_assert_pstr_eq(rig_vm(rig, "a")->spec->boot_stamp, "h3");
        assert_verdict(rig, "a", "h3", "protected");
    }
}

START_TEST(a_reboot_gives_back_what_ran_or_has_autostart)
{
    for (int i = 0; i < 4; i++) {
        g_autoptr(Rig) rig = rig_new_protected(RECOVERY_AUTO);

        rig->autostart = i & 1;
        rig_run(rig, RIG_REPORT_MS);
        rig_kill(rig, H1);
        rig_run(rig, 2 * MINUTE_MS);
        rig_reboot(rig, H1);
        assert_copies(rig, "a", "h1 stopped");
        if (i & 2)
            rig_restart(rig);
        rig_run(rig, MINUTE_MS);
        assert_steps(rig, rig->autostart ? "give back a h1, give back idle h1" : "give back a h1");
        assert_verdict(rig, "a", "h1", "protected");
        ck_assert_pstr_eq(rig_vm(rig, "idle")->spec->boot_stamp, "h1+");
        assert_no_alarm(rig);
    }
}

START_TEST(a_guest_that_was_started_elsewhere_by_hand_is_not_given_back)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    rig_kill(rig, H1);
    rig_reboot(rig, H1);
    rig_add_copy(rig, "a", H4, VM_RUNNING);
    rig_run(rig, 2 * MINUTE_MS);
    assert_steps(rig, "");
    ck_assert_pstr_eq(rig_copy(rig, "a", H1)->spec->boot_stamp, "h1");
}

START_TEST(a_guest_that_fails_to_be_given_back_is_tried_until_cancelled)
{
    g_autoptr(Rig) rig = rig_new_protected(RECOVERY_MANUAL);

    rig->start_error = "its disk is missing";
    rig_kill(rig, H1);
    rig_reboot(rig, H1);
    rig_run(rig, 2 * MINUTE_MS);
    ck_assert_int_gt(rig_count(rig->trace, "give back a h1"), 1);
    ck_assert_int_eq(rig_count(rig->log, "a could not be started on h1"), 1);
    assert_alarm(rig, "its disk is missing; `placerctl cancel a`");
    rig_do(rig, (Event){.type = EVENT_CANCEL, .request.vm = "a"});
    g_string_truncate(rig->trace, 0);
    rig_run(rig, 2 * MINUTE_MS);
    assert_steps(rig, "");
    assert_no_alarm(rig);
}

START_TEST(a_guest_that_died_before_recovery_was_turned_on_is_unresolved)
{
    g_autoptr(Rig) rig = rig_new_untested(MODE_ACTIVE, RECOVERY_OFF);

    rig_kill(rig, H1);
    rig_run(rig, MINUTE_MS);
    rig->config->recovery.mode = RECOVERY_MANUAL;
    rig_restart(rig);
    rig_run(rig, RIG_REPORT_MS);
    rig_do(rig, RECOVER("h1", .confirm_down = true));
    rig_settle(rig, 2 * MINUTE_MS);
    assert_verdict(rig, "a", "h1", "blocked: it has no stored definition");
}

SUITE(control_protection, mode_off_changes_nothing,
      turning_recovery_off_removes_the_stamps_and_the_definitions,
      dry_run_neither_stamps_nor_fences, each_unprotected_guest_has_its_reason,
      a_guest_is_stamped_only_once_its_hosts_hook_is_proved,
      a_change_of_disks_is_fetched_and_passwords_stay_in_the_definitions,
      a_guest_that_cannot_be_restarted_safely_stays_down,
      a_guest_whose_host_had_no_hook_is_restarted_only_as_unguarded,
      a_migrated_guest_is_stamped_by_its_new_host, a_reboot_gives_back_what_ran_or_has_autostart,
      a_guest_that_was_started_elsewhere_by_hand_is_not_given_back,
      a_guest_that_fails_to_be_given_back_is_tried_until_cancelled,
      a_guest_that_died_before_recovery_was_turned_on_is_unresolved)
