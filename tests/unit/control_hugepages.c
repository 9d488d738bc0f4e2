#include "tests/unit/control_rig.h"

/* Of 64 GiB, 48 are a pool with a VM of 16 in it. Another VM uses 6 and the host itself 2. */
START_TEST(a_pool_is_no_part_of_a_hosts_memory_load)
{
    g_autoptr(Rig) rig =
        rig_new(MODE_DRY_RUN,
                "settings: {failover: 0, window: 30s}\n"
                "hosts: [{name: h1, cpus: 8, memory: 64GiB}]\n"
                "vms:\n"
                "- {name: huge, host: h1, vcpus: 1, memory: 16GiB, needs: {hugepages: 1GiB}}\n"
                "- {name: plain, host: h1, vcpus: 1, memory: 6GiB}\n");
    RigHost *host = &rig->hosts[0];
    HugepagePool pool = {GIB, 48 * GIB};

    rig_boot(host);
    host->facts->hugepages = g_array_new(false, false, sizeof pool);
    g_array_append_val(host->facts->hugepages, pool);
    host->memory_available_bytes = 8 * GIB;
    rig_run(rig, 2 * MINUTE_MS);

    g_autoptr(Snapshot) snapshot = controller_snapshot(rig->controller, rig->now);
    g_autoptr(Status) status = controller_status(rig->controller, rig->now);
    const HostLoad *load = &g_array_index(status->hosts, HostStatus, 0).load;

    ck_assert_int_eq(snapshot->hosts[0].memory_other_bytes, 2 * GIB);
    ck_assert_double_eq(load->of[RESOURCE_MEMORY], 8.0 / 16);
    ck_assert_double_eq(load->allocated, 6.0 / 16);
}

SUITE(control_hugepages, a_pool_is_no_part_of_a_hosts_memory_load)
