/*
 * Switching one host off and on. A driver only passes a request on, or reads the state back; the
 * controller decides when, waits for the result and retries. So success means "the request was
 * accepted", never "the host is off", and each request is safe to repeat.
 *
 * The calls at the end of this file block, so they belong on a worker thread. Each returns within
 * the configuration's `timeout_ms`, and at once when cancelled. They only read the configuration,
 * and any number may run at a time. Secrets are read at each call and appear in no error.
 */
#pragma once

#include "base/units.h"
#include "base/yaml_table.h"
#include "control/interface/event.h"

#define IPMI_PORT 623

/* For what precedes a power-off: asking the BMC for its UUID, and libvirt for the host's guests. */
#define POWER_CHECK_MS (90 * SECOND_MS)

typedef enum {
    POWER_DRIVER_NONE, /* the host has no `power:` */
    POWER_DRIVER_SUSPEND,
    POWER_DRIVER_IPMI,
    POWER_DRIVER_REDFISH,
    POWER_DRIVER_COMMAND,
} PowerDriverKind;

typedef struct {
    char *mac;     /* NULL: no Wake-on-LAN */
    char *address; /* IPv4, with an optional port */
} WakeOnLan;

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
const char *power_reading_name(PowerReading reading);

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

/* Ends every call that was given it, now and later. Any thread may trigger it. */
typedef struct PowerCancel PowerCancel;

PowerCancel *power_cancel_new(void);
void power_cancel_trigger(PowerCancel *cancel);
void power_cancel_free(PowerCancel *cancel); /* once no call is using it */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PowerCancel, power_cancel_free)

/*
 * `uri` is the host's libvirt URI, which only the suspend driver uses. `cancel` may be NULL.
 *
 * power_off asks for a graceful shutdown or a suspend, and does not look for guests. After a
 * failure the request may still have arrived.
 */
bool power_off(const PowerConfig *config, const char *uri, PowerCancel *cancel, GError **error);
bool power_on(const PowerConfig *config, const char *uri, PowerCancel *cancel, GError **error);

/* The system UUID that a BMC gives, in any byte order, for the caller to free; or NULL for none. */
bool power_read_uuid(const PowerConfig *config, PowerCancel *cancel, char **uuid, GError **error);

/*
 * Fails if a BMC or command that should answer does not. The suspend driver, and the command driver
 * with no `state_command`, never read OFF: the only sign of it is the host's silence.
 */
bool power_read(const PowerConfig *config, const char *uri, PowerCancel *cancel,
                PowerReading *reading, GError **error);
