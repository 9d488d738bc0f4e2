/*
 * The state machine of a host's power. Nothing that a driver says is proof by itself. A host is off
 * when its libvirt does not answer and its driver reads "off" or, if the driver cannot tell, its
 * agent is silent too. Once asked to power off, it returns to service only when it has booted anew,
 * has resumed from a suspend, or has outlasted `power.sleep_timeout`.
 */
#pragma once

#include "control/state/state.h"

void switching_begin(Controller *controller, Operation *task);
void switching_inherit(Controller *controller, Operation *task); /* begun before a restart */
void switching_restore(Controller *controller,
                       InventoryHost *node); /* once its record has been read */
void switching_tick(Controller *controller);
void switching_heard(Controller *controller, InventoryHost *node);
void switching_take_result(Controller *controller, const Event *event);
void switching_take_probe(Controller *controller, const Event *event);
