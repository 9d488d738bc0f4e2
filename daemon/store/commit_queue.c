#include "daemon/store/commit_queue.h"

typedef struct {
    StoreDone done;
    void *data;
    uint64_t write;
} Waiter;

void waiters_add(Waiters *waiters, uint64_t write, StoreDone done, void *data)
{
    Waiter waiter = {done, data, write};
    g_queue_push_tail(&waiters->queue, g_memdup2(&waiter, sizeof waiter));
}

void waiters_answer(Waiters *waiters, uint64_t write, const char *problem)
{
    for (Waiter *next; (next = g_queue_peek_head(&waiters->queue)) && next->write <= write;) {
        g_autofree Waiter *waiter = g_queue_pop_head(&waiters->queue);
        waiter->done(waiter->data, problem);
    }
}

bool waiters_are_none(const Waiters *waiters)
{
    return waiters->queue.length == 0;
}
