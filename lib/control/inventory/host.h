/* The inventory's hosts. */
#pragma once

#include "control/state/state.h"

/* One false "off" proves nothing: it may be out of date by the time that libvirt is asked. */
#define FALSE_OFFS_FOR_ALARM 2

/* Finds the host, or adds it as one that is not configured. */
InventoryHost *inventory_obtain_host(Controller *controller, const char *name);
void inventory_free_host(InventoryHost *host);

/* Makes it a host that has never been drained or switched. */
void host_forget_stored(InventoryHost *host);

/* A configured host, or NULL and an error that suggests the nearest name. */
InventoryHost *inventory_find_host(const Controller *controller, const char *name, GError **error);

/* Brings the hosts into line with the controller's configuration. */
void inventory_configure_hosts(Controller *controller);

void host_set_facts(Controller *controller, InventoryHost *host, HostFacts *facts);

/* A guest has left it, so the contention that was measured there is out of date. */
void host_forget_contention(InventoryHost *host);

/* How long it may go without reporting. */
int64_t host_heartbeat_timeout_ms(const InventoryHost *host);

/* When it will count as silent, unless it reports again. */
int64_t host_silent_from_ms(const InventoryHost *host);
bool host_is_reporting(const InventoryHost *host, int64_t now_ms);

/* The last that it reported, or NULL. */
const char *host_boot_id(const InventoryHost *host);

/* Whether its size is known, from its agent or from the configuration. */
bool host_is_sized(const InventoryHost *host);

/* Whether placerd switched it off empty. One that the operator is waking may have guests. */
bool host_was_powered_off(const InventoryHost *host);

/* Whether its silence would leave placerd in doubt about which guests exist. */
bool host_may_hide_vms(const InventoryHost *host);

/* Whether it has reported before, yet this daemon has no record of what it ran. */
bool host_vms_were_lost(const InventoryHost *host);

bool host_is_drained(const InventoryHost *host);
bool host_is_warming(const InventoryHost *host, const Settings *settings);

/* As things really stand: a host that is on its way down or up is off. */
HostState host_current_state(const InventoryHost *host, int64_t now_ms);

/* Whether its power driver keeps reading "off" while it reports and its libvirt answers. */
bool host_power_reading_is_false(const InventoryHost *host);

/* Whether it is on and has reported before, so that missing reports mean something. */
bool host_should_report(const InventoryHost *host);
