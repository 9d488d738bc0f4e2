#include "control/inventory/fence_devices.h"

#include <string.h>

#include "control/inventory/host.h"
#include "control/inventory/protection.h"
#include "control/inventory/vm.h"
#include "control/state/persist.h"

#define READ_EVERY_MS (5 * MINUTE_MS)

int fence_devices_count(const InventoryHost *host)
{
    GStrv paths = host->config->fence_paths;

    return paths ? (int)g_strv_length(paths) : 0;
}

char *fence_devices_entry(const char *path, const char *uuid)
{
    return g_strconcat(path, " ", uuid, NULL);
}

static const char *find_entry(const InventoryHost *host, const char *path)
{
    for (char **entry = host->recovery.tested; entry && *entry; entry++) {
        if (g_str_has_prefix(*entry, path) && (*entry)[strlen(path)] == ' ')
            return *entry;
    }
    return NULL;
}

const char *fence_devices_tested_uuid(const InventoryHost *host, const char *path)
{
    const char *entry = find_entry(host, path);

    return entry && !strings_known_to_differ(host->recovery.tested_host, host->uuid)
               ? entry + strlen(path) + 1
               : NULL;
}

static void forget_test(InventoryHost *host, const char *path)
{
    strings_remove(&host->recovery.tested, find_entry(host, path));
    strings_remove(&host->recovery.armed, path);
}

void fence_devices_note_test(Controller *controller, InventoryHost *host, const char *entry)
{
    HostRecovery *recovery = &host->recovery;
    g_autofree char *path = g_strndup(entry, strcspn(entry, " "));

    if (strings_known_to_differ(recovery->tested_host, host->uuid))
        g_clear_pointer(&recovery->tested, g_strfreev);
    forget_test(host, path);
    strings_add(&recovery->tested, entry);
    replace_text(&recovery->tested_host, host->uuid);
    g_clear_pointer(&recovery->alarm, g_free);
    recovery->read_due_ms = recovery->hook_due_ms = LONG_AGO;
    persist_mark_host(controller, host);
}

bool fence_devices_is_armed(const InventoryHost *host, const char *path)
{
    return strings_contain(host->recovery.armed, path) && fence_devices_tested_uuid(host, path);
}

static FenceReading *find_reading(const InventoryHost *host, const char *path)
{
    GArray *readings = host->recovery.readings;

    for (guint i = 0; readings && i < readings->len; i++) {
        if (g_str_equal(g_array_index(readings, FenceReading, i).path, path))
            return &g_array_index(readings, FenceReading, i);
    }
    return NULL;
}

char *fence_devices_problem(const InventoryHost *host, const char *path)
{
    const FenceReading *latest = find_reading(host, path);

    if (!fence_devices_tested_uuid(host, path))
        return g_strdup_printf("has not passed `placerctl fence test %s`", host->name);
    if (latest && latest->error)
        return g_strconcat("cannot be read: ", latest->error, NULL);
    if (!fence_devices_is_armed(host, path))
        return g_strdup("has not read on during this boot of the host");
    return NULL;
}

static const InventoryVm *find_service_guest(const InventoryHost *host)
{
    for (guint i = 0; i < host->vms->len; i++) {
        const InventoryVm *vm = host->vms->pdata[i];

        if (vm->protection && vm->protection->service &&
            vm_observation(vm, host)->state != VM_STOPPED)
            return vm;
    }
    return NULL;
}

char *fence_devices_why_not(const Controller *controller, const InventoryHost *host)
{
    const char *service = host_own_service(controller, host);
    GStrv paths = host->config->fence_paths;

    if (!paths)
        return g_strdup("it has no fence device");
    if (service)
        return g_strdup_printf("%s runs on it", service);

    /* A VM that runs placerd or etcd never counts as restartable. */
    const VmSums *sums = &host->vm_sums;
    const InventoryVm *guest = sums->current && sums->restartable_count == sums->active_count
                                   ? NULL
                                   : find_service_guest(host);

    if (guest)
        return g_strdup_printf("its guest %s runs placerd or etcd", guest->spec->name);
    for (char **path = paths; *path; path++) {
        if (fence_devices_is_armed(host, *path))
            return NULL;
    }

    g_autofree char *problem = fence_devices_problem(host, paths[0]);

    return g_strdup_printf("its %sfence device %s", paths[1] ? "first " : "", problem);
}

