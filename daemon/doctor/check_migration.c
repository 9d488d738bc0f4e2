/* The doctor's checks that VMs can migrate between the hosts, and securely. */
#include "daemon/doctor/checks.h"

#include "planner/ledger/eligibility.h"
#include "virt/transport.h"

#include <string.h>

#include "planner/ledger/ledger.h"

#define MAX_TRIES (INT64_C(10) * 1000 * 1000) /* pairs of a VM and a target host */

/* Returns the agent's facts if there are any, otherwise those from libvirtd, or NULL. */
static const HostFacts *facts_of(const DoctorInput *input, int host)
{
    const HostFacts *reported = input->snapshot->hosts[host].spec->facts;
    return reported ? reported : input->hosts[host].probe.survey.facts;
}

static const char *name_of(const DoctorInput *input, int host)
{
    return input->hosts[host].access->name;
}

/* Returns the host that already has `key`. Otherwise records it for `name`, and returns NULL. */
static const char *claim(GHashTable *claims, const char *key, const char *name)
{
    const char *first = g_hash_table_lookup(claims, key);

    if (!first)
        g_hash_table_insert(claims, (char *)key, (char *)name);
    return first;
}

void check_host_uuids(const DoctorInput *input, Findings *findings)
{
    g_autoptr(GHashTable) claims = g_hash_table_new(g_str_hash, g_str_equal);

    for (int i = 0; i < input->count; i++) {
        const HostFacts *facts = facts_of(input, i);
        const char *duplicate =
            facts && facts->uuid ? claim(claims, facts->uuid, name_of(input, i)) : NULL;

        if (duplicate)
            findings_add(findings, FINDING_PROBLEM, name_of(input, i),
                         "Set host_uuid in its libvirtd.conf to the output of uuidgen, and restart "
                         "libvirtd; or, if the two are one machine, remove one from placerd.yaml.",
                         "it has the host UUID of %s, so libvirt moves no guest between them",
                         duplicate);
    }
    findings_pass(findings, "the %u that are known all differ", g_hash_table_size(claims));
}

static void check_peer_uri(const HostCheck *check, Findings *findings)
{
    const HostAccess *access = check->access;
    const HostProbe *probe = &check->probe;

    if (!host_access_has_peer_path(access))
        findings_add(findings, FINDING_PROBLEM, access->name,
                     "Give it a peer_uri such as qemu+tls://HOST/system.",
                     "to another host, %s means itself, so no guest can move here",
                     access->peer_uri);
    else if (probe->peer_uuid && g_strcmp0(probe->peer_uuid, probe->survey.facts->uuid) != 0)
        findings_add(findings, FINDING_PROBLEM, access->name, "Correct its peer_uri.",
                     "its peer_uri leads to another host than its uri");
    else if (probe->peer_problem)
        findings_add(findings, FINDING_WARNING, access->name,
                     "That is expected if only the hosts can reach that address. "
                     "`placerctl doctor --migrate` tells for certain.",
                     "placerd gets no answer at its peer_uri: %s", probe->peer_problem);
}

/* Whether any migration goes directly to the host's QEMU, rather than through libvirt's tunnel. */
static bool takes_streams(const DoctorInput *input, int host)
{
    return input->snapshot->settings->migration.tls != MIGRATION_TLS_AUTO ||
           host_has_qemu_tls(input, host);
}

/* With no migration_address, the source connects to the hostname that the target reports. */
static void check_stream_address(const HostCheck *check, GHashTable *claims, Findings *findings)
{
    static const char advice[] =
        "Give it a migration_address, unless its qemu.conf sets migration_host.";
    const char *name = check->access->name;
    const char *hostname = check->probe.survey.hostname;

    if (check->access->migration_address || !hostname)
        return;

    const char *duplicate = claim(claims, hostname, name);
    if (g_str_has_prefix(hostname, "localhost"))
        findings_add(findings, FINDING_WARNING, name, advice,
                     "it calls itself %s, where other hosts cannot send a guest", hostname);
    else if (duplicate)
        findings_add(findings, FINDING_WARNING, name, advice,
                     "it calls itself %s, as %s does, so a guest may be sent to the wrong one",
                     hostname, duplicate);
    else if (check->probe.hostname_unknown)
        findings_add(findings, FINDING_WARNING, name, advice,
                     "guests would be sent to its name, %s, which does not resolve here", hostname);
}

