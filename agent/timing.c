#include "agent/timing.h"

#include "base/units.h"

#include <time.h>

#define FIRST_BACKOFF_MS INT64_C(200)
#define LONGEST_BACKOFF_MS (20 * SECOND_MS)

int64_t timing_now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * G_USEC_PER_SEC + now.tv_nsec / 1000;
}

int64_t timing_now_ms(void)
{
    return timing_now_us() / 1000;
}

int64_t timing_backoff_ms(int failures, int64_t interval_ms)
{
    int64_t longest_ms = CLAMP(2 * interval_ms, SECOND_MS, LONGEST_BACKOFF_MS);
    int64_t wait_ms = MIN(FIRST_BACKOFF_MS << MIN(failures, 16), longest_ms);
    return wait_ms - g_random_int_range(0, (int)wait_ms / 2 + 1);
}
