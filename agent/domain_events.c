#include "agent/domain_events.h"

#include "base/log.h"

#define EVENT_ARGUMENTS virConnect *connection G_GNUC_UNUSED, virDomain *domain

/* Reference counted, since a callback may be running when the watch ends. */
struct DomainEvents {
    virConnect *connection;
    GArray *registrations; /* of int */
    GMutex lock;
    GHashTable *uuids;
};

static void mark_changed(DomainEvents *domain_events, virDomain *domain)
{
    char uuid[VIR_UUID_STRING_BUFLEN];
    if (virDomainGetUUIDString(domain, uuid) < 0)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&domain_events->lock);
    g_hash_table_add(domain_events->uuids, g_strdup(uuid));
}

static int on_lifecycle(EVENT_ARGUMENTS, int event G_GNUC_UNUSED, int detail G_GNUC_UNUSED,
                        void *data)
{
    mark_changed(data, domain);
    return 0;
}

static void on_metadata(EVENT_ARGUMENTS, int type G_GNUC_UNUSED, const char *uri G_GNUC_UNUSED,
                        void *data)
{
    mark_changed(data, domain);
}

static void on_device(EVENT_ARGUMENTS, const char *alias G_GNUC_UNUSED, void *data)
{
    mark_changed(data, domain);
}

static void on_tray(EVENT_ARGUMENTS, const char *alias G_GNUC_UNUSED, int reason G_GNUC_UNUSED,
                    void *data)
{
    mark_changed(data, domain);
}

static void on_tunable(EVENT_ARGUMENTS, virTypedParameter *fields G_GNUC_UNUSED,
                       int count G_GNUC_UNUSED, void *data)
{
    mark_changed(data, domain);
}

static void on_block_job(EVENT_ARGUMENTS, const char *disk G_GNUC_UNUSED, int type G_GNUC_UNUSED,
                         int status G_GNUC_UNUSED, void *data)
{
    mark_changed(data, domain);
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

static void clear_domain_events(void *data)
{
    DomainEvents *domain_events = data;
    g_array_unref(domain_events->registrations);
    g_hash_table_unref(domain_events->uuids);
    g_mutex_clear(&domain_events->lock);
}

static void release(void *domain_events)
{
    g_atomic_rc_box_release_full(domain_events, clear_domain_events);
}

DomainEvents *domain_events_watch(virConnect *connection)
{
    DomainEvents *domain_events = g_atomic_rc_box_new0(DomainEvents);
    domain_events->connection = connection;
    domain_events->registrations = g_array_new(false, false, sizeof(int));
    domain_events->uuids = uuid_set_new();
    g_mutex_init(&domain_events->lock);

    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        int registration = virConnectDomainEventRegisterAny(
            connection, NULL, events[i].id,
            (virConnectDomainEventGenericCallback)events[i].callback,
            g_atomic_rc_box_acquire(domain_events), release);
        if (registration >= 0) {
            g_array_append_val(domain_events->registrations, registration);
        } else {
            /* The periodic reread of each domain's XML still finds such changes. */
            log_debug("cannot watch libvirt's event %d: %s", events[i].id,
                      virGetLastErrorMessage());
            release(domain_events);
        }
    }
    return domain_events;
}

void domain_events_unwatch(DomainEvents *domain_events)
{
    for (unsigned i = 0; i < domain_events->registrations->len; i++)
        virConnectDomainEventDeregisterAny(domain_events->connection,
                                           g_array_index(domain_events->registrations, int, i));
    release(domain_events);
}

GHashTable *domain_events_take(DomainEvents *domain_events)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&domain_events->lock);
    GHashTable *taken = domain_events->uuids;
    domain_events->uuids = uuid_set_new();
    return taken;
}
