/*
 * A rolling maintenance takes hosts in turn: it drains one, lets its client run a command, waits
 * for the host to report again, lets the client run a health command, and undrains it.
 *
 * The controller decides and stores every step, and the client only runs the commands. The client
 * asks about once a second, and a host advances only in answer to that. So nothing new begins once
 * the client has gone, and a command begins right after its host was found empty.
 */
#pragma once

#include "control/state/state.h"

bool maintenance_begin(Controller *controller, const Event *event, GError **error); /* or resume */
bool maintenance_cancel(Controller *controller, const Event *event, GError **error);
bool maintenance_step(Controller *controller, const Event *event, GError **error);

/* Refuses another request that would disturb a host on which a command may be running. */
bool maintenance_allows(const Controller *controller, const Event *event, GError **error);

/* Notices that the client has gone. */
void maintenance_tick(Controller *controller);
