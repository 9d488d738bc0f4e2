#include "control/readings.h"

#include "control/inventory/host.h"
#include "control/inventory/vm.h"

static void clear_host(void *data)
{
    host_spec_unref(((HostReading *)data)->spec);
}

static void clear_guest(void *data)
{
    vm_spec_unref(((VmReading *)data)->spec);
}

Readings *readings_new(void)
{
    Readings *readings = g_new(Readings, 1);

    readings->hosts = g_array_new(false, false, sizeof(HostReading));
    readings->guests = g_array_new(false, false, sizeof(VmReading));
    g_array_set_clear_func(readings->hosts, clear_host);
    g_array_set_clear_func(readings->guests, clear_guest);
    return readings;
}

static HostReading read_host(const InventoryHost *node, int64_t now_ms)
{
    return (HostReading){
        .spec = host_spec_ref(node->spec),
        .power = node->power.state,
        .heard =
            node->power.state == POWER_ON && node_is_heard(node, now_ms) && node_is_sized(node),
        .cpu_other = window_mean(&node->window, METRIC_CPU, 0),
        .memory_other_bytes = window_mean(&node->window, METRIC_MEMORY, 0),
    };
}

Readings *readings_take(const Controller *controller, Instant now)
{
    Readings *readings = readings_new();

    for (guint i = 0; i < controller->nodes->len; i++) {
        HostReading host = read_host(controller->nodes->pdata[i], now.ms);

        g_array_append_val(readings->hosts, host);
    }
    for (guint i = 0; i < controller->guests->len; i++) {
        const InventoryVm *guest = controller->guests->pdata[i];
        Location location = guest_locate(guest, now.ms);

        if (!location.host || location.state == VM_STOPPED)
            continue;

        VmReading reading = {
            .spec = vm_spec_ref(guest->spec),
            .host = location.host->index,
            .cpu_used = window_mean(&guest->window, METRIC_CPU, NAN),
            .memory_used_bytes = (double)guest_memory_bytes(guest),
        };

        g_array_append_val(readings->guests, reading);
    }
    return readings;
}

void readings_free(Readings *readings)
{
    g_array_unref(readings->hosts);
    g_array_unref(readings->guests);
    g_free(readings);
}
