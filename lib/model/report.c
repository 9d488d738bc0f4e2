#include "model/report.h"

static void clear_vm(void *data)
{
    VmSample *vm = data;

    vm_spec_unref(vm->spec);
    g_clear_pointer(&vm->local_disks, g_array_unref);
}

Report *report_new(void)
{
    Report *report = g_new0(Report, 1);

    report->cpu_used = NAN;
    report->memory_available_bytes = -1;
    report->cpu_pressure = NAN;
    report->memory_pressure = NAN;
    report->vms = g_array_new(FALSE, FALSE, sizeof(VmSample));
    g_array_set_clear_func(report->vms, clear_vm);
    return report;
}

void report_free(Report *report)
{
    if (!report)
        return;
    host_facts_unref(report->facts);
    g_clear_pointer(&report->pools, g_array_unref);
    g_array_unref(report->vms);
    g_free(report);
}

VmSample *report_add_vm(Report *report, VmSpec *spec, VmState state)
{
    VmSample vm = {
        .spec = vm_spec_ref(spec),
        .state = state,
        .cpu_used = NAN,
        .cpu_delay = NAN,
        .memory_used_bytes = -1,
    };

    g_array_append_val(report->vms, vm);
    return &g_array_index(report->vms, VmSample, report->vms->len - 1);
}
