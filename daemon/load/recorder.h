/*
 * Records the load once a window. Taking the readings is all that it does on the loop's thread, and
 * a failure to write them is logged and costs only a gap.
 */
#pragma once

#include "daemon/loop/loop.h"

typedef struct Recorder Recorder;

Recorder *recorder_start(Loop *loop);

/* Call after a reload, for the window may have changed. */
void recorder_schedule(Recorder *recorder);

/* False if its thread is stuck on the disk. */
bool recorder_stop(Recorder *recorder);

/* What a configuration comes to. Any thread may call these. */
int64_t recorder_step_ms(const DaemonConfig *config);
