/* A rolling maintenance. The tests play the client, whose commands end only when a test says so. */
#include "codec/cluster_file.h"
#include "policies/policies.h"
#include "query/query.h"
#include "tests/unit/control_rig_recovery.h"

#define SETTINGS(more) "settings: {window: 1m, interval: 10s, tolerance: 1" more "}\n"
#define FOUR_HOSTS                                                                                 \
    "hosts: [{name: h1, cpus: 10, memory: 10GiB, labels: {rack: a}, can_power: true},\n"           \
    "        {name: h2, cpus: 10, memory: 10GiB, labels: {rack: a}, can_power: true},\n"           \
    "        {name: h3, cpus: 10, memory: 10GiB, labels: {rack: b}, can_power: true},\n"           \
    "        {name: h4, cpus: 10, memory: 10GiB, labels: {rack: b}, can_power: true}]\n"
#define FOUR_VMS(gib)                                                                              \
    "vms:\n- {name: a, host: h1, vcpus: 4, memory: " #gib "GiB}\n"                                 \
    "- {name: b, host: h2, vcpus: 4, memory: " #gib "GiB}\n"                                       \
    "- {name: c, host: h3, vcpus: 4, memory: " #gib "GiB}\n"                                       \
    "- {name: d, host: h4, vcpus: 4, memory: " #gib "GiB}\n"
#define RACK_A(least) ", groups: [{name: a, host_labels: {rack: a}, min_hosts_on: " #least "}]"
#define ALL HOSTS("h1", "h2", "h3", "h4")

static const char roomy[] = SETTINGS("") FOUR_HOSTS FOUR_VMS(1);

typedef struct {
    Rig *rig;
    int64_t session;
    GStrv running;
} Client;

static void client_clear(Client *client)
{
    rig_free(client->rig);
    g_strfreev(client->running);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Client, client_clear)

static Client client_of(Mode mode, const char *cluster)
{
    Client client = {rig_new(mode, cluster), 0, NULL};

    rig_run(client.rig, 65 * SECOND_MS);
    return client;
}

static Event maintain(const char *const *hosts, MaintenanceOptions options, bool resume)
{
    options.parallel = MAX(options.parallel, 1);
    options.timeout_ms = 5 * MINUTE_MS;
    return (Event){.type = EVENT_MAINTAIN,
                   .request = {.hosts = hosts, .resume = resume, .maintenance = options}};
}

#define BEGIN(hosts, ...) maintain(hosts, (MaintenanceOptions){__VA_ARGS__}, false)
#define RESUME(...) maintain(NULL, (MaintenanceOptions){__VA_ARGS__}, true)

static void open_session(Client *client, Event event)
{
    rig_do_without_tick(client->rig, event);
    client->session = client->rig->id;
    g_clear_pointer(&client->running, g_strfreev);
}

static Event step(const Client *client, OperatorRequest request)
{
    return (Event){.type = EVENT_MAINTAIN_STEP, .id = client->session, .request = request};
}

static void assert_empty(Rig *rig, const char *name)
{
    int host = snapshot_find_host(rig->world, name, NULL);

    for (const Vm *vm = rig->world->vms; vm < rig->world->vms + rig->world->vm_count; vm++)
        ck_assert_msg(vm->state == VM_STOPPED || (vm->host != host && vm->migrating_to != host),
                      "the command began on %s, which has %s", name, vm->spec->name);
}

/* Asks once a second, and begins the commands that are due. Every move succeeds at once. */
static void run_for(Client *client, int seconds)
{
    for (int i = 0; i < seconds; i++) {
        rig_settle(client->rig, SECOND_MS);
        rig_do(client->rig,
               step(client, (OperatorRequest){.hosts = (const char *const *)client->running}));

        g_autoptr(GArray) hosts = controller_maintenance_hosts(client->rig->controller);

        for (guint n = 0; n < hosts->len; n++) {
            const MaintenanceHost *host = &g_array_index(hosts, MaintenanceHost, n);

            if (host->failed || strings_contain(client->running, host->name))
                continue;
            if (host->stage == MAINTAIN_EXEC)
                assert_empty(client->rig, host->name);
            if (host->stage == MAINTAIN_EXEC || host->stage == MAINTAIN_HEALTH)
                strings_add(&client->running, host->name);
        }
    }
}

