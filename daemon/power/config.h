/* A host's `power:` mapping in placerd.yaml, and what follows from its settings. */
#pragma once

#include "base/error.h"
#include "daemon/power/wake_on_lan.h"

#define IPMI_PORT 623
#define POWER_DEFAULT_TIMEOUT_MS MINUTE_MS

typedef enum {
    POWER_DRIVER_NONE, /* the host has no `power:` */
    POWER_DRIVER_SUSPEND,
    POWER_DRIVER_IPMI,
    POWER_DRIVER_REDFISH,
    POWER_DRIVER_COMMAND,
    POWER_DRIVER_FENCE_AGENT, /* only under `fence:` */
} PowerDriverKind;

/* A host's `power:` mapping. All zeros is a valid value, and means none. It owns its strings. */
typedef struct {
    PowerDriverKind driver;
    int64_t timeout_ms;
    bool waive_test; /* the host may be powered off before it has passed a power test */

    /* ipmi and redfish */
    char *address;
    char *user;
    char *password_file;
    char *password_credential;
    char *system_uuid; /* the BMC's UUID, if it differs from the host's */
    int cipher_suite;  /* ipmi; 0 lets ipmitool negotiate */
    char *ca;          /* redfish; NULL trusts the system's authorities */
    char *fingerprint; /* redfish, in place of `ca`: of the one certificate to accept */
    char *system;      /* redfish */

    /* command */
    char **off_command;
    char **on_command;
    char **state_command;
    bool keeps_boot_id; /* `off_command` suspends the host; always so with the suspend driver */

    /* a fence agent, whose program is in `off_command` */
    GStrv options; /* key=value, sorted */

    /* suspend */
    int64_t sleep_ms;

    /* suspend and command */
    WakeOnLan wake_on_lan;
} PowerConfig;

/* Reads into a zeroed PowerConfig, and fills in the defaults. */
extern const YamlTable power_config_table;

/* For another table that has the password's keys too. */
bool power_check_password(const YamlFile *file, const YamlNode *node, const PowerConfig *config,
                          GError **error);

void power_config_clear(PowerConfig *config);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PowerConfig, power_config_clear)

/* As the configuration spells it: "ipmi". */
const char *power_driver_name(PowerDriverKind driver);

/*
 * A digest of the settings that say how the host is powered off and on, with no secret in it. A
 * passed power test stays valid while this is unchanged. NULL if there is no driver; otherwise the
 * caller frees it.
 */
char *power_fingerprint(const PowerConfig *config);

/*
 * Identifies the machine that power_off would reach, to detect two hosts that share one. NULL if
 * the libvirt URI decides that, or there is no driver. The caller frees it. It may hold secrets, so
 * never show it.
 */
char *power_off_target(const PowerConfig *config);

/* How long after power_off a timer resumes the suspended host; 0 for never. */
int64_t power_self_wake_ms(const PowerConfig *config);

bool power_has_bmc(const PowerConfig *config);

/* False if only its timer resumes the host; power_on then succeeds and does nothing. */
bool power_can_wake(const PowerConfig *config);

/* "https://HOST:PORT" for a Redfish address, with or without the scheme. Fails as ERROR_INVALID. */
char *power_redfish_origin(const char *address, GError **error);
