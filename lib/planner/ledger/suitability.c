#include "planner/ledger/suitability.h"

#include "planner/ledger/eligibility.h"
#include "planner/ledger/ledger_private.h"

/* How the blockers of VMs with a device of their host begin; see virt/blockers.c. */
#define PASSTHROUGH_BLOCKER "has a passthrough"

/* Hosts with the same facts. */
typedef struct {
    int host; /* the first of them */
    int count;
    bool suits_all;
} HostClass;

struct Suitability {
    const Ledger *ledger;
    GArray *host_classes; /* of HostClass */
    int *class_of_host;
    GPtrArray *vm_classes;
    GHashTable *secrets;         /* maps each to the number of hosts that have it */
    const VmClass **class_of_vm; /* NULL for a VM that is local or needs nothing */
};

static void append_word(GString *key, const char *word)
{
    g_string_append(key, word ? word : "");
    g_string_append_c(key, '\n');
}

static void append_words(GString *key, GStrv words)
{
    for (char **word = words; word && *word; word++)
        append_word(key, *word);
    g_string_append_c(key, '\t');
}

/* A secret that only one host has would give each host and each VM a class of its own. */
static bool is_private(const Suitability *suitability, const char *secret)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(suitability->secrets, secret)) == 1;
}

static GHashTable *count_secrets(const Snapshot *snapshot)
{
    GHashTable *counts = g_hash_table_new(g_str_hash, g_str_equal);

    for (int host = 0; host < snapshot->host_count; host++) {
        const HostFacts *facts = snapshot->hosts[host].spec->facts;

        for (char **secret = facts ? facts->secrets : NULL; secret && *secret; secret++)
            g_hash_table_insert(
                counts, *secret,
                GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(counts, *secret)) + 1));
    }
    return counts;
}

/* Appends those that are not private, and returns whether there were others. */
static bool append_secrets(GString *key, const Suitability *suitability, GStrv secrets)
{
    bool has_private = false;

    for (char **secret = secrets; secret && *secret; secret++) {
        if (is_private(suitability, *secret))
            has_private = true;
        else
            append_word(key, *secret);
    }
    g_string_append_c(key, '\t');
    return has_private;
}

static void describe_host(GString *key, const Suitability *suitability, const HostSpec *spec)
{
    const HostFacts *facts = spec->facts;

    if (!facts)
        return;
    append_word(key, facts->arch);
    append_words(key, facts->virt_types);
    append_words(key, facts->machines);
    append_words(key, facts->networks);
    append_words(key, facts->bridges);
    append_words(key, facts->pools);
    append_words(key, facts->storage);
    append_words(key, facts->nwfilters);
    append_secrets(key, suitability, facts->secrets);
    g_string_append_c(key, '0' + facts->secrets_known + 2 * facts->nwfilters_known);
    for (guint n = 0; facts->numa_nodes && n < facts->numa_nodes->len; n++) {
        const NumaNode *node = &g_array_index(facts->numa_nodes, NumaNode, n);

        g_string_append_printf(key, "%d ", node->memory_bytes > 0 ? node->id : -1);
        append_word(key, node->threads);
    }
}

/* Returns whether the VM has a private secret. */
static bool describe_vm(GString *key, const Suitability *suitability, const VmNeeds *needs)
{
    g_string_truncate(key, 0);
    if (needs->min_cpus > 0)
        g_string_append_printf(key, "%d", needs->min_cpus);
    g_string_append_c(key, '\t');
    append_word(key, needs->arch);
    append_word(key, needs->virt_type);
    append_word(key, needs->machine);
    append_words(key, needs->networks);
    append_words(key, needs->bridges);
    append_words(key, needs->pools);
    for (char **disk = needs->disks; disk && *disk; disk++)
        append_word(key, settings_storage_root(suitability->ledger->settings, *disk));
    append_words(key, needs->nwfilters);
    append_word(key, needs->bound_nodes);
    append_word(key, needs->bound_threads);

    bool has_private = append_secrets(key, suitability, needs->secrets);
    g_string_append_c(key, '0' + has_private);
    return has_private;
}

static HostClass *host_class_at(const Suitability *suitability, guint n)
{
    return &g_array_index(suitability->host_classes, HostClass, n);
}

static void classify_hosts(Suitability *suitability)
{
    const Ledger *ledger = suitability->ledger;
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) key = g_string_new(NULL);

    for (int host = 0; host < ledger->host_count; host++) {
        g_string_printf(key, "%d\t", MIN(eligibility_threads(ledger, host), ledger->min_cpus));
        describe_host(key, suitability, ledger->snapshot->hosts[host].spec);

        int number = GPOINTER_TO_INT(g_hash_table_lookup(numbers, key->str));
        if (number == 0) {
            HostClass added = {.host = host, .suits_all = true};

            g_array_append_val(suitability->host_classes, added);
            number = (int)suitability->host_classes->len;
            g_hash_table_insert(numbers, g_strdup(key->str), GINT_TO_POINTER(number));
        }
        suitability->class_of_host[host] = number - 1;
        host_class_at(suitability, number - 1)->count++;
    }
}

