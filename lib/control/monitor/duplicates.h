/*
 * Finds guests that run twice, or that are about to. A guest is known by its UUID, by its name and
 * by the disks that it can write to, and autostart counts as running. All of these raise alarms.
 */
#pragma once

#include "control/state/state.h"

GPtrArray *duplicates_conflict_array_new(void);

void duplicates_check(Controller *controller);

/* Appends a new string for each alarm that stands. */
void duplicates_list_alarms(const Controller *controller, GPtrArray *alarms);
