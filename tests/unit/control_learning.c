/* What the controller learns of VMs, as a plan is given it. */
#include "tests/unit/control_rig.h"

static const char cluster[] =
    "settings: {failover: 0, window: 1m, interval: 10s, tolerance: 1}\n"
    "hosts: [{name: h1, cpus: 10, memory: 10GiB}, {name: h2, cpus: 10, memory: 10GiB}]\n"
    "vms: [{name: a, host: h1, vcpus: 4, memory: 2GiB, cpu_used: 2},\n"
    "      {name: trial, uuid: " TRIAL_VM_UUID ", vcpus: 1, memory: 32MiB},\n"
    "      {name: other, vcpus: 1, memory: 32MiB}]\n";

static guint templates_with_turnover_after_visit(const char *name)
{
    g_autoptr(Rig) rig = rig_new(MODE_DRY_RUN, cluster);

    rig_run(rig, 2 * MINUTE_MS);
    rig_vm(rig, name)->host = 0;
    rig_run(rig, 30 * SECOND_MS);
    rig_vm(rig, name)->host = NO_HOST;
    rig_run(rig, 30 * SECOND_MS);

    g_autoptr(Snapshot) snapshot = controller_snapshot(rig->controller, rig->now);
    return snapshot->turnover->len;
}

START_TEST(a_trial_vm_is_no_turnover)
{
    ck_assert_uint_eq(templates_with_turnover_after_visit("other"), 1);
    ck_assert_uint_eq(templates_with_turnover_after_visit("trial"), 0);
}

/* The trial ends within seconds, but the report that shows it stands for a whole interval. */
START_TEST(a_trial_vm_blocks_no_drain)
{
    g_autoptr(Rig) rig = rig_new(MODE_DRY_RUN, cluster);

    rig_vm(rig, "trial")->host = 1;
    rig_run(rig, 2 * MINUTE_MS);

    g_autoptr(Snapshot) snapshot = controller_snapshot(rig->controller, rig->now);

    ck_assert_int_eq(snapshot->vm_count, 1);
    ck_assert_str_eq(snapshot->vms[0].spec->name, "a");
}

/* The rig starts at midnight, UTC. */
START_TEST(load_is_learnt_in_local_time)
{
    g_autoptr(Rig) rig = rig_new(MODE_DRY_RUN, cluster);
    int64_t nine = daily_cycle_slot(rig->now.wall_ms + 9 * HOUR_MS);

    rig->now.utc_offset_s = 9 * 3600;
    rig_run(rig, 35 * MINUTE_MS);

    g_autoptr(Snapshot) snapshot = controller_snapshot(rig->controller, rig->now);
    const Forecast *forecast = &snapshot->vms[0].forecast;
    const uint8_t *codes = forecast->history->codes;

    ck_assert_int_eq(daily_cycle_slot(snapshot_local_ms(snapshot)), nine + 1);
    ck_assert_int_eq(forecast->cycle->slots[18], 2000);
    ck_assert_double_eq_tol(history_amount(codes[history_cpu_index(nine)]) * HISTORY_CPU_UNIT, 2,
                            0.06);
    ck_assert_double_eq(history_amount(codes[history_memory_index(nine)]) * HISTORY_MEMORY_UNIT,
                        2 * GIB);
}

START_TEST(a_move_is_remembered_and_fades)
{
    g_autoptr(Rig) rig = rig_new(MODE_DRY_RUN, cluster);

    rig_run(rig, 2 * MINUTE_MS);
    rig_vm(rig, "a")->host = 1;
    rig_run(rig, HOUR_MS);

    g_autoptr(Snapshot) snapshot = controller_snapshot(rig->controller, rig->now);
    ck_assert_double_eq_tol(snapshot->vms[0].forecast.moves, exp(-1.0 / 24), 0.001);
}

/* The 5,001 VMs' samples also fill more than one of a snapshot's blocks. */
START_TEST(a_stop_stores_a_bounded_number_of_forecasts)
{
    g_autoptr(Rig) rig = rig_new(MODE_DRY_RUN, "settings: {failover: 0, interval: 1h}\n"
                                               "hosts: [{name: h1, cpus: 9000, memory: 1TiB}]\n");
    g_autoptr(Effects) effects = effects_new();
    int forecasts = 0;

    for (int i = 0; i < 5001; i++) {
        g_autofree char *name = g_strdup_printf("vm%d", i);
        VmSpec *spec = vm_spec_new(name);

        spec->vcpus = 1;
        spec->memory_bytes = MIB;
        snapshot_add_vm(rig->world, vm_make(spec, 0))->cpu_used = i / 1e4;
    }
    rig_run(rig, 2 * RIG_REPORT_MS);

    g_autoptr(Snapshot) snapshot = controller_snapshot(rig->controller, rig->now);
    for (int i = 0; i < 5001; i++) {
        const Vm *vm = &snapshot->vms[i];

        ck_assert_double_eq(vm->samples[vm->sample_count - 1], i / 1e4);
    }
    controller_step(rig->controller, &(Event){.type = EVENT_CHECKPOINT, .at = rig->now}, effects,
                    NULL);
    for (guint i = 0; i < effects->records->len; i++)
        forecasts += g_str_has_prefix(g_array_index(effects->records, Record, i).key, "forecast/");
    ck_assert_int_eq(forecasts, 5000);
}

START_TEST(status_follows_every_report)
{
    g_autoptr(Rig) rig = rig_new(MODE_DRY_RUN, cluster);

    rig_run(rig, MINUTE_MS);
    for (int count = 0; count < 2; count++) {
        g_autoptr(Effects) effects = effects_new();
        g_autoptr(Status) before = controller_status(rig->controller, rig->now);
        g_autoptr(Report) report = report_new();

        report->sampled_ms = ++rig->now.ms;
        report->interval_ms = RIG_REPORT_MS;
        if (count == 1)
            report_add_vm(report, rig_vm(rig, "a")->spec, VM_RUNNING);
        controller_step(rig->controller,
                        &(Event){.type = EVENT_REPORT,
                                 .at = rig->now,
                                 .reported.host = "h1",
                                 .reported.report = report},
                        effects, NULL);

        g_autoptr(Status) after = controller_status(rig->controller, rig->now);
        ck_assert_int_eq(g_array_index(before->hosts, HostStatus, 0).active_vms, 1 - count);
        ck_assert_int_eq(g_array_index(after->hosts, HostStatus, 0).active_vms, count);
    }
}

SUITE(control_learning, status_follows_every_report, a_stop_stores_a_bounded_number_of_forecasts,
      a_trial_vm_is_no_turnover, a_trial_vm_blocks_no_drain, load_is_learnt_in_local_time,
      a_move_is_remembered_and_fades)