static void distrust(Controller *controller, InventoryHost *host, const FenceReading *reading)
{
    forget_test(host, reading->path);
    g_free(host->recovery.alarm);
    host->recovery.alarm = g_strdup_printf(
        "a fence device of %s %s, so it may lead to another machine, and is no longer used; check "
        "it, and run `placerctl fence test %s`",
        host->name,
        reading->reading == POWER_READING_OFF ? "reads off while the host runs"
                                              : "gives another system UUID than in its test",
        host->name);
    effects_notice(controller->effects, LEVEL_ERROR, "alarm", host->name, NULL, "%s",
                   host->recovery.alarm);
    persist_mark_host(controller, host);
}

/* The same boot has reported before and after the reading, so the host was on when it was read. */
static void confirm(Controller *controller, InventoryHost *host, FenceReading *reading)
{
    const char *tested_uuid = fence_devices_tested_uuid(host, reading->path);

    reading->unconfirmed_ms = NEVER;
    if (!tested_uuid || reading->reading == POWER_READING_UNKNOWN)
        return;
    if (reading->reading == POWER_READING_OFF || !g_str_equal(tested_uuid, reading->uuid)) {
        distrust(controller, host, reading);
    } else if (!strings_contain(host->recovery.armed, reading->path)) {
        strings_add(&host->recovery.armed, reading->path);
        persist_mark_host(controller, host);
    }
}

static void read_all(Controller *controller, InventoryHost *host)
{
    host->recovery.read_due_ms = controller->now.ms + READ_EVERY_MS;
    host->recovery.first_read_id = controller->last_command_id + 1;
    for (char **path = host->config->fence_paths; path && *path; path++) {
        if (!fence_devices_tested_uuid(host, *path))
            continue;

        Command *command = controller_command(controller, COMMAND_READ_FENCE);

        command->to = g_strdup(host->name);
        command->fence_path = g_strdup(*path);
    }
}

void fence_devices_take_report(Controller *controller, InventoryHost *host)
{
    GArray *readings = host->recovery.readings;

    /* A host that is suspended keeps its boot id, and rightly reads off meanwhile. */
    if (host->power.state != POWER_ON || host->recovery.operation) {
        g_clear_pointer(&host->recovery.readings, g_array_unref);
        host->recovery.first_read_id = INT64_MAX;
        host->recovery.read_due_ms = LONG_AGO;
        return;
    }
    for (guint i = 0; readings && i < readings->len; i++) {
        if (host->reported_ms >= g_array_index(readings, FenceReading, i).unconfirmed_ms)
            confirm(controller, host, &g_array_index(readings, FenceReading, i));
    }
    if (protection_is_wanted(controller, host) && controller->now.ms >= host->recovery.read_due_ms)
        read_all(controller, host);
}

static void clear_reading(void *data)
{
    FenceReading *reading = data;

    g_free(reading->path);
    g_free(reading->uuid);
    g_free(reading->error);
}

void fence_devices_take_reading(Controller *controller, const Event *event)
{
    InventoryHost *host = g_hash_table_lookup(controller->hosts_by_name, event->fence_read.host);

    if (!host || event->id < host->recovery.first_read_id || host->recovery.operation)
        return;

    HostRecovery *recovery = &host->recovery;
    FenceReading *reading = find_reading(host, event->fence_read.path);

    if (!recovery->readings) {
        recovery->readings = g_array_new(false, true, sizeof(FenceReading));
        g_array_set_clear_func(recovery->readings, clear_reading);
    }
    if (!reading) {
        g_array_set_size(recovery->readings, recovery->readings->len + 1);
        reading = &g_array_index(recovery->readings, FenceReading, recovery->readings->len - 1);
        reading->path = g_strdup(event->fence_read.path);
    }
    if (event->error && !reading->error)
        effects_notice(controller->effects, LEVEL_WARNING, "warning", host->name, NULL,
                       "a fence device of %s cannot be read: %s", host->name, event->error);
    replace_text(&reading->uuid, event->fence_read.uuid ? event->fence_read.uuid : "");
    replace_text(&reading->error, event->error);
    reading->reading = event->fence_read.reading;
    reading->unconfirmed_ms = controller->now.ms;
}