static void check_qemu_version(const DoctorInput *input, int host, int newest, Findings *findings)
{
    unsigned long own = input->hosts[host].probe.survey.qemu_version / 1000;
    unsigned long best = input->hosts[newest].probe.survey.qemu_version / 1000;

    if (own > 0 && own < best)
        findings_add(findings, FINDING_WARNING, name_of(input, host),
                     "Upgrade it, because a migration to an older QEMU may fail.",
                     "it has QEMU %lu.%lu, and %s has %lu.%lu", own / 1000, own % 1000,
                     name_of(input, newest), best / 1000, best % 1000);
}

void check_migration_paths(const DoctorInput *input, Findings *findings)
{
    g_autoptr(GHashTable) claims = g_hash_table_new(g_str_hash, g_str_equal);
    const HostCheck *hosts = input->hosts;
    int newest = 0;

    if (input->count == 1) {
        findings_add(findings, FINDING_NOTE, NULL, "Add another to placerd.yaml.",
                     "there is only one host");
        return;
    }
    for (int i = 0; i < input->count; i++) {
        if (hosts[i].probe.survey.qemu_version > hosts[newest].probe.survey.qemu_version)
            newest = i;
    }
    for (int i = 0; i < input->count; i++) {
        check_peer_uri(&hosts[i], findings);
        if (takes_streams(input, i))
            check_stream_address(&hosts[i], claims, findings);
        check_qemu_version(input, i, newest, findings);
    }
    findings_pass(findings, "the hosts' addresses look right; only --migrate can prove them");
}

bool host_has_qemu_tls(const DoctorInput *input, int host)
{
    const HostFacts *facts = input->snapshot->hosts[host].spec->facts;
    return facts && facts->qemu_tls;
}

#define CERTIFY "give QEMU certificates on every host (`placerctl cert qemu`)"

/* Reports how migrations reach `host` by default. `uncertified` names a host without QEMU TLS. */
static void check_channel(const DoctorInput *input, int host, const char *uncertified,
                          Findings *findings)
{
    const HostAccess *access = input->hosts[host].access;
    bool certified = host_has_qemu_tls(input, host);
    g_autofree char *sources =
        certified ? g_strdup_printf("a host without QEMU certificates, such as %s", uncertified)
                  : g_strdup("any host, because its QEMU has no certificates");

    if (certified)
        findings_add(findings, FINDING_OK, access->name, NULL,
                     "guests' memory comes to it under QEMU's TLS%s",
                     uncertified ? " from hosts that have certificates too" : "");
    if (certified && !uncertified)
        return;
    if (!transport_uri_is_private(access->peer_uri))
        findings_add(findings, FINDING_PROBLEM, access->name,
                     "Give it a qemu+tls or qemu+ssh peer_uri, or " CERTIFY
                     ", or set migration.tls to false if the network is trusted.",
                     "its peer_uri is not encrypted, so no running guest can come to it from %s",
                     sources);
    else
        findings_add(findings, FINDING_NOTE, access->name,
                     "The tunnel is slower, and uses no migration_address. To avoid it, " CERTIFY
                     ".",
                     "guests' memory comes to it through libvirt's tunnel from %s", sources);
}

void check_encryption(const DoctorInput *input, Findings *findings)
{
    MigrationTls tls = input->snapshot->settings->migration.tls;
    const char *uncertified = NULL;

    for (int i = input->count; i-- > 0;) {
        if (input->snapshot->hosts[i].spec->facts && !host_has_qemu_tls(input, i))
            uncertified = name_of(input, i);
    }
    for (int i = 0; i < input->count; i++) {
        const HostAccess *access = input->hosts[i].access;

        if (strstr(g_uri_peek_scheme(access->uri), "+tcp") ||
            strstr(g_uri_peek_scheme(access->peer_uri), "+tcp"))
            findings_add(findings, FINDING_WARNING, access->name, "Use qemu+tls or qemu+ssh.",
                         "its libvirtd is reached over plain TCP");
        if (tls == MIGRATION_TLS_AUTO && input->snapshot->hosts[i].spec->facts)
            check_channel(input, i, uncertified, findings);
    }
    if (tls == MIGRATION_TLS_NEVER)
        findings_add(findings, FINDING_WARNING, NULL,
                     "Remove migration.tls, unless the migration network is trusted.",
                     "a moving guest's memory crosses the network in the clear");
    else if (tls == MIGRATION_TLS_ALWAYS)
        findings_pass(findings, "guests' memory travels under QEMU's TLS, or they do not move");
}

