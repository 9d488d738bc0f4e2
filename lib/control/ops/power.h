/*
 * The state machine of a host's power. Nothing that a driver says is proof by itself. A host is off
 * when its libvirt does not answer and its driver reads "off" or, if the driver cannot tell, its
 * agent is silent too. Once asked to power off, it returns to service only when it has booted anew,
 * has resumed from a suspend, or has outlasted `power.sleep_timeout`.
 */
#pragma once

#include "control/state/state.h"

void switching_begin(Controller *controller, Operation *op);
void switching_inherit(Controller *controller, Operation *op); /* begun before a restart */
void power_restore_host(Controller *controller,
                        InventoryHost *host); /* once its record has been read */
void power_tick(Controller *controller);
void power_take_report(Controller *controller, InventoryHost *host);
void switching_take_result(Controller *controller, const Event *event);
void power_take_probe(Controller *controller, const Event *event);