static void end_command(Client *client, const char *host, const char *failure)
{
    Event event = step(client, (OperatorRequest){.host = host});

    event.error = failure;
    rig_do(client->rig, event);
    ck_assert_msg(strings_remove(&client->running, host), "no command runs for %s", host);
}

/* As in "running: h1 done, h2 health failed". */
static char *describe(const Client *client)
{
    const Controller *controller = client->rig->controller;
    g_autoptr(GArray) hosts = controller_maintenance_hosts(controller);
    GString *text =
        g_string_new(maintenance_state_names[controller_maintenance(controller)->state]);

    for (guint n = 0; n < hosts->len; n++) {
        const MaintenanceHost *host = &g_array_index(hosts, MaintenanceHost, n);

        g_string_append_printf(text, "%s %s %s%s", n == 0 ? ":" : ",", host->name,
                               maintain_stage_names[host->stage], host->failed ? " failed" : "");
    }
    return g_string_free(text, false);
}

/* As in "h1 (rolling maintenance) h3". */
static char *list_drained(Rig *rig)
{
    g_autoptr(Status) status = controller_status(rig->controller, rig->now);
    GString *text = g_string_new(NULL);

    for (guint n = 0; n < status->hosts->len; n++) {
        const HostStatus *host = &g_array_index(status->hosts, HostStatus, n);

        if (host->drained)
            g_string_append_printf(text, "%s%s", text->len ? " " : "", host->spec->name);
        if (host->drain_reason)
            g_string_append_printf(text, " (%s)", host->drain_reason);
    }
    return g_string_free(text, false);
}

#define assert_progress(c, all) assert_text((c)->rig, describe(c), g_str_equal(text, all))
#define assert_drained(c, all) assert_text((c)->rig, list_drained((c)->rig), g_str_equal(text, all))
#define assert_detail(c, part)                                                                     \
    assert_contains(controller_maintenance((c)->rig->controller)->detail, part)

/* Each command reboots its host and succeeds. Returns the most that ran at once. */
static guint run_to_end(Client *client)
{
    Rig *rig = client->rig;
    guint most = 0;

    for (int i = 0; controller_maintenance(rig->controller)->state == MAINTENANCE_RUNNING; i++) {
        ck_assert_msg(i < 100, "it does not end; log:\n%.2500s", rig->log->str);
        run_for(client, 40);
        most = MAX(most, client->running ? g_strv_length(client->running) : 0);
        while (client->running) {
            g_autofree char *host = g_strdup(client->running[0]);

            rig_reboot(rig, snapshot_find_host(rig->world, host, NULL));
            end_command(client, host, NULL);
        }
    }
    ck_assert_int_eq(controller_maintenance(rig->controller)->state, MAINTENANCE_DONE);
    return most;
}

