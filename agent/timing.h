/* The agent's clock, and how long it waits between attempts. Any thread may call. */
#pragma once

#include <stdint.h>

/* Monotonic. Unlike libuv's clock, it keeps counting while the machine is suspended. */
int64_t timing_now_us(void);
int64_t timing_now_ms(void);

/* Doubles with each failure, up to two intervals or 20 s, minus random jitter of up to half. */
int64_t timing_backoff_ms(int failures, int64_t interval_ms);
