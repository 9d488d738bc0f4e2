/* The hosts of the inventory: finding them, and what their state means. */
#pragma once

#include "control/state/state.h"

/* One false "off" proves nothing: it may be out of date by the time that libvirt is asked. */
#define FALSE_OFFS_FOR_ALARM 2

/* Finds the host, or adds it as one that is not configured. */
InventoryHost *inventory_obtain_host(Controller *controller, const char *name);
void inventory_free_host(InventoryHost *host);

/* Resets all that its record holds, as if it had never been drained or powered off. */
void host_forget_stored(InventoryHost *host);

/* Finds a configured host. Otherwise returns NULL, with an error that suggests the nearest name. */
InventoryHost *inventory_find_host(const Controller *controller, const char *name, GError **error);

/* Makes the list of hosts match the controller's configuration. */
void inventory_configure_hosts(Controller *controller);

void host_set_facts(Controller *controller, InventoryHost *host, HostFacts *facts);

/* Call when a VM has left the host, because the contention measured there is then out of date. */
void host_forget_contention(InventoryHost *host);

/* How long the host may go without reporting. */
int64_t host_heartbeat_timeout_ms(const InventoryHost *host);

/* When the host will count as silent, unless it reports again. */
int64_t host_silent_from_ms(const InventoryHost *host);
bool host_is_reporting(const InventoryHost *host, int64_t now_ms);

/* The boot id in its last report, or NULL. */
const char *host_boot_id(const InventoryHost *host);

/* Whether its size is known, from its agent or from the configuration. */
bool host_is_sized(const InventoryHost *host);

/* Whether placerd powered it off, empty. One that the operator is powering on may have VMs. */
bool host_was_powered_off(const InventoryHost *host);

/* Whether the host could be running VMs that placerd does not know of, were it silent. */
bool host_may_hide_vms(const InventoryHost *host);

/* Whether it has reported before, yet this daemon has no record of what it ran. */
bool host_vms_were_lost(const InventoryHost *host);

bool host_is_drained(const InventoryHost *host);
bool host_is_warming(const InventoryHost *host, const Settings *settings);

/* The host's state at this moment. A host that is shutting down or booting counts as off. */
HostState host_current_state(const InventoryHost *host, int64_t now_ms);

/* Whether its power driver keeps reading "off" while it reports and its libvirt answers. */
bool host_power_reading_is_false(const InventoryHost *host);

/* Whether placerd has only just started, and the host's first report may still be on its way. */
bool host_is_awaited(const Controller *controller, const InventoryHost *host);

/* Whether it is on and has reported before, so that missing reports mean something. */
bool host_should_report(const InventoryHost *host);

/* Whether a fence or a test may be about to cut its power. */
bool host_is_being_fenced(const InventoryHost *host);

/* The part of placerd itself that runs on the host, which must therefore stay on; or NULL. */
const char *host_own_service(const Controller *controller, const InventoryHost *host);