/* Any moves that fill the last host again afterwards count too. */
static int count_moves_on_ten_hosts(int parallel)
{
    enum {
        HOST_COUNT = 10,
        VM_COUNT = 80
    };
    g_autoptr(GString) cluster = g_string_new("settings: {window: 1m}\nhosts:\n");

    for (int host = 1; host <= HOST_COUNT; host++)
        g_string_append_printf(cluster, "- {name: h%d, cpus: 32, memory: 128GiB}\n", host);
    g_string_append(cluster, "vms:\n");
    for (int vm = 0; vm < VM_COUNT; vm++)
        g_string_append_printf(cluster,
                               "- {name: v%d, host: h%d, vcpus: 4, memory: 8GiB, cpu_used: 2}\n",
                               vm, vm % HOST_COUNT + 1);

    g_auto(Client) client = client_of(MODE_ACTIVE, cluster->str);
    Rig *rig = client.rig;

    rig->config->policy = policies_find("auto", NULL);
    open_session(&client, BEGIN(HOSTS("h1", "h2", "h3", "h4", "h5", "h6", "h7", "h8", "h9", "h10"),
                                .parallel = parallel));
    run_to_end(&client);
    rig_settle(rig, 20 * MINUTE_MS);
    ck_assert_int_ge(rig->sent[COMMAND_MIGRATE], VM_COUNT);
    return rig->sent[COMMAND_MIGRATE];
}

START_TEST(on_ten_even_hosts_a_guest_moves_at_most_1_3_times)
{
    ck_assert_int_le(count_moves_on_ten_hosts(1), 80 * 13 / 10);
    ck_assert_int_le(count_moves_on_ten_hosts(2), 80 * 13 / 10);
}
END_TEST

START_TEST(a_busier_host_that_is_done_is_preferred_and_no_move_is_made_for_balance)
{
    g_auto(Client) client = client_of(MODE_ACTIVE, SETTINGS("") FOUR_HOSTS FOUR_VMS(2));
    Rig *rig = client.rig;

    rig_vm(rig, "d")->cpu_used = 4;
    rig_vm(rig, "a")->cpu_used = 2;
    rig_run(rig, MINUTE_MS);
    rig->config->settings->tolerance = 0.01;
    rig->config->settings->cooldown_ms = 0;
    open_session(&client, BEGIN(HOSTS("h1", "h2", "h3"), 0));
    run_for(&client, 200);
    assert_steps(rig, "migrate a h1>h4, finish a h1>h4");

    /* Balancing goes on once the maintenance has stopped. */
    end_command(&client, "h1", "no");
    run_for(&client, 60);
    assert_contains(rig->trace->str, " h4>");
}
END_TEST

START_TEST(a_failure_leaves_the_host_drained_and_resuming_repeats_only_that_step)
{
    g_auto(Client) client = client_of(MODE_ACTIVE, roomy);

    open_session(&client, BEGIN(HOSTS("h2", "h1"), .health = true));
    run_for(&client, 30);
    assert_progress(&client, "running: h2 exec, h1 pending");
    end_command(&client, "h2", NULL);
    run_for(&client, 85);
    assert_progress(&client, "running: h2 health, h1 pending");
    end_command(&client, "h2", "it is ill");
    run_for(&client, 30);
    rig_restart(client.rig);
    assert_progress(&client, "failed: h2 health failed, h1 pending");
    assert_detail(&client, "h2: it is ill");
    assert_drained(&client, "h2 (rolling maintenance)");

    rig_run(client.rig, RIG_REPORT_MS);
    rig_assert_refused(client.rig, BEGIN(ALL, 0), "has not finished with h2; add --resume");
    rig_assert_refused(client.rig, maintain(ALL, (MaintenanceOptions){0}, true), "h3 is not part");
    rig_assert_refused(client.rig, maintain(HOSTS("h2"), (MaintenanceOptions){0}, true),
                       "has yet to do h1");
    open_session(&client, RESUME(.health = true));
    run_for(&client, 85);
    assert_progress(&client, "running: h2 health, h1 pending");
    run_to_end(&client);
    assert_drained(&client, "");
    rig_assert_refused(client.rig, RESUME(0), "no unfinished maintenance");
}
END_TEST

