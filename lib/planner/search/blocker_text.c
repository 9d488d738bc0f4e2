#include "planner/search/blocker_text.h"

#include "base/units.h"
#include "model/local_vm.h"

#define HOSTS_NAMED 4

bool blocker_is_shared(const Refusal *a, const Refusal *b)
{
    if (a->code != b->code || a->vm != b->vm || g_strcmp0(a->what, b->what) != 0)
        return false;
    switch (a->code) {
    case REFUSAL_RULE:
        return a->rule == b->rule;
    case REFUSAL_THRESHOLD:
        return a->resource == b->resource;
    case REFUSAL_COPY_NEEDS_TLS:
        return (a->other == a->host) == (b->other == b->host);
    case REFUSAL_EXCLUDED_HOST:
        return true;
    default:
        return g_strcmp0(a->text, b->text) == 0;
    }
}

static char *list_text(const Ledger *ledger, const GArray *hosts, guint first)
{
    guint count = hosts->len - first, named = count > HOSTS_NAMED ? HOSTS_NAMED - 1 : count;
    GString *text = g_string_new(NULL);

    for (guint n = 0; n < named; n++) {
        if (n > 0)
            g_string_append(text, n + 1 < count ? ", " : " and ");
        g_string_append(text, ledger_host_name(ledger, g_array_index(hosts, int, first + n)));
    }
    if (named < count)
        g_string_append_printf(text, " and %u other hosts", count - named);
    return g_string_free(text, false);
}

char *blocker_hosts_text(const Ledger *ledger, const GArray *hosts)
{
    return list_text(ledger, hosts, 0);
}

static char *shortage_text(const Refusal *refusal, const char *vm, const char *hosts,
                           const char *what, bool grouped)
{
    return g_strdup_printf("%s needs %s%s, and %s have at most %s %s", vm,
                           units_size((int64_t)refusal->need).text,
                           grouped ? " with its group" : "", hosts,
                           units_size((int64_t)MAX(refusal->have, 0)).text, what);
}

/* NULL for a together rule, whose text must name the VM that is elsewhere. */
static char *rule_text(const Rule *rule, const char *vm, const char *hosts)
{
    const char *kind = rule->hard ? "rule" : "soft rule";

    if (rule->type == RULE_TOGETHER)
        return NULL;
    if (rule->type != RULE_APART)
        return g_strdup_printf("%s %s keeps %s off %s", kind, rule->name, vm, hosts);
    if (rule->across)
        return g_strdup_printf("%s %s keeps %s off %s, as each is in the same %s as another member",
                               kind, rule->name, vm, hosts, rule->across);
    return g_strdup_printf("%s %s keeps %s off %s, as each has another member", kind, rule->name,
                           vm, hosts);
}

/* NULL for a cause that has no words of its own for several hosts. */
static char *cause_text(const Ledger *ledger, const Refusal *refusal, const char *hosts)
{
    const char *vm = ledger_vm_name(ledger, refusal->vm);
    const char *closest = ledger_host_name(ledger, refusal->host);
    const LedgerVm *v = &ledger->vms[refusal->vm];
    bool grouped = refusal->need > (double)v->memory_bytes;

    switch (refusal->code) {
    case REFUSAL_MEMORY:
        return shortage_text(refusal, vm, hosts, "left to allocate", grouped);
    case REFUSAL_HUGEPAGES:
        return shortage_text(refusal, vm, hosts, "free in suitable hugepages", grouped);
    case REFUSAL_PHYSICAL_MEMORY:
        return shortage_text(refusal, vm, hosts, "of physical memory free",
                             !v->pooled && refusal->need > v->demand[RESOURCE_MEMORY]);
    case REFUSAL_VCPUS:
        return g_strdup_printf(
            "%s needs %.0f vCPU%s, and %s have at most %.0f left under vcpus_per_thread", vm,
            refusal->need, refusal->need == 1 ? "" : "s", hosts, MAX(refusal->have, 0));
    case REFUSAL_THREADS:
        return g_strdup_printf("%s has %.0f vCPUs, and %s have fewer threads", vm, refusal->need,
                               hosts);
    case REFUSAL_THRESHOLD:
        return g_strdup_printf(
            "%s would take the %s load of %s above the high threshold (%s to %s, against %s)", vm,
            resources[refusal->resource].label, hosts, closest, units_share(refusal->need).text,
            units_share(refusal->have).text);
    case REFUSAL_POLICY:
        return g_strdup_printf("%s would take the %s of %s above the limit (%s to %s, against %s)",
                               vm, refusal->what, hosts, closest, units_share(refusal->need).text,
                               units_share(refusal->have).text);
    case REFUSAL_LACKS:
        return g_strdup_printf("%s lack the %s %s, which %s needs", hosts, refusal->what,
                               refusal->text, vm);
    case REFUSAL_CPU_DIFFERS:
        return g_strdup_printf("%s uses CPU passthrough, and the CPUs of %s differ in %s%s", vm,
                               hosts, refusal->what, refusal->text);
    case REFUSAL_COPY_NEEDS_TLS:
        return g_strdup_printf(
            "copying the disks of %s needs TLS, and QEMU on %s has no certificates", vm,
            refusal->other == refusal->host ? hosts : ledger_host_name(ledger, refusal->other));
    case REFUSAL_NO_POOL:
        return g_strdup_printf("%s have no active directory pool for %s, a disk of %s", hosts,
                               refusal->text, vm);
    case REFUSAL_DISK_SPACE:
        return shortage_text(refusal, vm, hosts, "of disk space to spare", false);
    case REFUSAL_WARMING:
        return g_strdup_printf("%s have not yet been measured for a whole window (%s)", hosts,
                               units_duration(ledger->settings->window_ms).text);
    case REFUSAL_EXCLUDED_HOST:
        return g_strdup_printf("%s is not sent to %s for now (%s: %s)", vm, hosts, closest,
                               refusal->text);
    case REFUSAL_RULE:
        return rule_text(ledger->rules->all[refusal->rule].rule, vm, hosts);
    default:
        return NULL;
    }
}

