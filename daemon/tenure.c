#include "daemon/tenure.h"

#include "base/units.h"

#include <time.h>

struct Tenure {
    GMutex lock; /* held while the clock is read, so that nobody extends what another saw end */
    int64_t until_ms;
};

int64_t tenure_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

Tenure *tenure_new(int64_t until_ms)
{
    Tenure *tenure = g_atomic_rc_box_new0(Tenure);
    g_mutex_init(&tenure->lock);
    tenure->until_ms = until_ms;
    return tenure;
}

Tenure *tenure_ref(Tenure *tenure)
{
    return g_atomic_rc_box_acquire(tenure);
}

static void tenure_clear(void *data)
{
    Tenure *tenure = data;
    g_mutex_clear(&tenure->lock);
}

void tenure_unref(Tenure *tenure)
{
    g_atomic_rc_box_release_full(tenure, tenure_clear);
}

void tenure_extend(Tenure *tenure, int64_t until_ms)
{
    g_mutex_lock(&tenure->lock);
    if (tenure_clock_ms() < tenure->until_ms)
        tenure->until_ms = until_ms;
    g_mutex_unlock(&tenure->lock);
}

void tenure_end(Tenure *tenure)
{
    tenure_extend(tenure, 0);
}

bool tenure_check(Tenure *tenure, GError **error)
{
    if (!tenure)
        return true;
    g_mutex_lock(&tenure->lock);
    bool lasts = tenure_clock_ms() < tenure->until_ms;
    g_mutex_unlock(&tenure->lock);
    return lasts || error_set(error, ERROR_REFUSED, "this placerd no longer leads");
}