START_TEST(resuming_does_not_drop_the_wait_for_a_reboot_or_the_health_command)
{
    g_auto(Client) client = client_of(MODE_ACTIVE, roomy);

    open_session(&client, BEGIN(HOSTS("h1"), .reboot = true, .health = true));
    run_for(&client, 30);
    end_command(&client, "h1", NULL);
    rig_do(client.rig, step(&client, (OperatorRequest){.interrupted = true}));
    rig_assert_refused(client.rig, RESUME(.health = true), "give --reboot again");
    rig_assert_refused(client.rig, RESUME(.reboot = true), "give --health again");

    /* Once the reboot has failed to come, --reboot may have been the mistake. */
    open_session(&client, RESUME(.reboot = true, .health = true));
    run_for(&client, 302);
    assert_detail(&client, "h1: it did not reboot within 5m");
    open_session(&client, RESUME(.health = true));
    run_for(&client, 85);
    assert_progress(&client, "running: h1 health");
}
END_TEST

START_TEST(a_guest_that_appears_before_the_command_is_moved_first)
{
    g_auto(Client) client = client_of(
        MODE_ACTIVE, SETTINGS("") FOUR_HOSTS FOUR_VMS(1) "- {name: late, host: h1, vcpus: 1, "
                                                         "memory: 1GiB, state: stopped}\n");

    open_session(&client, BEGIN(HOSTS("h1"), 0));
    while (rig_vm(client.rig, "a")->host == H1)
        run_for(&client, 1);
    assert_progress(&client, "running: h1 draining");
    rig_vm(client.rig, "late")->state = VM_RUNNING;
    run_for(&client, 40);
    assert_progress(&client, "running: h1 exec");
    ck_assert_int_ne(rig_vm(client.rig, "late")->host, H1);

    rig_vm(client.rig, "late")->host = H1;
    rig_vm(client.rig, "late")->migrating_to = NO_HOST;
    rig_edit(rig_vm(client.rig, "late"))->movable = MOVABLE_NEVER;
    run_for(&client, 25);
    ck_assert_int_eq(rig_count(client.rig->log, "started on h1 while a maintenance command runs"),
                     1);
}
END_TEST

START_TEST(an_answer_that_the_client_missed_is_not_given_again_unchecked)
{
    g_auto(Client) client = client_of(MODE_ACTIVE, roomy);

    open_session(&client, BEGIN(HOSTS("h1"), .health = true));
    run_for(&client, 30);
    g_clear_pointer(&client.running, g_strfreev);
    run_for(&client, 1);
    assert_progress(&client, "running: h1 draining");
    run_for(&client, 15);

    /* Nor does an outcome that is sent twice count for the health command. */
    end_command(&client, "h1", NULL);
    for (int i = 0; i < 100; i++) {
        rig_run(client.rig, SECOND_MS);
        rig_do(client.rig, step(&client, (OperatorRequest){.host = "h1"}));
    }
    assert_progress(&client, "running: h1 reporting");
}
END_TEST

START_TEST(a_host_that_has_yet_to_reboot_does_not_count_as_back)
{
    g_auto(Client) client = client_of(MODE_ACTIVE, roomy);

    open_session(&client, BEGIN(HOSTS("h1", "h2"), 0));
    run_for(&client, 30);
    end_command(&client, "h1", NULL);
    run_for(&client, 60);
    rig_kill(client.rig, H1);
    run_for(&client, 120);
    assert_progress(&client, "running: h1 reporting, h2 pending");
    rig_reboot(client.rig, H1);
    run_for(&client, 12);
    assert_text(client.rig, describe(&client), strstr(text, "h1 done"));
}
END_TEST

START_TEST(a_host_that_must_reboot_and_does_not_has_failed)
{
    g_auto(Client) client = client_of(MODE_ACTIVE, roomy);

    open_session(&client, BEGIN(HOSTS("h1"), .reboot = true));
    run_for(&client, 30);
    end_command(&client, "h1", NULL);
    run_for(&client, 302);
    assert_detail(&client, "h1: it did not reboot within 5m");
    assert_drained(&client, "h1 (rolling maintenance)");
}
END_TEST

