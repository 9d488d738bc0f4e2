/* The inventory's hosts. */
#pragma once

#include "control/state/state.h"

/* Finds the host, or adds it as one that is not configured. */
InventoryHost *node_obtain(Controller *controller, const char *name);
void node_free(InventoryHost *node);

/* Makes it a host that has never been drained or switched. */
void node_forget_durable(InventoryHost *node);

/* A configured host, or NULL and an error that suggests the nearest name. */
InventoryHost *node_find(const Controller *controller, const char *name, GError **error);

/* Brings the hosts into line with the controller's configuration. */
void node_configure_all(Controller *controller);

void node_set_facts(Controller *controller, InventoryHost *node, HostFacts *facts);

/* A guest has left it, so the contention that was measured there is out of date. */
void node_forget_contention(InventoryHost *node);

/* How long it may go without reporting. */
int64_t node_patience_ms(const InventoryHost *node);

/* When it will count as silent, unless it reports again. */
int64_t node_silent_ms(const InventoryHost *node);
bool node_is_heard(const InventoryHost *node, int64_t now_ms);

/* The last that it reported, or NULL. */
const char *node_boot_id(const InventoryHost *node);

/* Whether its size is known, from its agent or from the configuration. */
bool node_is_sized(const InventoryHost *node);

/* Whether placerd switched it off empty. One that the operator is waking may have guests. */
bool node_was_put_to_sleep(const InventoryHost *node);

/* Whether its silence would leave placerd in doubt about which guests exist. */
bool node_may_hide_guests(const InventoryHost *node);

/* Whether it has reported before, yet this daemon has no record of what it ran. */
bool node_guests_were_lost(const InventoryHost *node);

bool node_is_drained(const InventoryHost *node);
bool node_is_warming(const InventoryHost *node, const Settings *settings);

/* As things really stand: a host that is on its way down or up is off. */
HostState node_state(const InventoryHost *node, int64_t now_ms);
