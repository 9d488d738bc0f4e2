#include "daemon/store/commit_queue.h"

typedef struct {
    CommitDone done;
    void *data;
    uint64_t write;
} Callback;

CommitQueue commit_queue_new(void)
{
    return (CommitQueue){.waiting = write_batch_new()};
}

void commit_queue_clear(CommitQueue *queue)
{
    g_clear_pointer(&queue->writing, write_batch_free);
    write_batch_free(queue->waiting);
}

bool commit_queue_wait(CommitQueue *queue, const char *problem, CommitDone done, void *data)
{
    if (queue->callbacks.length == 0 && (problem || !commit_queue_has_unwritten(queue))) {
        g_autofree char *copy = g_strdup(problem); /* `done` may cause the original to be freed */
        done(data, copy);
        return false;
    }
    Callback callback = {done, data, queue->writes_begun + !write_batch_is_empty(queue->waiting)};
    g_queue_push_tail(&queue->callbacks, g_memdup2(&callback, sizeof callback));
    return true;
}

void commit_queue_begin_write(CommitQueue *queue)
{
    queue->writing = queue->waiting;
    queue->waiting = write_batch_new();
    queue->writes_begun++;
}

uint64_t commit_queue_end_write(CommitQueue *queue)
{
    g_clear_pointer(&queue->writing, write_batch_free);
    return queue->writes_begun;
}

void commit_queue_undo_write(CommitQueue *queue)
{
    g_autoptr(WriteBatch) later = queue->waiting;
    queue->waiting = g_steal_pointer(&queue->writing);
    write_batch_add(queue->waiting, later->records, later->history);
}

void commit_queue_answer(CommitQueue *queue, uint64_t write, const char *problem)
{
    for (Callback *next; (next = g_queue_peek_head(&queue->callbacks)) && next->write <= write;) {
        g_autofree Callback *callback = g_queue_pop_head(&queue->callbacks);
        callback->done(callback->data, problem);
    }
}

bool commit_queue_has_unwritten(const CommitQueue *queue)
{
    return queue->writing || !write_batch_is_empty(queue->waiting);
}

void commit_queue_list(const CommitQueue *queue, GPtrArray *batches)
{
    if (queue->writing)
        g_ptr_array_add(batches, queue->writing);
    g_ptr_array_add(batches, queue->waiting);
}