START_TEST(nothing_cuts_the_power_of_a_host_in_progress_or_sends_guests_to_it)
{
    g_auto(Client) client = {rig_new_protected(RECOVERY_AUTO), 0, NULL};
    Rig *rig = client.rig;

    rig_run(rig, 5 * MINUTE_MS);
    open_session(&client, BEGIN(HOSTS("h1"), 0));
    run_for(&client, 30);
    rig_assert_refused(rig, FENCE_TEST("h1"), "is at work on h1");
    rig_assert_refused(rig, (Event){.type = EVENT_UNDRAIN, .request.hosts = HOSTS("h2", "h1")},
                       "is at work on h1");
    rig_kill(rig, H1);
    run_for(&client, 600);
    rig_assert_refused(rig, RECOVER("h1"), "is at work on h1");
    ck_assert_int_eq(rig->sent[COMMAND_FENCE], 0);
    assert_no_alarm(rig);
}
END_TEST

START_TEST(one_client_runs_it_at_a_time)
{
    g_auto(Client) client = client_of(MODE_ACTIVE, roomy);
    Event cancel = {.type = EVENT_MAINTAIN_CANCEL};

    open_session(&client, BEGIN(ALL, 0));
    run_for(&client, 30);
    rig_assert_refused(client.rig, BEGIN(HOSTS("h4"), 0), "another placerctl is running");
    rig_assert_refused(client.rig, RESUME(0), "another placerctl is running");
    rig_assert_refused(client.rig, cancel, "another placerctl is running");

    /* The session outlasts a restart of the daemon, and the command is not begun again. */
    rig_restart(client.rig);
    run_for(&client, 20);
    assert_progress(&client, "running: h1 exec, h2 pending, h3 pending, h4 pending");

    Event late = step(&client, (OperatorRequest){.host = "h1"});

    rig_run(client.rig, MAINTENANCE_CLIENT_TIMEOUT_MS);
    assert_progress(&client, "interrupted: h1 exec, h2 pending, h3 pending, h4 pending");
    open_session(&client, RESUME(0));
    rig_assert_refused(client.rig, late, "has taken the maintenance over");
    assert_progress(&client, "running: h1 draining, h2 pending, h3 pending, h4 pending");

    rig_do(client.rig, step(&client, (OperatorRequest){.interrupted = true}));
    rig_do(client.rig, cancel);
    run_for(&client, 30);
    assert_progress(&client, "cancelled: h1 draining, h2 pending, h3 pending, h4 pending");
    assert_drained(&client, "h1 (rolling maintenance)");
}
END_TEST

START_TEST(a_host_that_is_undrained_meanwhile_begins_its_turn_again)
{
    g_auto(Client) client = client_of(MODE_ACTIVE, roomy);

    open_session(&client, BEGIN(HOSTS("h1"), 0));
    run_for(&client, 30);
    end_command(&client, "h1", NULL);
    rig_do(client.rig, step(&client, (OperatorRequest){.interrupted = true}));
    rig_do(client.rig,
           (Event){.type = EVENT_UNDRAIN, .request = {.hosts = HOSTS("h1"), .restore = true}});
    rig_settle(client.rig, 10 * SECOND_MS);
    assert_copies(client.rig, "a", "h1 running");
    open_session(&client, RESUME(0));
    run_for(&client, 30);
    assert_progress(&client, "running: h1 exec");
}
END_TEST

START_TEST(a_command_that_rebooted_the_clients_own_host_is_not_repeated)
{
    g_auto(Client) client = client_of(MODE_ACTIVE, roomy);
    Rig *rig = client.rig;

    replace_text(&rig->config->boot_id, "h1");
    open_session(&client, BEGIN(HOSTS("h1", "h2"), 0));
    run_for(&client, 30);
    rig_reboot(rig, H2);
    end_command(&client, "h2", NULL);
    run_for(&client, 50);
    assert_progress(&client, "running: h2 done, h1 exec");
    rig_reboot(rig, H1);
    replace_text(&rig->config->boot_id, rig->hosts[H1].facts->boot_id);
    rig_restart(rig);
    rig_run(rig, 20 * SECOND_MS);
    open_session(&client, RESUME(0));
    run_for(&client, 15);
    assert_progress(&client, "done: h2 done, h1 done");
}
END_TEST

