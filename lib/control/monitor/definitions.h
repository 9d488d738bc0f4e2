/*
 * Keeps the definitions on each host as recovery needs them. After a report it proves the host's
 * hook, fetches and stamps the VMs that the host owns, starts those that a reboot has left waiting,
 * and removes those that were restarted elsewhere. One COMMAND_PROTECT at a time does this.
 */
#pragma once

#include "control/state/state.h"

void definitions_take_report(Controller *controller, InventoryHost *host);
void definitions_take_answer(Controller *controller, const Event *event);

/* A new sentence on why a VM that is due has not been started, if that needs a person; or NULL. */
char *definitions_describe_alarm(const Controller *controller, const InventoryVm *vm);
