#include "agent/sample.h"

#include "model/rule.h"

#define SET_IF_MEASURED(message, counters, field)                                                  \
    ((message).has_##field = (counters).field >= 0, (message).field = (counters).field)

static void clear_guest(void *guest)
{
    g_bytes_unref(((SampledGuest *)guest)->spec);
}

Sample *sample_new(void)
{
    Sample *sample = g_atomic_rc_box_new0(Sample);
    sample->guests = g_array_new(false, false, sizeof(SampledGuest));
    g_array_set_clear_func(sample->guests, clear_guest);
    return sample;
}

Sample *sample_ref(Sample *sample)
{
    return g_atomic_rc_box_acquire(sample);
}

static void clear_sample(void *data)
{
    Sample *sample = data;
    g_bytes_unref(sample->facts);
    g_array_unref(sample->guests);
}

void sample_unref(Sample *sample)
{
    g_atomic_rc_box_release_full(sample, clear_sample);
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

GBytes *sample_pack_facts(const HostFacts *facts)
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

static Wire__Rule encode_rule(const Rule *rule)
{
    static const Wire__Rule__Type types[] = {
        [RULE_APART] = WIRE__RULE__TYPE__APART,
        [RULE_TOGETHER] = WIRE__RULE__TYPE__TOGETHER,
        [RULE_ONLY_ON] = WIRE__RULE__TYPE__ONLY_ON,
        [RULE_NEVER_ON] = WIRE__RULE__TYPE__NEVER_ON,
    };
    Wire__Rule wire = WIRE__RULE__INIT;
    wire.name = rule->name;
    wire.type = types[rule->type];
    wire.hard = rule->hard;
    wire.yield_on_drain = rule->yield_on_drain;
    wire.across = rule->across;
    WIRE_LEND_STRINGS(wire, hosts, rule->hosts.names);
    WIRE_LEND_STRINGS(wire, labels, rule->hosts.labels);
    return wire;
}

static Wire__Spec encode_needs(const VmNeeds *needs)
{
    static const Wire__Spec__CpuMode modes[] = {
        [CPU_MODE_ANY] = WIRE__SPEC__CPU_MODE__ANY,
        [CPU_MODE_FEATURES] = WIRE__SPEC__CPU_MODE__FEATURES,
        [CPU_MODE_PASSTHROUGH] = WIRE__SPEC__CPU_MODE__PASSTHROUGH,
    };
    Wire__Spec wire = WIRE__SPEC__INIT;
    wire.arch = needs->arch;
    wire.virt_type = needs->virt_type;
    wire.machine = needs->machine;
    wire.cpu_mode = modes[needs->cpu_mode];
    wire.min_cpus = needs->min_cpus;
    wire.pinned = needs->pinned;
    wire.hugepage_bytes = needs->hugepage_bytes;
    WIRE_LEND_STRINGS(wire, networks, needs->networks);
    WIRE_LEND_STRINGS(wire, bridges, needs->bridges);
    WIRE_LEND_STRINGS(wire, disks, needs->disks);
    WIRE_LEND_STRINGS(wire, pools, needs->pools);
    WIRE_LEND_STRINGS(wire, blockers, needs->blockers);
    return wire;
}

GBytes *sample_pack_spec(const VmSpec *spec)
{
    static const Wire__Spec__Movable movables[] = {
        [MOVABLE_ALWAYS] = WIRE__SPEC__MOVABLE__ALWAYS,
        [MOVABLE_DRAIN_ONLY] = WIRE__SPEC__MOVABLE__DRAIN_ONLY,
        [MOVABLE_NEVER] = WIRE__SPEC__MOVABLE__NEVER,
    };
    Wire__Cpu cpu = encode_cpu(&spec->needs.cpu);
    Wire__Spec wire = encode_needs(&spec->needs);
    wire.cpu = &cpu;
    wire.name = spec->name;
    wire.vcpus = spec->vcpus;
    wire.memory_bytes = spec->memory_bytes;
    wire.network_bytes_per_s = spec->network_bytes_per_s;
    wire.movable = movables[spec->movable];
    wire.template_name = spec->template_name;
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

static ProtobufCBinaryData lend_bytes(GBytes *bytes)
{
    return (ProtobufCBinaryData){g_bytes_get_size(bytes), (uint8_t *)g_bytes_get_data(bytes, NULL)};
}

static Wire__Guest encode_guest(SampledGuest *guest, GBytes *sent_spec)
{
    static const Wire__Guest__State states[] = {
        [VM_RUNNING] = WIRE__GUEST__STATE__RUNNING,
        [VM_PAUSED] = WIRE__GUEST__STATE__PAUSED,
        [VM_STOPPED] = WIRE__GUEST__STATE__STOPPED,
    };
    Wire__Guest wire = WIRE__GUEST__INIT;
    wire.uuid = guest->counters.uuid;
    wire.has_spec = !sent_spec || !g_bytes_equal(sent_spec, guest->spec);
    wire.spec = lend_bytes(guest->spec);
    wire.state = states[guest->counters.state];
    wire.has_incoming = wire.incoming = guest->incoming;
    wire.has_autostart = wire.autostart = guest->autostart;
    SET_IF_MEASURED(wire, guest->counters, id);
    SET_IF_MEASURED(wire, guest->counters, cpu_ns);
    SET_IF_MEASURED(wire, guest->counters, delay_ns);
    SET_IF_MEASURED(wire, guest->counters, resident_bytes);
    SET_IF_MEASURED(wire, guest->counters, touched_bytes);
    return wire;
}

static GHashTable *specs_by_uuid(const Sample *sample)
{
    GHashTable *specs = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; sample && i < sample->guests->len; i++) {
        SampledGuest *guest = &g_array_index(sample->guests, SampledGuest, i);
        g_hash_table_insert(specs, guest->counters.uuid, guest->spec);
    }
    return specs;
}

SampleMessage sample_message(const Sample *sample, const Sample *previous, int64_t clock_offset_ms)
{
    Wire__Sample wire = WIRE__SAMPLE__INIT;
    wire.began_ms = sample->began_ms + clock_offset_ms;
    wire.counted_us = sample->counted_us;
    wire.has_facts = !previous || !g_bytes_equal(previous->facts, sample->facts);
    wire.facts = lend_bytes(sample->facts);
    SET_IF_MEASURED(wire, sample->counters, cpu_busy_ns);
    SET_IF_MEASURED(wire, sample->counters, cpu_total_ns);
    SET_IF_MEASURED(wire, sample->counters, memory_available_bytes);
    SET_IF_MEASURED(wire, sample->counters, cpu_stalled_us);
    SET_IF_MEASURED(wire, sample->counters, memory_stalled_us);

    g_autoptr(GHashTable) sent = specs_by_uuid(previous);
    wire.n_guests = sample->guests->len;
    wire.guests = g_new(Wire__Guest *, wire.n_guests);
    Wire__Guest *guests = g_new(Wire__Guest, wire.n_guests);
    for (size_t i = 0; i < wire.n_guests; i++) {
        SampledGuest *guest = &g_array_index(sample->guests, SampledGuest, i);
        guests[i] = encode_guest(guest, g_hash_table_lookup(sent, guest->counters.uuid));
        wire.guests[i] = &guests[i];
    }
    return (SampleMessage){wire, guests};
}

void sample_message_clear(SampleMessage *message)
{
    g_free(message->wire.guests);
    g_free(message->guests);
}
