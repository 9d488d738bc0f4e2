#include "sim/timer_queue.h"

typedef struct {
    int64_t at_ms;
    int64_t order;
    TimerFunc func;
    void *context;
    void *subject;
    GDestroyNotify destroy;
} Timer;

static void free_timer(void *data)
{
    Timer *timer = data;

    if (timer->destroy)
        timer->destroy(timer->subject);
    g_free(timer);
}

static int compare_timers(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    const Timer *left = a;
    const Timer *right = b;

    if (left->at_ms != right->at_ms)
        return left->at_ms < right->at_ms ? -1 : 1;
    return (left->order > right->order) - (left->order < right->order);
}

TimerQueue *timer_queue_new(void)
{
    TimerQueue *timers = g_new0(TimerQueue, 1);

    timers->later = g_sequence_new(NULL);
    return timers;
}

void timer_queue_free(TimerQueue *timers)
{
    while (timer_queue_next_ms(timers) != INT64_MAX) {
        g_queue_clear_full(&timers->present, free_timer);
        timer_queue_advance(timers, timer_queue_next_ms(timers));
    }
    g_sequence_free(timers->later);
    g_free(timers);
}

void timer_queue_add(TimerQueue *timers, int64_t at_ms, TimerFunc func, void *context,
                     void *subject, GDestroyNotify destroy)
{
    Timer *timer = g_new(Timer, 1);

    g_assert(at_ms >= timers->now_ms && at_ms < INT64_MAX);
    *timer = (Timer){at_ms, timers->added++, func, context, subject, destroy};
    if (at_ms == timers->now_ms)
        g_queue_push_tail(&timers->present, timer);
    else
        g_sequence_insert_sorted(timers->later, timer, compare_timers, NULL);
}

int64_t timer_queue_next_ms(const TimerQueue *timers)
{
    if (timers->present.length > 0)
        return timers->now_ms;
    if (g_sequence_is_empty(timers->later))
        return INT64_MAX;
    return ((const Timer *)g_sequence_get(g_sequence_get_begin_iter(timers->later)))->at_ms;
}

void timer_queue_advance(TimerQueue *timers, int64_t to_ms)
{
    g_assert(to_ms >= timers->now_ms && to_ms <= timer_queue_next_ms(timers));
    timers->now_ms = to_ms;
    while (!g_sequence_is_empty(timers->later)) {
        GSequenceIter *first = g_sequence_get_begin_iter(timers->later);
        Timer *timer = g_sequence_get(first);

        if (timer->at_ms > to_ms)
            break;
        g_queue_push_tail(&timers->present, timer);
        g_sequence_remove(first);
    }
}

void timer_queue_run_due(TimerQueue *timers)
{
    for (Timer *timer; (timer = g_queue_pop_head(&timers->present));) {
        timer->func(timer->context, timer->subject);
        free_timer(timer);
    }
}