START_TEST(the_operators_own_drains_stay)
{
    g_auto(Client) client = client_of(MODE_ACTIVE, roomy);

    rig_do(client.rig,
           (Event){.type = EVENT_DRAIN, .request = {.hosts = HOSTS("h2"), .reason = "bad fan"}});
    open_session(&client, BEGIN(HOSTS("h1", "h2", "h3"), 0));
    run_for(&client, 30);
    rig_do(client.rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS("h1")});
    run_to_end(&client);
    assert_drained(&client, "h1 h2 (bad fan)");
}
END_TEST

static const struct {
    const char *cluster;
    int parallel;
    guint at_once;
    const char *why_no_more;
} limits[] = {
    {SETTINGS(", failover: 0") FOUR_HOSTS FOUR_VMS(1), 2, 2, NULL},
    {SETTINGS("") FOUR_HOSTS FOUR_VMS(1), 4, 2, "failover capacity would be short"},
    {SETTINGS("") FOUR_HOSTS FOUR_VMS(3), 4, 1, "failover capacity would be short"},
    {SETTINGS(", failover: 0") FOUR_HOSTS FOUR_VMS(3), 4, 2, "cannot leave"},
    {SETTINGS(", failover: 0") FOUR_HOSTS FOUR_VMS(5), 4, 1, "would be overloaded"},
};

START_TEST(a_further_host_is_taken_only_while_there_is_room)
{
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        g_auto(Client) client = client_of(MODE_ACTIVE, limits[i].cluster);

        open_session(&client, BEGIN(ALL, .parallel = limits[i].parallel));
        run_for(&client, 40);
        if (limits[i].why_no_more)
            assert_detail(&client, limits[i].why_no_more);
        ck_assert_uint_eq(run_to_end(&client), limits[i].at_once);
    }
}
END_TEST

START_TEST(a_group_keeps_its_minimum_and_etcd_its_quorum)
{
    g_auto(Client) client =
        client_of(MODE_ACTIVE, SETTINGS(", failover: 0" RACK_A(1)) FOUR_HOSTS FOUR_VMS(1));

    rig_host_config(client.rig, H3)->runs_etcd = rig_host_config(client.rig, H4)->runs_etcd = true;
    open_session(&client, BEGIN(ALL, .parallel = 3));
    run_for(&client, 40);
    assert_progress(&client, "running: h1 exec, h2 pending, h3 exec, h4 pending");
    assert_detail(&client, "without h2, group a would have 0 hosts in service");
}
END_TEST

START_TEST(after_a_failure_a_host_whose_command_has_not_begun_goes_back)
{
    g_auto(Client) client =
        client_of(MODE_ACTIVE, SETTINGS(", failover: 0") FOUR_HOSTS FOUR_VMS(1));

    open_session(&client, BEGIN(ALL, .parallel = 2));
    run_for(&client, 30);
    rig_reboot(client.rig, H1);
    end_command(&client, "h1", NULL);
    while (!strstr(client.rig->log->str, "h3 is to be drained"))
        run_for(&client, 1);
    end_command(&client, "h2", "no");
    run_for(&client, 30);
    assert_progress(&client, "failed: h1 done, h2 exec failed, h3 pending, h4 pending");
    assert_drained(&client, "h2 (rolling maintenance)");
}
END_TEST

