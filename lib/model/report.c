#include "model/report.h"

static void clear_guest(void *guest)
{
    vm_spec_unref(((GuestSample *)guest)->spec);
}

Report *report_new(void)
{
    Report *report = g_new0(Report, 1);

    report->cpu_used = NAN;
    report->memory_available_bytes = -1;
    report->cpu_pressure = NAN;
    report->memory_pressure = NAN;
    report->guests = g_array_new(FALSE, FALSE, sizeof(GuestSample));
    g_array_set_clear_func(report->guests, clear_guest);
    return report;
}

void report_free(Report *report)
{
    if (!report)
        return;
    host_facts_unref(report->facts);
    g_array_unref(report->guests);
    g_free(report);
}

GuestSample *report_add_guest(Report *report, VmSpec *spec, VmState state)
{
    GuestSample guest = {
        .spec = vm_spec_ref(spec),
        .state = state,
        .cpu_used = NAN,
        .cpu_delay = NAN,
        .memory_used_bytes = -1,
    };

    g_array_append_val(report->guests, guest);
    return &g_array_index(report->guests, GuestSample, report->guests->len - 1);
}
