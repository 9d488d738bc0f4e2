/* Hosts that are renamed in the configuration, or dropped from it. */
#include "base/strings.h"
#include "tests/unit/control_rig.h"

static const char cluster[] =
    "settings: {failover: 0, window: 1m, interval: 10s, tolerance: 1, cooldown: 0s,\n"
    "           power: {min_hosts_on: 1, require_test: false}}\n"
    "hosts: [{name: h1, cpus: 10, memory: 64GiB},\n"
    "        {name: h2, cpus: 10, memory: 64GiB, can_power: true}]\n"
    "vms: [{name: a, host: h1, vcpus: 1, memory: 1GiB}]\n";

static Rig *start(void)
{
    Rig *rig = rig_new(MODE_ACTIVE, cluster);

    rig->hosts[0].facts->uuid = g_strdup("uuid-1");
    rig->hosts[1].facts->uuid = g_strdup("uuid-2");
    replace_text(&g_array_index(rig->config->hosts, HostConfig, 0).wake_path, "another bmc");
    rig_run(rig, 2 * MINUTE_MS);
    return rig;
}

/* Renames the host in the world and in the configuration, and then reloads or restarts. */
static void rename_host(Rig *rig, int host, const char *name, bool restart)
{
    replace_text(&rig->world->hosts[host].spec->name, name);
    replace_text(&g_array_index(rig->config->hosts, HostConfig, host).spec->name, name);
    if (restart)
        rig_restart(rig);
    else
        rig_do(rig, (Event){.type = EVENT_CONFIGURE, .config = rig->config});
    rig_run(rig, MINUTE_MS);
}

static HostStatus second_host(Rig *rig)
{
    g_autoptr(Status) status = controller_status(rig->controller, rig->now);

    return g_array_index(status->hosts, HostStatus, 1);
}

static void drain(Rig *rig, const char *name)
{
    rig_do(rig, (Event){.type = EVENT_DRAIN, .request.hosts = HOSTS(name)});
}

START_TEST(a_renamed_host_stays_drained_until_it_is_undrained)
{
    for (int restart = 0; restart < 2; restart++) {
        g_autoptr(Rig) rig = start();

        drain(rig, "h2");
        rename_host(rig, 1, "n2", restart);
        ck_assert_int_eq(second_host(rig).state, HOST_MAINTENANCE);
        rename_host(rig, 1, "m2", restart);
        ck_assert_int_eq(second_host(rig).state, HOST_MAINTENANCE);

        g_auto(GStrv) former = controller_former_names(rig->controller, "m2");
        g_autofree char *joined = g_strjoinv(" ", former);

        ck_assert_str_eq(joined, "h2 n2");
        rig_do(rig, (Event){.type = EVENT_UNDRAIN, .request.hosts = HOSTS("m2")});
        rename_host(rig, 1, "h2", restart);
        ck_assert_int_eq(second_host(rig).state, HOST_UP);
    }
}
END_TEST

START_TEST(a_drain_follows_its_machine_when_two_hosts_exchange_names)
{
    g_autoptr(Rig) rig = start();

    drain(rig, "h1");
    rig_run(rig, 5 * SECOND_MS);
    rig_end_call(rig, true, RESULT_DONE);

    HostFacts *first = rig->hosts[0].facts;

    rig->hosts[0].facts = rig->hosts[1].facts;
    rig->hosts[1].facts = first;
    rig_run(rig, MINUTE_MS);
    ck_assert_int_eq(second_host(rig).state, HOST_MAINTENANCE);
    rig_do(rig, (Event){.type = EVENT_UNDRAIN, .request.hosts = HOSTS("h2")});
    rig_run(rig, MINUTE_MS);
    ck_assert_int_eq(second_host(rig).state, HOST_UP);
}
END_TEST

START_TEST(another_machine_inherits_nothing)
{
    g_autoptr(Rig) rig = start();

    drain(rig, "h2");
    replace_text(&rig->hosts[1].facts->uuid, "uuid-3");
    rename_host(rig, 1, "h3", true);
    ck_assert_int_eq(second_host(rig).state, HOST_UP);
    ck_assert_ptr_null(controller_former_names(rig->controller, "h3"));
}
END_TEST

START_TEST(a_host_that_is_renamed_while_off_is_still_off_and_can_be_powered_on)
{
    for (int restart = 0; restart < 2; restart++) {
        g_autoptr(Rig) rig = start();

        rig_do(rig, (Event){.type = EVENT_POWER_OFF, .request.host = "h2"});
        rig_run(rig, 5 * MINUTE_MS);
        rename_host(rig, 1, "n2", restart);
        ck_assert_int_eq(second_host(rig).power, POWER_OFF);
        ck_assert_str_eq(second_host(rig).spec->facts->uuid, "uuid-2");

        rig_do(rig, (Event){.type = EVENT_POWER_ON, .request.host = "n2"});
        rig_run(rig, 5 * MINUTE_MS);
        ck_assert_int_eq(second_host(rig).state, HOST_UP);
    }
}
END_TEST

START_TEST(dropping_a_host_warns_only_if_it_has_vms)
{
    g_autoptr(Rig) rig = start();

    rename_host(rig, 1, "n2", false);
    ck_assert_int_eq(rig_count(rig->log, "has left the configuration"), 0);
    rename_host(rig, 0, "n1", false);
    assert_contains(rig->log->str, "h1 has left the configuration with 1 VM on it");
}
END_TEST

SUITE(control_rename, a_renamed_host_stays_drained_until_it_is_undrained,
      a_drain_follows_its_machine_when_two_hosts_exchange_names, another_machine_inherits_nothing,
      a_host_that_is_renamed_while_off_is_still_off_and_can_be_powered_on,
      dropping_a_host_warns_only_if_it_has_vms)
