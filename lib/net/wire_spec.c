#include "net/wire_spec.h"

#include <inttypes.h>

#include "base/strings.h"
#include "model/cpu_set.h"

#define MAX_CPUS 65536
#define MAX_SHARED_LISTS 32
#define MAX_NUMA_NODES 1024 /* the kernel's limit */
#define MAX_VERSION 999999999

#define STRINGS(message, field) wire_strings((message)->field, (message)->n_##field)

/* Enums are converted by casting, so the model must number them as the protocol does. */
G_STATIC_ASSERT((int)RULE_APART == WIRE__RULE__TYPE__APART);
G_STATIC_ASSERT((int)RULE_TOGETHER == WIRE__RULE__TYPE__TOGETHER);
G_STATIC_ASSERT((int)RULE_ONLY_ON == WIRE__RULE__TYPE__ONLY_ON);
G_STATIC_ASSERT((int)RULE_NEVER_ON == WIRE__RULE__TYPE__NEVER_ON);
G_STATIC_ASSERT((int)CPU_MODE_ANY == WIRE__SPEC__CPU_MODE__ANY);
G_STATIC_ASSERT((int)CPU_MODE_FEATURES == WIRE__SPEC__CPU_MODE__FEATURES);
G_STATIC_ASSERT((int)CPU_MODE_PASSTHROUGH == WIRE__SPEC__CPU_MODE__PASSTHROUGH);
G_STATIC_ASSERT((int)MOVABLE_ALWAYS == WIRE__SPEC__MOVABLE__ALWAYS);
G_STATIC_ASSERT((int)MOVABLE_DRAIN_ONLY == WIRE__SPEC__MOVABLE__DRAIN_ONLY);
G_STATIC_ASSERT((int)MOVABLE_NEVER == WIRE__SPEC__MOVABLE__NEVER);

bool wire_check_range(const char *name, int64_t value, int64_t least, int64_t most, GError **error)
{
    return (value >= least && value <= most) ||
           error_set(error, ERROR_INVALID,
                     "%s is %" PRId64 ", which is not between %" PRId64 " and %" PRId64, name,
                     value, least, most);
}

/* `text` may be NULL. */
static bool decode_set(const char *name, const char *text, char **list, GError **error)
{
    CpuSet set;
    if (!text)
        return true;
    if (!cpu_set_parse(text, &set))
        return error_set(error, ERROR_INVALID, "%s is not a list such as 0-3,8", name);
    *list = cpu_set_format(&set);
    return true;
}

/*
 * Lists of CPU features and of machine types have about a hundred items, but a cluster has few
 * distinct ones. Points `*texts` at a shared, sorted copy, and returns its owner; NULL if empty.
 */
static GPtrArray *share_list(char **items, size_t count, GStrv *texts)
{
    static GMutex lock;
    static GQueue recent; /* of GPtrArray, newest first */
    if (count == 0)
        return NULL;

    g_autofree char **sorted = g_new0(char *, count + 1);
    memcpy(sorted, items, count * sizeof *sorted);
    strings_sort(sorted);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (const GList *link = recent.head; link; link = link->next) {
        GPtrArray *known = link->data;
        if (g_strv_equal((const char *const *)known->pdata, (const char *const *)sorted)) {
            *texts = (GStrv)known->pdata;
            return g_ptr_array_ref(known);
        }
    }

    GPtrArray *list = g_ptr_array_new_full(count + 1, g_free);
    for (size_t i = 0; i <= count; i++)
        g_ptr_array_add(list, g_strdup(sorted[i]));
    if (recent.length == MAX_SHARED_LISTS)
        g_ptr_array_unref(g_queue_pop_tail(&recent));
    g_queue_push_head(&recent, g_ptr_array_ref(list));
    *texts = (GStrv)list->pdata;
    return list;
}

static Wire__Cpu encode_cpu(const CpuModel *cpu)
{
    Wire__Cpu wire = WIRE__CPU__INIT;
    wire.vendor = cpu->vendor;
    wire.model = cpu->model;
    wire.microcode = cpu->microcode;
    WIRE_LEND_STRINGS(wire, features, cpu->features);
    return wire;
}