static void check_storage_entry(const HostFacts *facts, const char *host, const char *entry,
                                Findings *findings)
{
    bool is_pool = g_str_has_prefix(entry, POOL_PREFIX);
    const char *const *present = (const char *const *)(is_pool ? facts->pools : facts->storage);

    if (present && g_strv_contains(present, is_pool ? entry + strlen(POOL_PREFIX) : entry))
        return;
    findings_add(findings, FINDING_PROBLEM, host,
                 is_pool ? "Start that pool there, and mark it to autostart."
                         : "Mount it there, where placer-agent's user can see it.",
                 "it does not have %s, so guests with disks there cannot come to it", entry);
}

void check_shared_storage(const DoctorInput *input, Findings *findings)
{
    GStrv shared = input->snapshot->settings->shared_storage;
    int seen = 0;

    if (!shared || !*shared) {
        findings_add(findings, FINDING_WARNING, NULL,
                     "List under shared_storage the paths that are the same on every host.",
                     "no storage is declared shared, so only guests on network disks can move");
        return;
    }
    for (int i = 0; i < input->count; i++) {
        const HostFacts *facts = input->snapshot->hosts[i].spec->facts;

        seen += facts != NULL;
        for (GStrv entry = shared; facts && *entry; entry++)
            check_storage_entry(facts, name_of(input, i), *entry, findings);
    }
    if (seen > 0)
        findings_pass(findings, "all of shared_storage is there on the %d hosts that report", seen);
}

static const char *model_of(const HostFacts *facts)
{
    return facts->cpu.model ? facts->cpu.model : "of an unknown model";
}

void check_processors(const DoctorInput *input, Findings *findings)
{
    static const char advice[] =
        "Guests with host-passthrough, or with features that one of them lacks, will not move "
        "between them. Give guests a model that all have (`virsh hypervisor-cpu-baseline`), and "
        "set each agent's cpu_speed from `placer-agent --calibrate`.";
    int first = NO_HOST;

    for (int i = 0; i < input->count; i++) {
        const HostFacts *facts = facts_of(input, i);

        if (facts && first == NO_HOST)
            first = i;

        const HostFacts *other = facts ? facts_of(input, first) : NULL;
        const char *what = facts ? cpu_model_difference(&facts->cpu, &other->cpu) : NULL;
        if (what)
            findings_add(findings, FINDING_WARNING, name_of(input, i), advice,
                         "its processor (%s) differs in %s from that of %s (%s)", model_of(facts),
                         what, name_of(input, first), model_of(other));
    }
    if (first != NO_HOST)
        findings_pass(findings, "all alike: %s", model_of(facts_of(input, first)));
}

/* Ignores capacity. False only if at least one reporting host was tried and none is eligible. */
static bool has_eligible_target(Ledger *ledger, int vm, int64_t *tries, Refusal *refusal)
{
    bool tried = false;

    for (int host = 0; host < ledger->host_count; host++) {
        if (host == ledger->vms[vm].host || !ledger->snapshot->hosts[host].spec->facts)
            continue;
        if (++*tries > MAX_TRIES || eligibility_can_run(ledger, vm, host, refusal))
            return true;
        tried = true;
    }
    return !tried;
}

static const char *vm_advice(const Refusal *refusal)
{
    if (refusal->code == REFUSAL_LOCAL_DISK)
        return "List that under shared_storage if every host has it; else see --copy-storage.";
    if (refusal->code == REFUSAL_BLOCKER)
        return "Remove the cause if it should move. Until then it blocks a drain of its host.";
    return "`placerctl explain VM` says what each host lacks.";
}

void check_vms(const DoctorInput *input, Findings *findings)
{
    const Snapshot *snapshot = input->snapshot;
    g_autoptr(Ledger) ledger = ledger_new(snapshot, NULL, NULL);
    int64_t tries = 0;
    int movable = 0;

    for (int i = 0; i < snapshot->vm_count; i++) {
        const Vm *vm = &snapshot->vms[i];
        Refusal refusal = {0};

        if (vm->host == NO_HOST || vm->state == VM_STOPPED)
            continue;
        if (vm->spec->movable == MOVABLE_NEVER) {
            findings_add(findings, FINDING_NOTE, vm->spec->name,
                         "It blocks a drain of its host; `placerctl tag` changes that.",
                         "it is marked movable: never");
        } else if (!eligibility_can_leave(ledger, i, &refusal) ||
                   !has_eligible_target(ledger, i, &tries, &refusal)) {
            g_autofree char *why = refusal_text(ledger, &refusal);
            findings_add(findings, FINDING_WARNING, vm->spec->name, vm_advice(&refusal),
                         "it cannot move: %s", why);
        } else {
            movable++;
        }
    }
    findings_pass(findings, "running guests that are free to move: %d", movable);
}
