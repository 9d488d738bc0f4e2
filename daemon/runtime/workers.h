/*
 * Runs blocking calls on a bounded number of threads, and tells the loop how they ended.
 *
 * A call into a frozen libvirtd cannot be interrupted, so it is given up instead: at its deadline
 * the job is reported as refused, and its thread is left to return when it can. Two things make
 * that safe. Jobs stand in lanes, one a host, and a lane holds only so many threads. And a job that
 * changes anything first passes job_commit(), which fails once the job has been given up.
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

typedef struct {
    const char *lane;   /* or NULL for none; also what messages call it */
    int64_t timeout_ms; /* until it has ended or committed, waiting included; 0 for no limit */
    Lease *lease;       /* or NULL; it cannot commit once that is over. Borrowed until `release` */

    JobWork *work;

    /*
     * Called once, and never from within workers_submit(). A failure is RESULT_REFUSED unless the
     * job had committed. After a failure `work` may still be running, so leave its outputs alone.
     */
    void (*done)(void *data, Result result, const GError *error);

    GDestroyNotify release; /* once both are over, on either thread; may be NULL */
    void *data;
} JobSpec;

Workers *workers_new(uv_loop_t *loop, int max_threads, int max_threads_per_lane);

/* The job is good until its `done` is called. */
Job *workers_submit(Workers *workers, const JobSpec *spec);

/* Gives the job up now, calling `done` with `why`, unless it has committed. */
bool job_withdraw(Job *job, const char *why);

/*
 * Starts nothing more, waits that long for running jobs, and calls every `done` that is owed, none
 * of which may submit a job. Returns false if threads were left running.
 */
bool workers_close(Workers *workers, int64_t grace_ms);

/* For `work`: the point of no return. If this fails, change nothing. */
bool job_commit(Job *job, GError **error);
