/* A host's `power:` mapping in placerd.yaml, and what follows from its settings. */
#pragma once

#include "base/yaml_table.h"
#include "daemon/power/wake_on_lan.h"

#define IPMI_PORT 623

typedef enum {
    POWER_DRIVER_NONE, /* the host has no `power:` */
    POWER_DRIVER_SUSPEND,
    POWER_DRIVER_IPMI,
    POWER_DRIVER_REDFISH,
    POWER_DRIVER_COMMAND,
} PowerDriverKind;

/* A host's `power:` mapping. All zeros is a valid value, and means none. It owns its strings. */
typedef struct {
    PowerDriverKind driver;
    int64_t timeout_ms;
    bool waive_test; /* it may be switched off before it has been seen to wake */

    /* ipmi and redfish */
    char *address;
    char *user;
    char *password_file;
    char *password_credential;
    char *system_uuid; /* what the BMC gives, if that is not the host's own */
    int cipher_suite;  /* ipmi; 0 lets ipmitool negotiate */
    char *ca;          /* redfish; NULL trusts the system's authorities */
    char *system;      /* redfish */

    /* command */
    char **off_command;
    char **on_command;
    char **state_command;
    bool keeps_boot_id; /* `off_command` suspends the host; always so with the suspend driver */

    /* suspend */
    int64_t sleep_ms;

    /* suspend and command */
    WakeOnLan wake_on_lan;
} PowerConfig;

/* Reads a PowerConfig that is all zeros, and fills in the defaults. */
extern const YamlTable power_config_table;

void power_config_clear(PowerConfig *config);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PowerConfig, power_config_clear)

/* As the configuration spells it: "ipmi". */
const char *power_driver_name(PowerDriverKind driver);

/*
 * A digest of the settings that say how the host sleeps and wakes, with no secret in it. A proof
 * that the host wakes holds for as long as this stays the same. NULL if there is no driver;
 * otherwise the caller frees it.
 */
char *power_fingerprint(const PowerConfig *config);

/*
 * Text that is equal for two hosts if power_off would reach the same machine for both; NULL if
 * that goes by the libvirt URI, or there is no driver. The caller frees it, and never shows it.
 */
char *power_off_target(const PowerConfig *config);

/* How long after power_off the host wakes by itself; 0 for never. */
int64_t power_self_wake_ms(const PowerConfig *config);

bool power_has_bmc(const PowerConfig *config);

/* False if only its timer wakes the host; power_on then succeeds and does nothing. */
bool power_can_wake(const PowerConfig *config);

/* "https://HOST:PORT" for a Redfish address, with or without the scheme. Fails as ERROR_INVALID. */
char *power_redfish_origin(const char *address, GError **error);