static CpuModel decode_cpu(const Wire__Cpu *wire)
{
    CpuModel cpu = {
        .vendor = g_strdup(wire->vendor),
        .model = g_strdup(wire->model),
        .microcode = g_strdup(wire->microcode),
    };
    cpu.shared = share_list(wire->features, wire->n_features, &cpu.features);
    return cpu;
}

static Wire__Facts__NumaNode encode_node(const NumaNode *node)
{
    Wire__Facts__NumaNode wire = WIRE__FACTS__NUMA_NODE__INIT;
    wire.id = node->id;
    wire.memory_bytes = node->memory_bytes;
    wire.threads = node->threads;
    return wire;
}

static bool decode_node(const Wire__Facts__NumaNode *wire, HostFacts *facts, GError **error)
{
    NumaNode node = {.id = wire->id, .memory_bytes = wire->memory_bytes};
    if (!wire_check_range("a NUMA node's id", wire->id, 0, CPU_SET_SIZE - 1, error) ||
        !wire_check_range("a NUMA node's memory_bytes", wire->memory_bytes, 0, PIB, error) ||
        !decode_set("a NUMA node's threads", wire->threads, &node.threads, error))
        return false;
    host_facts_add_node(facts, node);
    return true;
}

GBytes *wire_spec_encode_host(const HostFacts *facts)
{
    Wire__Cpu cpu = encode_cpu(&facts->cpu);
    Wire__Facts wire = WIRE__FACTS__INIT;
    wire.uuid = facts->uuid;
    wire.boot_id = facts->boot_id;
    wire.cpus = facts->cpus;
    wire.has_cpu_speed = facts->cpu_speed > 0;
    wire.cpu_speed = facts->cpu_speed;
    wire.memory_bytes = facts->memory_bytes;
    wire.arch = facts->arch;
    wire.cpu = &cpu;
    wire.has_qemu_tls = wire.qemu_tls = facts->qemu_tls;
    WIRE_LEND_STRINGS(wire, virt_types, facts->virt_types);
    WIRE_LEND_STRINGS(wire, machines, facts->machines);
    WIRE_LEND_STRINGS(wire, networks, facts->networks);
    WIRE_LEND_STRINGS(wire, local_networks, facts->local_networks);
    WIRE_LEND_STRINGS(wire, bridges, facts->bridges);
    WIRE_LEND_STRINGS(wire, pools, facts->pools);
    WIRE_LEND_STRINGS(wire, storage, facts->storage);
    wire.qemu_version = facts->qemu_version;
    wire.has_qemu_version = facts->qemu_version > 0;
    wire.libvirt_version = facts->libvirt_version;
    wire.has_libvirt_version = facts->libvirt_version > 0;
    wire.default_hugepage_bytes = facts->default_hugepage_bytes;
    wire.has_default_hugepage_bytes = facts->default_hugepage_bytes > 0;
    WIRE_LEND_STRINGS(wire, hypervisor_features, facts->hypervisor_features);
    WIRE_LEND_STRINGS(wire, addresses, facts->addresses);
    WIRE_LEND_STRINGS(wire, vfio_devices, facts->vfio_devices);
    WIRE_LEND_STRINGS(wire, secrets, facts->secrets);
    wire.has_secrets_known = wire.secrets_known = facts->secrets_known;
    WIRE_LEND_STRINGS(wire, nwfilters, facts->nwfilters);
    wire.has_nwfilters_known = wire.nwfilters_known = facts->nwfilters_known;

    wire.n_numa_nodes = facts->numa_nodes ? facts->numa_nodes->len : 0;
    g_autofree Wire__Facts__NumaNode *nodes = g_new(Wire__Facts__NumaNode, wire.n_numa_nodes);
    g_autofree Wire__Facts__NumaNode **node_list =
        g_new(Wire__Facts__NumaNode *, wire.n_numa_nodes);
    for (size_t i = 0; i < wire.n_numa_nodes; i++) {
        nodes[i] = encode_node(&g_array_index(facts->numa_nodes, NumaNode, i));
        node_list[i] = &nodes[i];
    }
    wire.numa_nodes = node_list;

    wire.n_hugepages = facts->hugepages ? facts->hugepages->len : 0;
    g_autofree Wire__Facts__Hugepages *pools = g_new(Wire__Facts__Hugepages, wire.n_hugepages);
    g_autofree Wire__Facts__Hugepages **list = g_new(Wire__Facts__Hugepages *, wire.n_hugepages);
    for (size_t i = 0; i < wire.n_hugepages; i++) {
        const HugepagePool *pool = &g_array_index(facts->hugepages, HugepagePool, i);
        wire__facts__hugepages__init(&pools[i]);
        pools[i].page_bytes = pool->page_bytes;
        pools[i].total_bytes = pool->total_bytes;
        list[i] = &pools[i];
    }
    wire.hugepages = list;
    return wire_pack(&wire.base);
}

