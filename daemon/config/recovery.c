#include "daemon/config/recovery.h"

#include "base/strings.h"
#include "control/interface/recovery_table.h"
#include "daemon/power/power.h"

#include <string.h>

#define INTERFACES "/sys/class/net"

/* A fence reads the UUID, cuts the power and reads it back; a test may then restore it. */
#define TIMEOUTS_PER_FENCE 6

const YamlTable recovery_config_table = {
    YAML_FIELDS({YAML_WHOLE(NULL, yaml_struct), .table = &recovery_table},
                {YAML_KEY("service_guests", yaml_strings, RecoveryConfig, service_guests)})};

/* A bridge or a macvtap device may have the address of a VM, and has no `device`. */
GStrv recovery_own_addresses(void)
{
    g_autoptr(GDir) interfaces = g_dir_open(INTERFACES, 0, NULL);
    GStrv addresses = NULL;

    for (const char *name; interfaces && (name = g_dir_read_name(interfaces));) {
        g_autofree char *device = g_build_filename(INTERFACES, name, "device", NULL);
        g_autofree char *path = g_build_filename(INTERFACES, name, "address", NULL);
        g_autofree char *address = NULL;

        if (g_file_test(device, G_FILE_TEST_EXISTS) &&
            g_file_get_contents(path, &address, NULL, NULL))
            strings_add(&addresses, g_strstrip(address));
    }
    return addresses;
}

void recovery_add_etcd_names(RecoveryConfig *recovery, const StandbyConfig *store)
{
    for (GStrv member = store ? store->endpoints : NULL; member && *member; member++) {
        g_autoptr(GUri) uri = g_uri_parse(*member, G_URI_FLAGS_NONE, NULL);
        const char *name = uri ? g_uri_get_host(uri) : NULL;

        if (!name || g_hostname_is_ip_address(name))
            continue;

        g_autofree char *first_label = g_strndup(name, strcspn(name, "."));
        strings_add(&recovery->service_guests, name);
        strings_add(&recovery->service_guests, first_label);
    }
}

void recovery_describe_devices(HostConfig *host, const GArray *devices, const PowerConfig *power)
{
    for (guint i = 0; devices && i < devices->len; i++) {
        const PowerConfig *device =
            fence_device_power(&g_array_index(devices, FenceDevice, i), power);
        g_autofree char *path = power_fingerprint(device);

        strings_add(&host->fence_paths, path);
        host->fence_ms =
            MAX(host->fence_ms, POWER_CHECK_MS + TIMEOUTS_PER_FENCE * device->timeout_ms);
    }
}
