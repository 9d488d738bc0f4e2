#include "control/readings.h"

#include "control/inventory/host.h"
#include "control/inventory/rename.h"
#include "control/inventory/vm.h"
#include "control/inventory/walk.h"

static void clear_host(void *data)
{
    host_spec_unref(((HostReading *)data)->spec);
}

static void clear_vm(void *data)
{
    vm_spec_unref(((VmReading *)data)->spec);
}

static void clear_rename(void *data)
{
    g_free(((HostRename *)data)->former);
    g_free(((HostRename *)data)->name);
}

Readings *readings_new(void)
{
    Readings *readings = g_new(Readings, 1);

    readings->hosts = g_array_new(false, false, sizeof(HostReading));
    readings->vms = g_array_new(false, false, sizeof(VmReading));
    readings->renames = g_array_new(false, false, sizeof(HostRename));
    g_array_set_clear_func(readings->renames, clear_rename);
    g_array_set_clear_func(readings->hosts, clear_host);
    g_array_set_clear_func(readings->vms, clear_vm);
    return readings;
}

static HostReading read_host(const InventoryHost *host, int64_t now_ms)
{
    return (HostReading){
        .spec = host_spec_ref(host->spec),
        .power = host->power.state,
        .reporting =
            host->power.state == POWER_ON && host_is_reporting(host, now_ms) && host_is_sized(host),
        .cpu_other = window_mean(&host->window, METRIC_CPU, 0),
        .memory_other_bytes = window_mean(&host->window, METRIC_MEMORY, 0),
    };
}

static void add_renames(const Controller *controller, const InventoryHost *host, GArray *renames)
{
    g_auto(GStrv) names = rename_former_names(controller, host);

    for (char **former = names; former && *former; former++)
        g_array_append_val(renames, ((HostRename){g_strdup(*former), g_strdup(host->name)}));
}

Readings *readings_take(const Controller *controller, Instant now)
{
    Readings *readings = readings_new();

    for (guint i = 0; i < controller->hosts->len; i++) {
        HostReading reading = read_host(controller->hosts->pdata[i], now.ms);

        g_array_append_val(readings->hosts, reading);
        add_renames(controller, controller->hosts->pdata[i], readings->renames);
    }
    for (guint i = 0; i < controller->vms->len; i++) {
        const InventoryVm *vm = walk_vm(controller, i);
        Location location = vm_locate(vm, now.ms);

        if (!location.host || location.state == VM_STOPPED)
            continue;

        VmReading reading = {
            .spec = vm_spec_ref(vm->spec),
            .host = location.host->index,
            .cpu_used = window_mean(&vm->window, METRIC_CPU, NAN),
            .memory_used_bytes = (double)vm_memory_bytes(vm),
        };

        g_array_append_val(readings->vms, reading);
    }
    return readings;
}

void readings_free(Readings *readings)
{
    g_array_unref(readings->hosts);
    g_array_unref(readings->vms);
    g_array_unref(readings->renames);
    g_free(readings);
}