START_TEST(it_goes_no_further_once_a_finished_host_falls_silent)
{
    g_auto(Client) client = client_of(MODE_ACTIVE, roomy);

    open_session(&client, BEGIN(HOSTS("h1", "h2", "h3"), 0));
    run_for(&client, 30);
    end_command(&client, "h1", NULL);
    run_for(&client, 110);
    rig_freeze(client.rig, H1);
    end_command(&client, "h2", NULL);
    run_for(&client, 400);
    assert_progress(&client, "failed: h1 done, h2 done, h3 pending");
    assert_detail(&client, "h1 has stopped reporting since its turn");
}
END_TEST

START_TEST(the_mode_and_a_pause_are_obeyed)
{
    g_auto(Client) dry = client_of(MODE_DRY_RUN, roomy);
    g_auto(Client) client = client_of(MODE_APPROVE, roomy);

    rig_assert_refused(dry.rig, BEGIN(ALL, 0), "dry-run");
    assert_drained(&dry, "");

    open_session(&client, BEGIN(HOSTS("h1"), 0));
    run_for(&client, 400);
    assert_steps(client.rig, "");
    rig_do(client.rig, (Event){.type = EVENT_APPROVE, .id = rig_first_open_id(client.rig)});
    rig_do(client.rig, (Event){.type = EVENT_PAUSE});
    run_for(&client, 400);
    assert_copies(client.rig, "a", "h2 running");
    assert_progress(&client, "running: h1 draining");
    rig_do(client.rig, (Event){.type = EVENT_RESUME});
    run_for(&client, 15);
    assert_progress(&client, "running: h1 exec");
}
END_TEST

START_TEST(a_reboot_starts_no_stopped_guest_that_could_have_left)
{
    g_auto(Client) client = client_of(
        MODE_ACTIVE, SETTINGS("") FOUR_HOSTS FOUR_VMS(
                         1) "- {name: idle, host: h1, vcpus: 1, memory: 1GiB, state: stopped}\n"
                            "- {name: tied, host: h1, vcpus: 1, memory: 1GiB, state: stopped, "
                            "movable: never}\n");
    Rig *rig = client.rig;

    rig->autostart = true;
    rig_add_copy(rig, "c", H2, VM_STOPPED);
    rig_run(rig, RIG_REPORT_MS);
    rig_assert_refused(rig, BEGIN(ALL, 0), "h2 has a second definition of c with autostart");
    open_session(&client, BEGIN(HOSTS("h1"), 0));
    run_for(&client, 50);
    assert_progress(&client, "running: h1 exec");
    ck_assert_int_ne(rig_vm(rig, "idle")->host, H1);
    assert_copies(rig, "tied", "h1 stopped");
}
END_TEST

START_TEST(a_host_that_is_off_is_powered_on_and_goes_first)
{
    g_auto(Client) client =
        client_of(MODE_ACTIVE, SETTINGS(", power: {require_test: false}") FOUR_HOSTS FOUR_VMS(1));

    rig_do(client.rig, (Event){.type = EVENT_POWER_OFF, .request.host = "h3"});
    rig_settle(client.rig, 2 * MINUTE_MS);
    ck_assert(client.rig->hosts[H3].off);
    open_session(&client, BEGIN(HOSTS("h1", "h3"), 0));
    run_for(&client, 60);
    assert_progress(&client, "running: h3 exec, h1 pending");
    ck_assert(!client.rig->hosts[H3].off);
    run_to_end(&client);
    assert_copies(client.rig, "a", "h3 running");
}
END_TEST

/* The names of the hosts and then each blocker's reason, or the error. */
static char *check(const char *cluster, const char *params_text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Snapshot) snapshot = cluster_file_parse(cluster, NULL);
    g_autoptr(json_t) params = json_loads(params_text, 0, NULL);
    g_autoptr(json_t) answer = query_maintenance(snapshot, params, &error);
    GString *text = g_string_new(error ? error->message : NULL);

    JSON_EACH (host, json_object_get(answer, "hosts"))
        g_string_append_printf(text, "%s%s ", json_get_text(host, "name"),
                               json_get_flag(host, "keeps_failover") ? "" : "!");
    JSON_EACH (blocker, json_object_get(answer, "blockers"))
        g_string_append_printf(text, "[%s]", json_get_text(blocker, "reason"));
    return g_string_free(text, false);
}