char *blocker_shared_text(const Ledger *ledger, const Refusal *refusal, const char *own_text,
                          const GArray *hosts)
{
    g_autofree char *all = blocker_hosts_text(ledger, hosts);
    char *text = cause_text(ledger, refusal, all);

    if (text)
        return text;

    g_autofree char *others = list_text(ledger, hosts, 1);
    return g_strdup_printf("%s (likewise on %s)", own_text, others);
}

/* Whether one of the hosts would have enough if it had no VMs. */
static bool would_fit_alone(const Ledger *ledger, const Refusal *refusal, const GArray *hosts)
{
    for (guint n = 0; n < hosts->len; n++) {
        const LedgerHost *h = &ledger->hosts[g_array_index(hosts, int, n)];
        double most = refusal->code == REFUSAL_MEMORY ? (double)h->allocatable_bytes
                                                      : h->capacity[RESOURCE_MEMORY];

        if (h->vm_count + h->leaving_count > 0 && refusal->need <= most)
            return true;
    }
    return false;
}

char *blocker_remedy(const Ledger *ledger, const Refusal *refusal, const GArray *hosts)
{
    switch (refusal->code) {
    case REFUSAL_PINNED:
    case REFUSAL_DRAIN_ONLY:
        return g_strdup("stop it or change that with `placerctl tag --movable`");
    case REFUSAL_MEMORY:
    case REFUSAL_PHYSICAL_MEMORY:
    case REFUSAL_VCPUS:
    case REFUSAL_NODE_MEMORY:
        return g_strdup(would_fit_alone(ledger, refusal, hosts)
                            ? "stop other VMs or add a host"
                            : "make it smaller or add a larger host");
    case REFUSAL_HUGEPAGES:
        return g_strdup("give a host more hugepages");
    case REFUSAL_THREADS:
        return g_strdup("give it fewer vCPUs or add a larger host");
    case REFUSAL_PINNING:
    case REFUSAL_OFFLINE_THREAD:
    case REFUSAL_THREAD_TAKEN:
    case REFUSAL_NODE:
        return g_strdup("change its pinning");
    case REFUSAL_LACKS:
        return g_strdup("provide that on a host or change the VM");
    case REFUSAL_LOCAL_DISK:
        return vm_disks_can_be_copied(&ledger->snapshot->vms[refusal->vm]) &&
                       refusal->host != NO_HOST
                   ? g_strdup("add --copy-storage or set migration.copy_storage")
                   : NULL;
    case REFUSAL_COPY_NEEDS_TLS:
        return g_strdup("install them or set `migration.tls: false`");
    case REFUSAL_NO_POOL:
        return g_strdup("define a pool on that folder");
    case REFUSAL_FILE_EXISTS:
        return g_strdup("move that file away");
    case REFUSAL_DISK_SPACE:
        return g_strdup("free some space");
    case REFUSAL_NAME_CONFLICT:
        return g_strdup("rename one of them");
    case REFUSAL_THRESHOLD:
        return g_strdup_printf("add a host or raise thresholds.%s.high",
                               resources[refusal->resource].key);
    case REFUSAL_RULE:
        return ledger->rules->all[refusal->rule].rule->hard
                   ? g_strdup("relax the rule or add a host that it allows")
                   : NULL;
    case REFUSAL_FAILOVER:
        return g_strdup("add a host or lower failover");
    default:
        return NULL;
    }
}
