/* A cluster with more VMs than the controller reads in one tick. */
#include "control/state/state.h"
#include "tests/unit/control_rig.h"

#define VM_COUNT (VMS_PER_TICK + 500)

static const char cluster[] = "settings: {failover: 0, window: 1m, interval: 1h, tolerance: 1}\n"
                              "hosts: [{name: h1, cpus: 10, memory: 100GiB},\n"
                              "        {name: h2, cpus: 10, memory: 100GiB}]\n"
                              "vms: [{name: first, host: h1, vcpus: 1, memory: 1GiB}]\n";

static Rig *large_rig(void)
{
    Rig *rig = rig_new(MODE_ACTIVE, cluster);

    for (int i = 1; i < VM_COUNT; i++) {
        g_autofree char *name = g_strdup_printf("vm%d", i);
        VmSpec *spec = vm_spec_new(name);

        spec->vcpus = 1;
        spec->memory_bytes = MIB;
        snapshot_add_vm(rig->world, vm_make(spec, 0))->state = VM_STOPPED;
    }
    rig_run(rig, SECOND_MS);
    return rig;
}

/* Asks for a plan, and stops when a part of its snapshot has been taken. */
static void begin_snapshot(Rig *rig)
{
    rig->now.ms += 3 * SECOND_MS;
    rig_do_without_tick(rig, (Event){.type = EVENT_PAUSE});
    rig_do_without_tick(rig, (Event){.type = EVENT_RESUME});
    for (int ticks = 0; !rig->controller->planning.capture; ticks++) {
        ck_assert_int_lt(ticks, 2);
        rig->now.ms += SECOND_MS / 2;
        rig_do_without_tick(rig, (Event){.type = EVENT_TICK});
    }
    ck_assert_int_eq(rig->answers->length, 0);
}

START_TEST(a_snapshot_that_takes_several_ticks_has_every_vm_once)
{
    g_autoptr(Rig) rig = large_rig();

    begin_snapshot(rig);
    snapshot_unref(controller_snapshot(rig->controller, rig->now));
    rig_run(rig, SECOND_MS);

    const Snapshot *planned = rig->planned;

    ck_assert_int_eq(planned->vm_count, VM_COUNT);
    for (int i = 0; i < VM_COUNT; i++)
        ck_assert(planned->vms[i].spec == rig->world->vms[i].spec);
    ck_assert_int_eq(rig->controller->planning.began_ms, 5 * SECOND_MS);
}
END_TEST

START_TEST(an_order_does_not_wait_for_a_snapshot_and_the_next_plan_knows_of_it)
{
    g_autoptr(Rig) rig = large_rig();

    begin_snapshot(rig);
    rig_do(rig, (Event){.type = EVENT_MIGRATE, .request.vm = "first", .request.host = "h2"});
    assert_trace(rig, "5s migrate first h1>h2\n");
    rig_run(rig, 2 * SECOND_MS);
    ck_assert_int_eq(rig->planned->vms[0].migrating_to, 1);
}
END_TEST

SUITE(control_large, a_snapshot_that_takes_several_ticks_has_every_vm_once,
      an_order_does_not_wait_for_a_snapshot_and_the_next_plan_knows_of_it)