START_TEST(the_check_selects_hosts_and_names_what_would_stop_a_drain)
{
    static const char odd[] =
        "hosts: [{name: h1, cpus: 8, memory: 8GiB},\n"
        "        {name: h2, cpus: 8, memory: 8GiB, state: excluded},\n"
        "        {name: h3, cpus: 8, memory: 8GiB, state: unknown},\n"
        "        {name: h4, cpus: 8, memory: 8GiB}]\n"
        "vms: [{name: a, host: h4, vcpus: 1, memory: 1GiB, movable: never}]\n";
    static const char *const cases[][3] = {
        {roomy, "{\"hosts\": [\"h3\", \"h1\", \"h3\"]}", "h3 h1 "},
        {roomy, "{\"label\": [\"rack=b\"]}", "h3 h4 "},
        {roomy, "{\"label\": [\"rack\"]}", "label: expected KEY=VALUE"},
        {roomy, "{\"label\": [\"rack=c\"]}", "no managed host has those labels"},
        {roomy, "{\"all\": true, \"group\": \"a\"}", "expected one of"},
        {roomy, "{\"group\": \"a\"}", "unknown group \"a\""},
        {SETTINGS("") FOUR_HOSTS FOUR_VMS(4), "{\"all\": true}", "h1 h2 h3 h4 "},
        {SETTINGS(", failover: 2") FOUR_HOSTS FOUR_VMS(4), "{\"hosts\": [\"h1\"]}", "h1! "},
        {SETTINGS(RACK_A(2)) FOUR_HOSTS FOUR_VMS(1), "{\"group\": \"a\"}",
         "h1 h2 [without h1, group a would have 1 host in service, and its min_hosts_on is 2]"},
        {odd, "{\"all\": true}",
         "[it is not reporting, so its VMs can be neither seen nor moved][a cannot leave h4"},
        {odd, "{\"hosts\": [\"h2\"]}", "[it is excluded"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = check(cases[i][0], cases[i][1]);

        assert_contains(text, cases[i][2]);
        ck_assert_int_eq(strchr(text, '[') != NULL, strchr(cases[i][2], '[') != NULL);
    }
}
END_TEST

SUITE(control_maintenance, on_ten_even_hosts_a_guest_moves_at_most_1_3_times,
      a_busier_host_that_is_done_is_preferred_and_no_move_is_made_for_balance,
      a_failure_leaves_the_host_drained_and_resuming_repeats_only_that_step,
      resuming_does_not_drop_the_wait_for_a_reboot_or_the_health_command,
      a_guest_that_appears_before_the_command_is_moved_first,
      an_answer_that_the_client_missed_is_not_given_again_unchecked,
      a_host_that_has_yet_to_reboot_does_not_count_as_back,
      a_host_that_must_reboot_and_does_not_has_failed,
      nothing_cuts_the_power_of_a_host_in_progress_or_sends_guests_to_it,
      one_client_runs_it_at_a_time, a_host_that_is_undrained_meanwhile_begins_its_turn_again,
      a_command_that_rebooted_the_clients_own_host_is_not_repeated, the_operators_own_drains_stay,
      a_further_host_is_taken_only_while_there_is_room,
      a_group_keeps_its_minimum_and_etcd_its_quorum,
      after_a_failure_a_host_whose_command_has_not_begun_goes_back,
      it_goes_no_further_once_a_finished_host_falls_silent, the_mode_and_a_pause_are_obeyed,
      a_reboot_starts_no_stopped_guest_that_could_have_left,
      a_host_that_is_off_is_powered_on_and_goes_first,
      the_check_selects_hosts_and_names_what_would_stop_a_drain)
