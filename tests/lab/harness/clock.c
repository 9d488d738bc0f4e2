/* Preloaded into a program, this moves its wall clock by $LAB_CLOCK_SHIFT_S seconds. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static int shifted_clock_gettime(clockid_t clock, struct timespec *now)
{
    const char *shift_s = getenv("LAB_CLOCK_SHIFT_S");
    int result = (int)syscall(SYS_clock_gettime, clock, now);

    if (result == 0 && clock == CLOCK_REALTIME && shift_s)
        now->tv_sec += strtol(shift_s, NULL, 10);
    return result;
}

static int shifted_gettimeofday(struct timeval *now, void *zone __attribute__((unused)))
{
    struct timespec precise;
    int result = shifted_clock_gettime(CLOCK_REALTIME, &precise);

    TIMESPEC_TO_TIMEVAL(now, &precise);
    return result;
}

int clock_gettime(clockid_t, struct timespec *) __attribute__((alias("shifted_clock_gettime")));
int gettimeofday(struct timeval *, void *) __attribute__((alias("shifted_gettimeofday")));
