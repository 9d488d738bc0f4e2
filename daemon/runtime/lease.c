#include "daemon/runtime/lease.h"

#include "base/units.h"

#include <time.h>

struct Lease {
    GMutex lock; /* Held while the clock is read, so that a lease seen as expired stays so. */
    int64_t until_ms;
};

int64_t lease_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

Lease *lease_new(int64_t until_ms)
{
    Lease *lease = g_atomic_rc_box_new0(Lease);
    g_mutex_init(&lease->lock);
    lease->until_ms = until_ms;
    return lease;
}

Lease *lease_ref(Lease *lease)
{
    return g_atomic_rc_box_acquire(lease);
}

static void lease_clear(void *data)
{
    Lease *lease = data;
    g_mutex_clear(&lease->lock);
}

void lease_unref(Lease *lease)
{
    g_atomic_rc_box_release_full(lease, lease_clear);
}

void lease_extend(Lease *lease, int64_t until_ms)
{
    g_mutex_lock(&lease->lock);
    if (lease_clock_ms() < lease->until_ms)
        lease->until_ms = until_ms;
    g_mutex_unlock(&lease->lock);
}

void lease_end(Lease *lease)
{
    lease_extend(lease, 0);
}

bool lease_check(Lease *lease, GError **error)
{
    if (!lease)
        return true;
    g_mutex_lock(&lease->lock);
    bool valid = lease_clock_ms() < lease->until_ms;
    g_mutex_unlock(&lease->lock);
    return valid || error_set(error, ERROR_REFUSED, "this placerd no longer leads");
}
