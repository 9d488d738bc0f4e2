#include "sim/host_changes.h"

#include <string.h>

#include "base/error.h"
#include "codec/cluster_file.h"
#include "planner/headroom/headroom.h"
#include "planner/ledger/ledger.h"

#define MOST_COPIES 10000

static char *describe_size(const HostSpec *spec)
{
    return g_strdup_printf("%d threads and %s", spec->cpus, units_size(spec->memory_bytes).text);
}

static bool add_described(Workload *workload, const char *mapping, GError **error)
{
    g_autofree char *text = g_strdup_printf("{hosts: [%s], vms: []}", mapping);
    g_autoptr(YamlFile) file = yaml_file_parse(mapping, text, error);
    g_autoptr(Snapshot) parsed = file ? cluster_file_read(file, error) : NULL;

    for (int i = 0; parsed && i < parsed->host_count; i++) {
        const HostSpec *spec = parsed->hosts[i].spec;
        g_autofree char *size = describe_size(spec);

        if (snapshot_find_host(workload->cluster, spec->name, NULL) != NO_HOST)
            return error_set(error, ERROR_INVALID, "there is already a host named %s", spec->name);
        snapshot_add_host(workload->cluster, host_copy(&parsed->hosts[i]));
        workload_note(workload, "With %s added, which has %s.", spec->name, size);
    }
    return parsed != NULL;
}

static void add_copies(Snapshot *cluster, int original, guint64 count)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

    for (int i = 0; i < cluster->host_count; i++)
        g_hash_table_add(names, cluster->hosts[i].spec->name);
    for (int number = 1; count > 0; number++) {
        const Host *like = &cluster->hosts[original];
        g_autofree char *name = g_strdup_printf("%s-copy%d", like->spec->name, number);

        if (g_hash_table_contains(names, name))
            continue;

        Host copy = host_make(host_spec_copy(like->spec));

        g_free(copy.spec->name);
        copy.spec->name = g_steal_pointer(&name);
        copy.cpu_other = like->cpu_other;
        copy.memory_other_bytes = like->memory_other_bytes;
        snapshot_add_host(cluster, copy);
        count--;
    }
}

bool host_changes_add(Workload *workload, const char *what, GError **error)
{
    if (what[0] == '{')
        return add_described(workload, what, error);

    const char *equals = strrchr(what, '=');
    g_autofree char *name = equals ? g_strndup(what, equals - what) : g_strdup(what);
    guint64 count = 1;

    if (equals && !g_ascii_string_to_unsigned(equals + 1, 10, 1, MOST_COPIES, &count, NULL))
        return error_set(error, ERROR_INVALID, "expected HOST=N with N from 1 to %d, not \"%s\"",
                         MOST_COPIES, what);

    int original = snapshot_find_host(workload->cluster, name, error);
    if (original == NO_HOST)
        return false;

    g_autofree char *size = describe_size(workload->cluster->hosts[original].spec);

    add_copies(workload->cluster, original, count);
    workload_note(workload, "With %d more host%s like %s, which has %s.", (int)count,
                  count == 1 ? "" : "s", name, size);
    return true;
}

static bool find_hosts(const Snapshot *cluster, GStrv names, bool *removed, GError **error)
{
    int left = cluster->host_count;

    for (GStrv name = names; *name; name++) {
        bool found = false;

        for (int i = 0; i < cluster->host_count; i++) {
            if (!name_matches(*name, cluster->hosts[i].spec->name))
                continue;
            found = true;
            left -= !removed[i];
            removed[i] = true;
        }
        if (!found)
            return snapshot_find_host(cluster, *name, error) != NO_HOST;
    }
    return left > 0 || error_set(error, ERROR_INVALID, "no host would be left");
}

/* The cluster under its first load, with only the removed hosts to be drained. */
static Snapshot *cluster_to_drain(const Workload *workload, const bool *removed)
{
    Snapshot *start = snapshot_copy(workload->cluster);

    for (guint i = 0; i < workload->demands->len; i++) {
        const DemandChange *demand = &g_array_index(workload->demands, DemandChange, i);

        if (demand->at_ms > 0)
            break;
        start->vms[demand->vm].cpu_used = demand->cpu;
        if (demand->memory_bytes >= 0)
            start->vms[demand->vm].memory_used_bytes = demand->memory_bytes;
    }
    for (int i = 0; i < start->host_count; i++) {
        if (removed[i])
            start->hosts[i].state = HOST_MAINTENANCE;
        else if (start->hosts[i].state == HOST_MAINTENANCE)
            start->hosts[i].state = HOST_EXCLUDED;
        start->hosts[i].drain_stopped = false;
    }
    return start;
}

/* Returns each host's new index, or NO_HOST. Keeps the hosts that the drain powered on. */
static int *drop_hosts(Snapshot *cluster, const Snapshot *drained, const bool *removed)
{
    int *new_index = g_new0(int, cluster->host_count);
    int kept = 0;

    for (int i = 0; i < cluster->host_count; i++) {
        new_index[i] = removed[i] ? NO_HOST : kept;
        if (drained->hosts[i].state == HOST_UP)
            cluster->hosts[i].state = HOST_UP;
        if (removed[i])
            host_clear(&cluster->hosts[i]);
        else
            cluster->hosts[kept++] = cluster->hosts[i];
    }
    cluster->host_count = kept;
    cluster->last_target = NO_HOST;
    return new_index;
}

/* The definition of a stopped VM goes to the first host, as it holds nothing. */
static void rehome_vms(Snapshot *cluster, const Snapshot *drained, const int *new_index)
{
    for (int i = 0; i < cluster->vm_count; i++) {
        Vm *vm = &cluster->vms[i];
        int host = drained->vms[i].host;

        vm->host = host == NO_HOST ? NO_HOST : MAX(new_index[host], 0);
        vm->migrating_to = NO_HOST;
        g_clear_pointer(&vm->excluded_hosts, g_array_unref);
    }
}

static void renumber_failures(GArray *failures, const int *new_index)
{
    for (guint i = failures->len; i-- > 0;) {
        Failure *failure = &g_array_index(failures, Failure, i);

        failure->host = new_index[failure->host];
        if (failure->host == NO_HOST)
            g_array_remove_index(failures, i);
    }
}

static void note_failover(Workload *workload)
{
    g_autoptr(Ledger) ledger = ledger_new(workload->cluster, NULL, NULL);
    g_autofree char *why = ledger_has_failover(ledger) ? NULL : refusal_shortfall_text(ledger);

    if (why)
        workload_note(workload, "The hosts that are up at the start lack failover capacity: %s.",
                      why);
}

bool host_changes_remove(Workload *workload, GStrv names, GError **error)
{
    g_autofree bool *removed = g_new0(bool, workload->cluster->host_count);
    g_autofree char *list = g_strjoinv(", ", names);

    if (!find_hosts(workload->cluster, names, removed, error))
        return false;

    g_autoptr(Snapshot) drained = cluster_to_drain(workload, removed);

    if (!headroom_drain(drained, error)) {
        g_prefix_error(error, "the cluster cannot do without %s: ", list);
        return false;
    }

    g_autofree int *new_index = drop_hosts(workload->cluster, drained, removed);

    rehome_vms(workload->cluster, drained, new_index);
    renumber_failures(workload->failures, new_index);
    workload_note(workload, "Without %s, whose VMs begin on the other hosts.", list);
    note_failover(workload);
    return true;
}
