/*
 * The controller: a step function with no I/O, clock or threads. A timestamped event goes in;
 * records, commands and the next deadline come out. The daemon drives it with sockets and libvirt,
 * and the simulator with a trace. One thread makes every call.
 *
 * Most events only note what happened and bring the deadline forward. The work is done on the tick
 * that follows, so a burst of events costs one plan.
 */
#pragma once

#include "control/interface/effects.h"
#include "control/interface/event.h"

typedef struct Controller Controller;

/* References `config`. Follow with EVENT_RESTORE if anything is stored, and with EVENT_TICK. */
Controller *controller_new(ControlConfig *config, Instant now);
void controller_free(Controller *controller);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Controller, controller_free)

/*
 * Adds to `effects`, which the caller carries out even if this fails. Only an operator's request
 * can fail, or EVENT_RESTORE on a damaged record.
 */
bool controller_step(Controller *controller, const Event *event, Effects *effects, GError **error);