static bool check_host(const Wire__Facts *wire, GError **error)
{
    if (wire->has_cpu_speed &&
        (wire->cpu_speed < WIRE_MIN_CPU_SPEED || wire->cpu_speed > WIRE_MAX_CPU_SPEED))
        return error_set(error, ERROR_INVALID, "cpu_speed is %g, which is not between %g and %g",
                         wire->cpu_speed, WIRE_MIN_CPU_SPEED, WIRE_MAX_CPU_SPEED);
    for (size_t i = 0; i < wire->n_hugepages; i++) {
        const Wire__Facts__Hugepages *pool = wire->hugepages[i];
        if (!wire_check_range("page_bytes", pool->page_bytes, KIB, TIB, error) ||
            !wire_check_range("total_bytes", pool->total_bytes, 0, PIB, error))
            return false;
    }
    return wire_check_range("cpus", wire->cpus, 1, MAX_CPUS, error) &&
           wire_check_range("numa_nodes", (int64_t)wire->n_numa_nodes, 0, MAX_NUMA_NODES, error) &&
           wire_check_range("qemu_version", wire->qemu_version, 0, MAX_VERSION, error) &&
           wire_check_range("libvirt_version", wire->libvirt_version, 0, MAX_VERSION, error) &&
           wire_check_range("default_hugepage_bytes", wire->default_hugepage_bytes, 0, TIB,
                            error) &&
           wire_check_range("memory_bytes", wire->memory_bytes, MIB, PIB, error);
}

HostFacts *wire_spec_decode_host(ProtobufCBinaryData packed, GError **error)
{
    g_autoptr(Wire__Facts) wire =
        wire_unpack(&wire__facts__descriptor, packed.data, packed.len, error);
    if (!wire || !check_host(wire, error))
        return NULL;

    g_autoptr(HostFacts) facts = host_facts_new();
    facts->uuid = g_strdup(wire->uuid);
    facts->boot_id = g_strdup(wire->boot_id);
    facts->cpus = wire->cpus;
    facts->cpu_speed = wire->cpu_speed;
    facts->memory_bytes = wire->memory_bytes;
    facts->arch = g_strdup(wire->arch);
    facts->cpu = decode_cpu(wire->cpu);
    facts->virt_types = STRINGS(wire, virt_types);
    facts->shared_machines = share_list(wire->machines, wire->n_machines, &facts->machines);
    facts->networks = STRINGS(wire, networks);
    facts->local_networks = STRINGS(wire, local_networks);
    facts->bridges = STRINGS(wire, bridges);
    facts->pools = STRINGS(wire, pools);
    facts->storage = STRINGS(wire, storage);
    facts->qemu_tls = wire->qemu_tls;
    facts->qemu_version = wire->qemu_version;
    facts->libvirt_version = wire->libvirt_version;
    facts->default_hugepage_bytes = wire->default_hugepage_bytes;
    facts->shared_features = share_list(wire->hypervisor_features, wire->n_hypervisor_features,
                                        &facts->hypervisor_features);
    facts->addresses = STRINGS(wire, addresses);
    facts->vfio_devices = STRINGS(wire, vfio_devices);
    facts->secrets = STRINGS(wire, secrets);
    facts->secrets_known = wire->secrets_known;
    facts->nwfilters = STRINGS(wire, nwfilters);
    facts->nwfilters_known = wire->nwfilters_known;
    if (wire->n_hugepages > 0)
        facts->hugepages = g_array_new(false, false, sizeof(HugepagePool));
    for (size_t i = 0; i < wire->n_hugepages; i++) {
        HugepagePool pool = {wire->hugepages[i]->page_bytes, wire->hugepages[i]->total_bytes};
        g_array_append_val(facts->hugepages, pool);
    }
    for (size_t i = 0; i < wire->n_numa_nodes; i++) {
        if (!decode_node(wire->numa_nodes[i], facts, error))
            return NULL;
    }
    return g_steal_pointer(&facts);
}

