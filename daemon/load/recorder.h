/*
 * Records the load once a window. Only the readings are taken on the loop's thread. A failure to
 * write them is logged, and leaves a gap in the history.
 */
#pragma once

#include "daemon/loop/loop.h"

typedef struct Recorder Recorder;

Recorder *recorder_start(Loop *loop);

/* Call after a reload, because the window may have changed. */
void recorder_schedule(Recorder *recorder);

/* Returns false if its thread is stuck on the disk. */
bool recorder_stop(Recorder *recorder);

/* The span of each new frame. Any thread may call this. */
int64_t recorder_step_ms(const DaemonConfig *config);
