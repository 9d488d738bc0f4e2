#include "virt/migration_call.h"

#include "base/units.h"
#include "virt/qmp.h"

/* A smaller VM is copied in seconds by one stream. */
#define PARALLEL_MEMORY_BYTES (8 * GIB)
#define PARALLEL_STREAMS 4

/* An older QEMU can deadlock when parallel streams break, and the VM then never migrates again. */
#define PARALLEL_QEMU_VERSION 9000000

/* A host may know it although the libvirt built against does not. */
#define PARAM_DETECT_ZEROES "migrate_disks_detect_zeroes"

typedef struct {
    virTypedParameter *list;
    int count;
    int capacity;
} Parameters;

bool migration_gains_from_streams(virDomain *domain, virConnect *target)
{
    unsigned long target_version = 0;
    return virDomainGetMaxMemory(domain) >= PARALLEL_MEMORY_BYTES / KIB &&
           virConnectGetVersion(target, &target_version) == 0 &&
           target_version >= PARALLEL_QEMU_VERSION && qmp_version(domain) >= PARALLEL_QEMU_VERSION;
}

static int choose_streams(const MigrationSettings *settings, const MigrationTraits *traits)
{
    if (settings->streams == 0)
        return traits->gains_from_streams ? PARALLEL_STREAMS : 0;
    return settings->streams > 1 ? settings->streams : 0;
}

bool migration_choose(const MigrationSpec *spec, const MigrationTraits *traits,
                      MigrationOptions *options, GError **error)
{
    const MigrationSettings *settings = &spec->request.settings->migration;
    *options = (MigrationOptions){
        .transport = TRANSPORT_PLAIN, .devices = traits->devices, .sparse = traits->sparse};
    if (spec->request.offline)
        return true;
    if (traits->devices && settings->tls == MIGRATION_TLS_AUTO && !spec->qemu_tls)
        return error_set(error, ERROR_REFUSED,
                         "a running guest's disks cannot go through libvirt's tunnel; give QEMU "
                         "certificates on both hosts, or set migration.tls to false if the network "
                         "is trusted");
    if (!transport_choose(settings->tls, spec->qemu_tls, spec->peer_uri, &options->transport,
                          error))
        return false;
    if (options->transport != TRANSPORT_TUNNEL)
        options->streams = choose_streams(settings, traits);
    options->zstd = options->streams > 0 && settings->compress && traits->has_zstd;
    return true;
}

/*
 * With no list of disks, NON_SHARED_DISK would copy the shared ones onto themselves. Without
 * synchronous writes, a disk that is written faster than it is copied would never be done.
 */
unsigned migration_flags(const MigrationRequest *request, const MigrationOptions *options)
{
    unsigned flags = VIR_MIGRATE_PEER2PEER;
    /* Either alone would leave the VM with two definitions or none. */
    if (request->persistent)
        flags |= VIR_MIGRATE_PERSIST_DEST | VIR_MIGRATE_UNDEFINE_SOURCE;
    if (request->offline)
        return flags | VIR_MIGRATE_OFFLINE;
    if (options->devices)
        flags |= VIR_MIGRATE_NON_SHARED_DISK | VIR_MIGRATE_NON_SHARED_SYNCHRONOUS_WRITES;
    return flags | VIR_MIGRATE_LIVE | VIR_MIGRATE_ABORT_ON_ERROR |
           (request->settings->migration.auto_converge ? VIR_MIGRATE_AUTO_CONVERGE : 0) |
           (options->transport == TRANSPORT_TLS ? VIR_MIGRATE_TLS : 0) |
           (options->transport == TRANSPORT_TUNNEL ? VIR_MIGRATE_TUNNELLED : 0) |
           (options->streams > 0 ? VIR_MIGRATE_PARALLEL : 0) |
           (options->zstd ? VIR_MIGRATE_COMPRESSED : 0);
}

/* `value` may be NULL for none. */
static void add_text(Parameters *parameters, const char *name, const char *value)
{
    if (value)
        virTypedParamsAddString(&parameters->list, &parameters->count, &parameters->capacity, name,
                                value);
}

static void add_addresses(Parameters *parameters, const MigrationSpec *spec,
                          MigrationTransport transport)
{
    /*
     * The target's certificate has the name by which other hosts know it. That is seldom its
     * address on a migration network, and need not be its own host name, which `tls: true` uses.
     */
    g_autofree char *name = virt_uri_host(spec->peer_uri);
    if (transport == TRANSPORT_TLS &&
        (spec->address || spec->request.settings->migration.tls == MIGRATION_TLS_AUTO))
        add_text(parameters, VIR_MIGRATE_PARAM_TLS_DESTINATION, name);
    if (!spec->address || transport == TRANSPORT_TUNNEL)
        return;

    g_autofree char *uri = g_uri_join(0, "tcp", NULL, spec->address, -1, "", NULL, NULL);
    add_text(parameters, VIR_MIGRATE_PARAM_URI, uri);
    if (g_hostname_is_ip_address(spec->address))
        add_text(parameters, VIR_MIGRATE_PARAM_LISTEN_ADDRESS, spec->address);
}

virTypedParameter *migration_parameters(const MigrationSpec *spec, const MigrationOptions *options,
                                        int *count)
{
    int64_t bytes_per_s = spec->request.settings->migration.bandwidth_bytes_per_s;
    Parameters all = {0};
    *count = 0;
    if (spec->request.offline)
        return NULL;

    /* libvirt counts in whole MiB/s, and takes 0 for no limit. */
    if (bytes_per_s > 0)
        virTypedParamsAddULLong(&all.list, &all.count, &all.capacity, VIR_MIGRATE_PARAM_BANDWIDTH,
                                MAX(1, bytes_per_s / MIB));
    add_addresses(&all, spec, options->transport);
    if (options->streams > 0)
        virTypedParamsAddInt(&all.list, &all.count, &all.capacity,
                             VIR_MIGRATE_PARAM_PARALLEL_CONNECTIONS, options->streams);
    add_text(&all, VIR_MIGRATE_PARAM_COMPRESSION, options->zstd ? "zstd" : NULL);
    for (char **device = options->devices; device && *device; device++)
        add_text(&all, VIR_MIGRATE_PARAM_MIGRATE_DISKS, *device);
    for (char **device = options->sparse; device && *device; device++)
        add_text(&all, PARAM_DETECT_ZEROES, *device);
    add_text(&all, VIR_MIGRATE_PARAM_DEST_XML, options->xml);
    add_text(&all, VIR_MIGRATE_PARAM_PERSIST_XML, options->persistent_xml);
    *count = all.count;
    return all.list;
}

bool migration_call(virDomain *domain, const MigrationSpec *spec, const MigrationOptions *options,
                    GError **error)
{
    int count;
    virTypedParameter *parameters = migration_parameters(spec, options, &count);
    bool moved = virDomainMigrateToURI3(domain, spec->peer_uri, parameters, count,
                                        migration_flags(&spec->request, options)) == 0 ||
                 virt_error(error, "libvirt");
    virTypedParamsFree(parameters, count);
    return moved;
}
