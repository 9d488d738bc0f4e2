/* The virtual clock and its timers. Timers for the same instant fire in the order they were set. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef void (*TimerFunc)(void *context, void *subject);

typedef struct {
    int64_t now_ms; /* only timer_queue_advance() changes it */
    int64_t added;
    GSequence *later;
    GQueue present; /* the timers due now; most are set for the current instant */
} TimerQueue;

TimerQueue *timer_queue_new(void);
void timer_queue_free(TimerQueue *timers);

/* `destroy`, unless NULL, frees `subject` once the timer has fired or is discarded. */
void timer_queue_add(TimerQueue *timers, int64_t at_ms, TimerFunc func, void *context,
                     void *subject, GDestroyNotify destroy);

/* Returns when the next timer is due, or INT64_MAX if there is none. */
int64_t timer_queue_next_ms(const TimerQueue *timers);

/* Advances the clock. `to_ms` must not be past timer_queue_next_ms(). */
void timer_queue_advance(TimerQueue *timers, int64_t to_ms);

/* Fires every timer that is due, including those that the callbacks set for this instant. */
void timer_queue_run_due(TimerQueue *timers);
