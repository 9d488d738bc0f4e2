/*
 * Group commit, for state.db and for etcd. Commits gather in `waiting` while one write runs, so a
 * burst costs one flush. Their callbacks are called in order. For the loop's thread, except that a
 * worker may read `writing`.
 */
#pragma once

#include "daemon/store/write_batch.h"

/*
 * `problem` is NULL if the commit is stored. Otherwise state.db retries it later. With etcd it is
 * dropped, and the next `loaded` callback shows whether it arrived.
 */
typedef void (*CommitDone)(void *data, const char *problem);

typedef struct {
    WriteBatch *waiting;
    WriteBatch *writing; /* NULL between writes */
    uint64_t writes_begun;
    GQueue callbacks;
} CommitQueue;

CommitQueue commit_queue_new(void);
void commit_queue_clear(CommitQueue *queue);

/*
 * Queues `done` behind all that has been added to `waiting`, and returns true. If no callback is
 * ahead of it, and there is a `problem` or nothing to write, calls it now and returns false.
 */
bool commit_queue_wait(CommitQueue *queue, const char *problem, CommitDone done, void *data);

/* Moves `waiting` to `writing`, which must be NULL. */
void commit_queue_begin_write(CommitQueue *queue);

/* Frees `writing`, and returns the number of that write. */
uint64_t commit_queue_end_write(CommitQueue *queue);

/* After a failed write, puts `writing` back beneath `waiting`. */
void commit_queue_undo_write(CommitQueue *queue);

/* Calls the callbacks that wait for that write or an earlier one. They may commit more. */
void commit_queue_answer(CommitQueue *queue, uint64_t write, const char *problem);

/* Whether `waiting` or `writing` holds a write that has yet to succeed. */
bool commit_queue_has_unwritten(const CommitQueue *queue);

/* Adds the queue's WriteBatches to `batches`, borrowed and oldest first. */
void commit_queue_list(const CommitQueue *queue, GPtrArray *batches);
