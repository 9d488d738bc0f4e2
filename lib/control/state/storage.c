#include "control/state/storage.h"

const Field measured_rate_fields[] = {
    {FIELD("to", FIELD_STRING, MeasuredRate, to)},
    {FIELD("bytes_per_s", FIELD_INT64, MeasuredRate, bytes_per_s)},
    {FIELD("limit_bytes_per_s", FIELD_INT64, MeasuredRate, limit_bytes_per_s)},
    {0},
};

static void clear_rate(void *rate)
{
    field_clear(measured_rate_fields, rate);
}

void host_storage_add_rate(HostStorage *storage, MeasuredRate rate)
{
    if (!storage->rates) {
        storage->rates = g_array_new(false, false, sizeof(MeasuredRate));
        g_array_set_clear_func(storage->rates, clear_rate);
    }
    g_array_append_val(storage->rates, rate);
}

void held_snapshots_free(HeldSnapshots *held)
{
    snapshot_set_clear(&held->set);
    g_free(held->vm);
    g_free(held->host);
    g_free(held->attempts.error);
    g_free(held);
}
