/* When a host may be powered off or on, and what its power test has proved. */
#pragma once

#include "control/state/state.h"

/*
 * Why the host may not be powered off, or on, for that cause; or NULL. The times that prevent
 * flapping do not apply to the operator, and a `test` does not need an earlier test.
 */
char *power_limits_why_stay_on(const Controller *controller, const InventoryHost *host, Cause cause,
                               bool test, int64_t now_ms);
char *power_limits_why_stay_off(const Controller *controller, const InventoryHost *host,
                                Cause cause, int64_t now_ms);

bool power_limits_wake_is_proved(const Controller *controller, const InventoryHost *host);

/* Keeps the planner from powering the host off or on for `power.backoff`. */
void power_limits_back_off(Controller *controller, InventoryHost *host, const char *because);

/* Whether a power-off is safe only if the driver can show that it leads to this host. */
bool power_limits_must_identify(const Controller *controller, const InventoryHost *host);

/* The caller of these two marks the host's record as changed. */
void power_limits_note_proof(InventoryHost *host);
void power_limits_note_cycle(Power *power, int64_t now_ms);

/* Whether a VM would go down if the host's power driver led to some other host. */
bool power_limits_others_may_have_vms(const Controller *controller, const InventoryHost *host);