static Wire__Rule encode_rule(const Rule *rule)
{
    Wire__Rule wire = WIRE__RULE__INIT;
    wire.name = rule->name;
    wire.type = (Wire__Rule__Type)rule->type;
    wire.hard = rule->hard;
    wire.yield_on_drain = rule->yield_on_drain;
    wire.across = rule->across;
    WIRE_LEND_STRINGS(wire, hosts, rule->hosts.names);
    WIRE_LEND_STRINGS(wire, labels, rule->hosts.labels);
    return wire;
}

static Rule *decode_rule(const Wire__Rule *wire)
{
    Rule *rule = rule_new(wire->name, (RuleType)wire->type);
    rule->hard = wire->hard;
    rule->yield_on_drain = wire->yield_on_drain;
    rule->hosts = (HostSelector){STRINGS(wire, hosts), STRINGS(wire, labels)};
    rule->across = g_strdup(wire->across);
    return rule;
}

static Wire__Spec encode_needs(const VmNeeds *needs)
{
    Wire__Spec wire = WIRE__SPEC__INIT;
    wire.arch = needs->arch;
    wire.virt_type = needs->virt_type;
    wire.machine = needs->machine;
    wire.cpu_mode = (Wire__Spec__CpuMode)needs->cpu_mode;
    wire.min_cpus = needs->min_cpus;
    wire.pinned = needs->pinned;
    wire.nvram = needs->nvram;
    wire.bound_threads = needs->bound_threads;
    wire.bound_nodes = needs->bound_nodes;
    wire.has_bound_strictly = wire.bound_strictly = needs->bound_strictly;
    wire.hugepage_bytes = needs->hugepage_bytes;
    WIRE_LEND_STRINGS(wire, networks, needs->networks);
    WIRE_LEND_STRINGS(wire, bridges, needs->bridges);
    WIRE_LEND_STRINGS(wire, disks, needs->disks);
    WIRE_LEND_STRINGS(wire, pools, needs->pools);
    WIRE_LEND_STRINGS(wire, blockers, needs->blockers);
    WIRE_LEND_STRINGS(wire, addresses, needs->addresses);
    WIRE_LEND_STRINGS(wire, nwfilters, needs->nwfilters);
    WIRE_LEND_STRINGS(wire, secrets, needs->secrets);
    WIRE_LEND_STRINGS(wire, vfio_devices, needs->vfio_devices);
    WIRE_LEND_STRINGS(wire, likely_blockers, needs->likely_blockers);
    WIRE_LEND_STRINGS(wire, warnings, needs->warnings);
    return wire;
}

static VmNeeds decode_needs(const Wire__Spec *wire)
{
    return (VmNeeds){
        .arch = g_strdup(wire->arch),
        .virt_type = g_strdup(wire->virt_type),
        .machine = g_strdup(wire->machine),
        .cpu_mode = (CpuMode)wire->cpu_mode,
        .cpu = decode_cpu(wire->cpu),
        .min_cpus = wire->min_cpus,
        .bound_strictly = wire->bound_strictly,
        .hugepage_bytes = wire->hugepage_bytes,
        .networks = STRINGS(wire, networks),
        .bridges = STRINGS(wire, bridges),
        .disks = STRINGS(wire, disks),
        .nvram = g_strdup(wire->nvram),
        .pools = STRINGS(wire, pools),
        .blockers = STRINGS(wire, blockers),
        .addresses = STRINGS(wire, addresses),
        .nwfilters = STRINGS(wire, nwfilters),
        .secrets = STRINGS(wire, secrets),
        .vfio_devices = STRINGS(wire, vfio_devices),
        .likely_blockers = STRINGS(wire, likely_blockers),
        .warnings = STRINGS(wire, warnings),
    };
}

