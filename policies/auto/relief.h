/* Relieving hosts that are overloaded, contended, or likely to be. */
#pragma once

#include "policies/auto/outlook.h"

void relief_run(Ledger *ledger);

/* Whether a host is above its CPU threshold only by a burst that its history says will pass. */
bool relief_is_passing_burst(const Ledger *ledger, int host);
