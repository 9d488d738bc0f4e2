#include "model/history.h"

#include <math.h>
#include <string.h>

History *history_new(const uint8_t codes[HISTORY_SLOTS])
{
    return memcpy(g_atomic_rc_box_new(History), codes, sizeof(History));
}

History *history_ref(History *history)
{
    return g_atomic_rc_box_acquire(history);
}

void history_unref(History *history)
{
    g_atomic_rc_box_release(history);
}

/* The nearest code, which is never HISTORY_UNKNOWN. */
static uint8_t encode(double amount)
{
    double bounded = CLAMP(amount, 1, history_amount(UINT8_MAX));
    int shift = MAX(ilogb(bounded) - 4, 0);

    return (uint8_t)(16L * shift + lround(ldexp(bounded, -shift)));
}

History *history_with(const History *history, int64_t slot, double cpu_used, double memory_bytes)
{
    static const uint8_t unknown[HISTORY_SLOTS] = {HISTORY_UNKNOWN};
    History *next = history_new(history ? history->codes : unknown);
    uint8_t *peak = &next->codes[history_memory_index(slot)];
    uint8_t memory = encode(memory_bytes / HISTORY_MEMORY_UNIT);

    next->codes[history_cpu_index(slot)] = encode(cpu_used / HISTORY_CPU_UNIT);
    *peak = slot % HISTORY_MEMORY_SPAN == 0 ? memory : MAX(*peak, memory);
    return next;
}

/* Shifts each code into a float's exponent and mantissa, which the compiler can vectorize. */
void history_decode(const History *restrict history, float *restrict amounts)
{
    for (int n = 0; n < HISTORY_SLOTS; n++) {
        union {
            uint32_t bits;
            float value;
        } normal = {((uint32_t)history->codes[n] << 19) + (130U << 23)};
        float small = 2 * normal.value - 16; /* for the codes below 16 */

        amounts[n] = MIN(normal.value, small);
    }
}
