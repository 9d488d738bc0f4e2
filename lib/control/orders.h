/* Every order passes through here, and leaves a row in the history whatever becomes of it. */
#pragma once

#include "control/state/state.h"

/* A handler that finds nothing to do returns effects_unchanged(). */
typedef bool (*OrderHandler)(Controller *controller, const Event *event, GError **error);

/* Runs the handler, and records `event->order` if there is one. */
bool orders_carry_out(Controller *controller, const Event *event, OrderHandler handler,
                      GError **error);

/* The handler of EVENT_RECORD_ORDER, which repeats the outcome that the event gives. */
bool orders_take_outcome(Controller *controller, const Event *event, GError **error);