GBytes *wire_spec_encode_vm(const VmSpec *spec)
{
    Wire__Cpu cpu = encode_cpu(&spec->needs.cpu);
    Wire__Spec wire = encode_needs(&spec->needs);
    wire.cpu = &cpu;
    wire.name = spec->name;
    wire.vcpus = spec->vcpus;
    wire.memory_bytes = spec->memory_bytes;
    wire.network_bytes_per_s = spec->network_bytes_per_s;
    wire.movable = (Wire__Spec__Movable)spec->movable;
    wire.template_name = spec->template_name;
    wire.has_priority = spec->priority != 0;
    wire.priority = spec->priority;
    wire.has_reserved_cpu = spec->reserved_cpu > 0;
    wire.reserved_cpu = spec->reserved_cpu;
    wire.has_reserved_memory_bytes = spec->reserved_memory_bytes > 0;
    wire.reserved_memory_bytes = spec->reserved_memory_bytes;
    wire.boot_stamp = spec->boot_stamp;
    WIRE_LEND_STRINGS(wire, tags, spec->tags);
    WIRE_LEND_STRINGS(wire, exclusive_disks, spec->exclusive_disks);
    WIRE_LEND_STRINGS(wire, shareable_disks, spec->shareable_disks);

    wire.n_rules = spec->rules ? spec->rules->len : 0;
    g_autofree Wire__Rule *rules = g_new(Wire__Rule, wire.n_rules);
    g_autofree Wire__Rule **list = g_new(Wire__Rule *, wire.n_rules);
    for (size_t i = 0; i < wire.n_rules; i++) {
        rules[i] = encode_rule(spec->rules->pdata[i]);
        list[i] = &rules[i];
    }
    wire.rules = list;
    return wire_pack(&wire.base);
}

static bool check_vm(const Wire__Spec *wire, GError **error)
{
    if (!*wire->name)
        return error_set(error, ERROR_INVALID, "name is empty");
    if (!(wire->reserved_cpu >= 0 && wire->reserved_cpu <= MAX_CPUS))
        return error_set(error, ERROR_INVALID, "reserved_cpu is %g, which is not between 0 and %d",
                         wire->reserved_cpu, MAX_CPUS);
    return wire_check_range("vcpus", wire->vcpus, 1, MAX_CPUS, error) &&
           wire_check_range("memory_bytes", wire->memory_bytes, 1, PIB, error) &&
           wire_check_range("network_bytes_per_s", wire->network_bytes_per_s, 0, PIB, error) &&
           wire_check_range("priority", wire->priority, -MAX_PRIORITY, MAX_PRIORITY, error) &&
           wire_check_range("reserved_memory_bytes", wire->reserved_memory_bytes, 0, PIB, error) &&
           wire_check_range("min_cpus", wire->min_cpus, 0, MAX_CPUS, error) &&
           wire_check_range("hugepage_bytes", wire->hugepage_bytes, -1, PIB, error);
}

VmSpec *wire_spec_decode_vm(const char *uuid, ProtobufCBinaryData packed, GError **error)
{
    g_autoptr(Wire__Spec) wire =
        wire_unpack(&wire__spec__descriptor, packed.data, packed.len, error);
    if (!wire || !check_vm(wire, error))
        return NULL;

    g_autoptr(VmSpec) spec = vm_spec_new(wire->name);
    spec->uuid = g_strdup(uuid);
    spec->vcpus = wire->vcpus;
    spec->memory_bytes = wire->memory_bytes;
    spec->network_bytes_per_s = wire->network_bytes_per_s;
    spec->movable = (Movable)wire->movable;
    spec->tags = STRINGS(wire, tags);
    spec->template_name = g_strdup(wire->template_name);
    spec->priority = wire->priority;
    spec->reserved_cpu = wire->reserved_cpu;
    spec->reserved_memory_bytes = wire->reserved_memory_bytes;
    spec->boot_stamp = g_strdup(wire->boot_stamp);
    spec->exclusive_disks = STRINGS(wire, exclusive_disks);
    spec->shareable_disks = STRINGS(wire, shareable_disks);
    spec->needs = decode_needs(wire);
    if (!decode_set("pinned", wire->pinned, &spec->needs.pinned, error) ||
        !decode_set("bound_threads", wire->bound_threads, &spec->needs.bound_threads, error) ||
        !decode_set("bound_nodes", wire->bound_nodes, &spec->needs.bound_nodes, error))
        return NULL;
    if (wire->n_rules > 0)
        spec->rules = rule_array_new();
    for (size_t i = 0; i < wire->n_rules; i++) {
        g_ptr_array_add(spec->rules, decode_rule(wire->rules[i]));
        if (!rule_check_metadata(spec->rules->pdata[i], error))
            return NULL;
    }
    return g_steal_pointer(&spec);
}
