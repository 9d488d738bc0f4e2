/*
 * Runs blocking calls on a bounded number of threads, and reports their results to the loop.
 *
 * A call into a frozen libvirtd cannot be interrupted, so it is abandoned instead: at its deadline
 * the job is reported as refused, and its thread is left to return when it can. Two things make
 * that safe. Jobs run in lanes, one for each host, and a lane has a limit on its threads. And a job
 * must pass job_commit() before it changes anything, which an abandoned job cannot.
 *
 * Calls and callbacks are on the loop's thread unless a comment says otherwise.
 */
#pragma once

#include "base/error.h"
#include "control/interface/event.h"
#include "daemon/runtime/lease.h"

#include <uv.h>

typedef struct Workers Workers;
typedef struct Job Job;

/* The blocking part of a job. It runs on a thread of its own. */
typedef bool JobWork(Job *job, void *data, GError **error);

/*
 * Called once, and never from within workers_submit(). A failure is RESULT_REFUSED unless the job
 * had committed. After a failure the work may still be running, so ignore its outputs.
 */
typedef void JobDone(void *data, Result result, const GError *error);

typedef struct {
    const char *lane;   /* NULL for none. Timeout messages use it as the subject. */
    int64_t timeout_ms; /* The time to end or commit, including queueing; 0 for no limit. */
    Lease *lease;       /* Optional, and borrowed. job_commit() fails once it has expired. */

    JobWork *work;
    JobDone *done;          /* Optional. */
    GDestroyNotify release; /* Optional. Called after both, on either thread. */
    void *data;
} JobSpec;

Workers *workers_new(uv_loop_t *loop, int max_threads, int max_threads_per_lane);

/* The job is valid until its `done` is called. */
Job *workers_submit(Workers *workers, const JobSpec *spec);

/* Abandons the job and calls `done` with `why`. Returns false if the job has already committed. */
bool job_withdraw(Job *job, const char *why);

/*
 * Starts no more jobs, waits up to `grace_ms` for running ones, and calls every pending `done`,
 * none of which may submit a job. Returns false if threads were left running.
 */
bool workers_close(Workers *workers, int64_t grace_ms);

/* For `work`: the point of no return. If this fails, change nothing. */
bool job_commit(Job *job, GError **error);
