#include "agent/calibrate.h"

#include <math.h>
#include <stdint.h>
#include <time.h>

#define STEPS 2000000
#define REFERENCE_STEPS_PER_S 250e6
#define SECONDS_PER_KIND 1.0
#define TABLE_SIZE 4096

/* Hashing into a table that stays in cache: multiplies, shifts, loads and stores. */
static double integer_steps(void)
{
    uint64_t table[TABLE_SIZE] = {0};
    uint64_t state = 1;
    uint64_t sum = 0;
    for (int i = 0; i < STEPS; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        uint64_t mixed = (state ^ (state >> 29)) * UINT64_C(0x9e3779b97f4a7c15);
        sum += table[(mixed >> 20) % TABLE_SIZE] ^ (sum >> 7);
        table[(mixed >> 40) % TABLE_SIZE] += mixed;
    }
    return (double)sum;
}

/* A circular orbit, whose values never come near the slow denormal range. */
static double floating_steps(void)
{
    double x = 1;
    double y = 0;
    double sum = 0;
    for (int i = 0; i < STEPS; i++) {
        double turned = 0.8 * x - 0.6 * y;
        y = 0.6 * x + 0.8 * y;
        x = turned;
        sum += sqrt(2 + x) / (2 + y);
    }
    return sum;
}

static double cpu_time_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Takes the best of many short runs, since other load can only slow a run down. */
static double speed_of(double (*steps)(void))
{
    double (*volatile opaque)(void) = steps; /* or the compiler would skip the work */
    double best_s = INFINITY;
    double end_s = cpu_time_s() + SECONDS_PER_KIND;
    while (cpu_time_s() < end_s) {
        double start_s = cpu_time_s();
        opaque();
        best_s = fmin(best_s, cpu_time_s() - start_s);
    }
    return STEPS / best_s / REFERENCE_STEPS_PER_S;
}

double calibrate_cpu_speed(void)
{
    return sqrt(speed_of(integer_steps) * speed_of(floating_steps));
}
