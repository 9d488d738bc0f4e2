#include "model/hugepages.h"

static int pool_count(const HostFacts *facts)
{
    return facts && facts->hugepages ? (int)facts->hugepages->len : 0;
}

static const HugepagePool *pool_at(const HostFacts *facts, int n)
{
    return &g_array_index(facts->hugepages, HugepagePool, n);
}

int64_t hugepages_total_bytes(const HostFacts *facts)
{
    int64_t total_bytes = 0;

    for (int n = 0; n < pool_count(facts); n++)
        total_bytes += MIN(pool_at(facts, n)->total_bytes, INT64_MAX / 2 - total_bytes);
    return total_bytes;
}

int hugepages_find(const HostFacts *facts, int64_t page_bytes)
{
    int found = -1;

    if (page_bytes < 0 && facts && facts->default_hugepage_bytes > 0)
        page_bytes = facts->default_hugepage_bytes;
    for (int n = 0; page_bytes != 0 && n < pool_count(facts); n++) {
        const HugepagePool *pool = pool_at(facts, n);

        if (pool->total_bytes > 0 && (page_bytes < 0 || pool->page_bytes == page_bytes) &&
            (found < 0 || pool->page_bytes < pool_at(facts, found)->page_bytes))
            found = n;
    }
    return found;
}

int64_t host_ordinary_bytes(const HostSpec *spec)
{
    return MAX(spec->memory_bytes - hugepages_total_bytes(spec->facts), 1);
}

int64_t host_allocatable_bytes(const HostSpec *spec, double overcommit)
{
    int64_t usable_bytes = MAX(host_ordinary_bytes(spec) - spec->reserved_memory_bytes, 0);

    return (int64_t)((double)usable_bytes * overcommit);
}
