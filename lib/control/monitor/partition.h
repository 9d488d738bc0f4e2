/*
 * Detects a network partition. When many hosts fall silent together, placerd itself may be the one
 * that is cut off, so it begins nothing until they report or the operator accepts their silence.
 */
#pragma once

#include "control/state/state.h"

void partition_check(Controller *controller);
