/*
 * Usage: power-driver FILE off|on|read|uuid [URI]
 * Makes one call to the power driver that FILE configures, for test_power_drivers.py.
 */
#include "base/units.h"
#include "daemon/power/child.h"
#include "daemon/power/power.h"
#include "virt/connection.h"

#include <stdio.h>

static bool call(const char *path, const char *verb, const char *uri, GError **error)
{
    g_auto(PowerConfig) config = {0};
    g_autoptr(YamlFile) file = yaml_file_load(path, (YamlLimits){MIB, 1000}, error);
    if (!file || !yaml_read(file, &file->root, &power_config_table, &config, error))
        return false;
    if (g_str_equal(verb, "off"))
        return power_off(&config, uri, NULL, NULL, error);
    if (g_str_equal(verb, "on"))
        return power_on(&config, uri, NULL, error);
    if (g_str_equal(verb, "uuid")) {
        g_autofree char *uuid = NULL;
        return power_read_uuid(&config, NULL, &uuid, error) && puts(uuid ? uuid : "none") >= 0;
    }

    PowerReading reading = POWER_READING_UNKNOWN;
    if (!power_read(&config, uri, NULL, &reading, error))
        return false;
    puts(power_reading_name(reading));
    return true;
}

int main(int argc, char **argv)
{
    g_assert(argc >= 3);
    g_autoptr(GError) error = NULL;
    if (virt_init(&error) && call(argv[1], argv[2], argv[3], &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", error->message);
    return error_exit_status(error);
}
