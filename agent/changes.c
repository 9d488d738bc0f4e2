#include "agent/changes.h"

#include "base/log.h"

#define EVENT_ARGUMENTS virConnect *connection G_GNUC_UNUSED, virDomain *domain

/* Reference counted, since an event may be under way as the watch ends. */
struct Changes {
    virConnect *connection;
    GArray *registrations; /* of int */
    GMutex lock;
    GHashTable *uuids;
};

static void note(Changes *changes, virDomain *domain)
{
    char uuid[VIR_UUID_STRING_BUFLEN];
    if (virDomainGetUUIDString(domain, uuid) < 0)
        return;
    g_mutex_lock(&changes->lock);
    g_hash_table_add(changes->uuids, g_strdup(uuid));
    g_mutex_unlock(&changes->lock);
}

static int on_lifecycle(EVENT_ARGUMENTS, int event G_GNUC_UNUSED, int detail G_GNUC_UNUSED,
                        void *data)
{
    note(data, domain);
    return 0;
}

static void on_metadata(EVENT_ARGUMENTS, int type G_GNUC_UNUSED, const char *uri G_GNUC_UNUSED,
                        void *data)
{
    note(data, domain);
}

static void on_device(EVENT_ARGUMENTS, const char *alias G_GNUC_UNUSED, void *data)
{
    note(data, domain);
}

static void on_tray(EVENT_ARGUMENTS, const char *alias G_GNUC_UNUSED, int reason G_GNUC_UNUSED,
                    void *data)
{
    note(data, domain);
}

static void on_tunable(EVENT_ARGUMENTS, virTypedParameter *fields G_GNUC_UNUSED,
                       int count G_GNUC_UNUSED, void *data)
{
    note(data, domain);
}

static void on_block_job(EVENT_ARGUMENTS, const char *disk G_GNUC_UNUSED, int type G_GNUC_UNUSED,
                         int status G_GNUC_UNUSED, void *data)
{
    note(data, domain);
}

static const struct {
    int id;
    void (*callback)(void);
} events[] = {
    {VIR_DOMAIN_EVENT_ID_LIFECYCLE, (void (*)(void))on_lifecycle},
    {VIR_DOMAIN_EVENT_ID_METADATA_CHANGE, (void (*)(void))on_metadata},
    {VIR_DOMAIN_EVENT_ID_DEVICE_ADDED, (void (*)(void))on_device},
    {VIR_DOMAIN_EVENT_ID_DEVICE_REMOVED, (void (*)(void))on_device},
    {VIR_DOMAIN_EVENT_ID_TRAY_CHANGE, (void (*)(void))on_tray},
    {VIR_DOMAIN_EVENT_ID_TUNABLE, (void (*)(void))on_tunable},
    {VIR_DOMAIN_EVENT_ID_BLOCK_JOB_2, (void (*)(void))on_block_job},
};

static GHashTable *uuid_set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void clear_changes(void *data)
{
    Changes *changes = data;
    g_array_unref(changes->registrations);
    g_hash_table_unref(changes->uuids);
    g_mutex_clear(&changes->lock);
}

static void release(void *changes)
{
    g_atomic_rc_box_release_full(changes, clear_changes);
}

Changes *changes_watch(virConnect *connection)
{
    Changes *changes = g_atomic_rc_box_new0(Changes);
    changes->connection = connection;
    changes->registrations = g_array_new(false, false, sizeof(int));
    changes->uuids = uuid_set_new();
    g_mutex_init(&changes->lock);

    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        int registration = virConnectDomainEventRegisterAny(
            connection, NULL, events[i].id,
            (virConnectDomainEventGenericCallback)events[i].callback,
            g_atomic_rc_box_acquire(changes), release);
        if (registration >= 0) {
            g_array_append_val(changes->registrations, registration);
        } else {
            /* The slow sweep still finds such changes. */
            log_debug("cannot watch libvirt's event %d: %s", events[i].id,
                      virGetLastErrorMessage());
            release(changes);
        }
    }
    return changes;
}

void changes_unwatch(Changes *changes)
{
    for (unsigned i = 0; i < changes->registrations->len; i++)
        virConnectDomainEventDeregisterAny(changes->connection,
                                           g_array_index(changes->registrations, int, i));
    release(changes);
}

GHashTable *changes_take(Changes *changes)
{
    g_mutex_lock(&changes->lock);
    GHashTable *taken = changes->uuids;
    changes->uuids = uuid_set_new();
    g_mutex_unlock(&changes->lock);
    return taken;
}