static VmClass *add_vm_class(Suitability *suitability, int vm, bool has_private_secret)
{
    guint count = suitability->host_classes->len;
    VmClass *added = g_malloc0(sizeof *added + count * sizeof added->suits[0]);
    int hosts = 0;

    for (guint n = 0; n < count; n++) {
        const HostClass *class = host_class_at(suitability, n);
        Refusal refusal;

        added->suits[n] = eligibility_can_restart(suitability->ledger, vm, class->host, &refusal);
        hosts += added->suits[n] ? class->count : 0;
    }
    added->vm = vm;
    added->tied = hosts <= 1 || has_private_secret;
    for (guint n = 0; n < count && !added->tied; n++)
        host_class_at(suitability, n)->suits_all &= added->suits[n];
    g_ptr_array_add(suitability->vm_classes, added);
    return added;
}

static bool needs_anything(const VmNeeds *needs)
{
    return needs->arch || needs->virt_type || needs->machine || needs->min_cpus > 0 ||
           needs->networks || needs->bridges || needs->disks || needs->pools || needs->nwfilters ||
           needs->secrets || needs->bound_nodes || needs->bound_threads;
}

static const char *find_passthrough(GStrv blockers)
{
    for (char **blocker = blockers; blocker && *blocker; blocker++)
        if (g_str_has_prefix(*blocker, PASSTHROUGH_BLOCKER))
            return *blocker;
    return NULL;
}

bool suitability_is_local(const Ledger *ledger, int vm, Refusal *refusal)
{
    const VmNeeds *needs = &ledger->snapshot->vms[vm].spec->needs;
    const char *tie = find_passthrough(needs->blockers);

    if (!tie)
        tie = find_passthrough(needs->likely_blockers);
    if (!tie && needs->addresses)
        tie = "listens on an address of its host";
    if (tie)
        return !refuse(refusal, (Refusal){.code = REFUSAL_BLOCKER,
                                          .vm = vm,
                                          .host = ledger->vms[vm].host,
                                          .text = tie});
    return !eligibility_has_shared_disks(ledger, vm, refusal);
}

static void classify_vms(Suitability *suitability)
{
    const Ledger *ledger = suitability->ledger;
    g_autoptr(GHashTable) classes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) key = g_string_new(NULL);

    for (int vm = 0; vm < ledger->vm_count; vm++) {
        const VmNeeds *needs = &ledger->snapshot->vms[vm].spec->needs;

        if (ledger->vms[vm].stopped || !needs_anything(needs) ||
            suitability_is_local(ledger, vm, NULL))
            continue;

        bool has_private_secret = describe_vm(key, suitability, needs);
        VmClass *class = g_hash_table_lookup(classes, key->str);
        if (!class) {
            class = add_vm_class(suitability, vm, has_private_secret);
            g_hash_table_insert(classes, g_strdup(key->str), class);
        }
        if (ledger->vms[vm].host != NO_HOST && class->count++ == 0)
            class->vm = vm;
        suitability->class_of_vm[vm] = class;
    }
}

Suitability *suitability_new(const Ledger *ledger)
{
    Suitability *suitability = g_new(Suitability, 1);

    *suitability = (Suitability){
        .ledger = ledger,
        .host_classes = g_array_new(false, false, sizeof(HostClass)),
        .class_of_host = g_new(int, ledger->host_count),
        .vm_classes = g_ptr_array_new_with_free_func(g_free),
        .secrets = count_secrets(ledger->snapshot),
    };
    classify_hosts(suitability);
    if (suitability->host_classes->len < 2 && g_hash_table_size(suitability->secrets) == 0) {
        suitability_free(suitability);
        return NULL;
    }
    suitability->class_of_vm = g_new0(const VmClass *, ledger->vm_count);
    classify_vms(suitability);
    return suitability;
}

void suitability_free(Suitability *suitability)
{
    if (!suitability)
        return;
    g_array_unref(suitability->host_classes);
    g_ptr_array_unref(suitability->vm_classes);
    g_hash_table_unref(suitability->secrets);
    g_free(suitability->class_of_host);
    g_free(suitability->class_of_vm);
    g_free(suitability);
}

bool suitability_is_tied(const Suitability *suitability, int vm)
{
    return suitability && suitability->class_of_vm[vm] && suitability->class_of_vm[vm]->tied;
}

bool suitability_allows(const Suitability *suitability, int vm, int host)
{
    return suitability_allows_all(suitability, host) || !suitability->class_of_vm[vm] ||
           suitability->class_of_vm[vm]->suits[suitability->class_of_host[host]];
}

bool suitability_allows_all(const Suitability *suitability, int host)
{
    return !suitability || host_class_at(suitability, suitability->class_of_host[host])->suits_all;
}

const VmClass *suitability_vm_class(const Suitability *suitability, guint n)
{
    return suitability && n < suitability->vm_classes->len ? suitability->vm_classes->pdata[n]
                                                           : NULL;
}
