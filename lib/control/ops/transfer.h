/*
 * The state machine that takes one guest to a host: a migration, the move of a definition, or a
 * start. libvirt is asked how things stand before anything is done, and again afterwards, because
 * neither an error nor silence proves that nothing happened.
 */
#pragma once

#include "control/state/state.h"

void move_begin(Controller *controller, Operation *op);

/* Takes up a task that an earlier process had begun. */
void move_inherit(Controller *controller, Operation *op);

void move_tick(Controller *controller);

/* Takes a result, progress or inspection; false if no move is waiting for it. */
bool move_answer(Controller *controller, const Event *event);

/* Of a task that has begun. */
bool move_cancel(Controller *controller, Operation *op, GError **error);
