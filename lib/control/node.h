/* The inventory's hosts. */
#pragma once

#include "control/state.h"

/* Finds the host, or adds it as one that is not configured. */
Node *node_obtain(Controller *controller, const char *name);
void node_free(Node *node);

/* Makes it a host that has never been drained or switched. */
void node_forget_durable(Node *node);

/* A configured host, or NULL and an error that suggests the nearest name. */
Node *node_find(const Controller *controller, const char *name, GError **error);

/* Brings the hosts into line with the controller's configuration. */
void node_configure_all(Controller *controller);

void node_set_facts(Controller *controller, Node *node, HostFacts *facts);

/* A guest has left it, so the contention that was measured there is out of date. */
void node_forget_contention(Node *node);

/* How long it may go without reporting. */
int64_t node_patience_ms(const Node *node);

/* When it will count as silent, unless it reports again. */
int64_t node_silent_ms(const Node *node);
bool node_is_heard(const Node *node, int64_t now_ms);

/* The last that it reported, or NULL. */
const char *node_boot_id(const Node *node);

/* Whether its size is known, from its agent or from the configuration. */
bool node_is_sized(const Node *node);

/* Whether placerd switched it off empty. One that the operator is waking may have guests. */
bool node_was_put_to_sleep(const Node *node);

/* Whether its silence would leave placerd in doubt about which guests exist. */
bool node_may_hide_guests(const Node *node);

/* Whether it has reported before, yet this daemon has no record of what it ran. */
bool node_guests_were_lost(const Node *node);

bool node_is_drained(const Node *node);
bool node_is_warming(const Node *node, const Settings *settings);

/* As things really stand: a host that is on its way down or up is off. */
HostState node_state(const Node *node, int64_t now_ms);
