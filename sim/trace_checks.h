/* Refuses load that a VM cannot have had, which mostly means that it is in another unit. */
#pragma once

#include "sim/trace_rows.h"

/* The speed of the cluster's fastest thread, or 1 if that is more. */
double trace_top_speed(const Snapshot *cluster);

/* Lowers each figure that is impossible to the VM's size. Returns whether it changed one. */
bool trace_clip(const VmSpec *vm, double top_speed, DemandChange *demand);

/* With TraceRows.clip, lowers the load that is too high and counts it in `*clipped`. */
bool trace_check_load(TraceRows *rows, int *clipped, GError **error);
