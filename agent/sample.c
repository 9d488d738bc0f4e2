#include "agent/sample.h"

#define SET_IF_MEASURED(message, counters, field)                                                  \
    ((message).has_##field = (counters).field >= 0, (message).field = (counters).field)

static void clear_vm(void *vm)
{
    g_bytes_unref(((SampledVm *)vm)->spec);
    g_bytes_unref(((SampledVm *)vm)->local_disks);
}

Sample *sample_new(void)
{
    Sample *sample = g_atomic_rc_box_new0(Sample);
    sample->vms = g_array_new(false, false, sizeof(SampledVm));
    g_array_set_clear_func(sample->vms, clear_vm);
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
    g_bytes_unref(sample->pools);
    g_array_unref(sample->vms);
}

void sample_unref(Sample *sample)
{
    g_atomic_rc_box_release_full(sample, clear_sample);
}

/* Sets a list that is sent if it differs from `sent`. Either may be NULL or empty for none. */
static bool lend_if_changed(GBytes *packed, GBytes *sent, ProtobufCBinaryData *field)
{
    if (!packed || g_bytes_get_size(packed) == 0)
        return sent && g_bytes_get_size(sent) > 0;
    *field = wire_lend_bytes(packed);
    return !sent || !g_bytes_equal(packed, sent);
}

static Wire__Guest encode_vm(SampledVm *vm, const SampledVm *sent)
{
    G_STATIC_ASSERT((int)VM_RUNNING == WIRE__GUEST__STATE__RUNNING);
    G_STATIC_ASSERT((int)VM_PAUSED == WIRE__GUEST__STATE__PAUSED);
    G_STATIC_ASSERT((int)VM_STOPPED == WIRE__GUEST__STATE__STOPPED);
    Wire__Guest wire = WIRE__GUEST__INIT;
    wire.uuid = vm->counters.uuid;
    wire.has_spec = !sent || !g_bytes_equal(sent->spec, vm->spec);
    wire.spec = wire_lend_bytes(vm->spec);
    wire.has_local_disks = lend_if_changed(
        vm->local_disks, wire.has_spec ? NULL : sent->local_disks, &wire.local_disks);
    wire.state = (Wire__Guest__State)vm->counters.state;
    wire.has_incoming = wire.incoming = vm->incoming;
    wire.has_unresponsive = wire.unresponsive = vm->unresponsive;
    wire.has_autostart = wire.autostart = vm->autostart;
    SET_IF_MEASURED(wire, vm->counters, id);
    SET_IF_MEASURED(wire, vm->counters, cpu_ns);
    SET_IF_MEASURED(wire, vm->counters, delay_ns);
    SET_IF_MEASURED(wire, vm->counters, resident_bytes);
    SET_IF_MEASURED(wire, vm->counters, touched_bytes);
    return wire;
}

static GHashTable *vms_by_uuid(const Sample *sample)
{
    GHashTable *vms = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; sample && i < sample->vms->len; i++) {
        SampledVm *vm = &g_array_index(sample->vms, SampledVm, i);
        g_hash_table_insert(vms, vm->counters.uuid, vm);
    }
    return vms;
}

SampleMessage sample_message(const Sample *sample, const Sample *previous, int64_t clock_offset_ms)
{
    Wire__Sample wire = WIRE__SAMPLE__INIT;
    wire.began_ms = sample->began_ms + clock_offset_ms;
    wire.counted_us = sample->counted_us;
    wire.has_facts = !previous || !g_bytes_equal(previous->facts, sample->facts);
    wire.facts = wire_lend_bytes(sample->facts);
    wire.has_pools =
        lend_if_changed(sample->pools, wire.has_facts ? NULL : previous->pools, &wire.pools);
    SET_IF_MEASURED(wire, sample->counters, cpu_busy_ns);
    SET_IF_MEASURED(wire, sample->counters, cpu_total_ns);
    SET_IF_MEASURED(wire, sample->counters, memory_available_bytes);
    SET_IF_MEASURED(wire, sample->counters, cpu_stalled_us);
    SET_IF_MEASURED(wire, sample->counters, memory_stalled_us);

    g_autoptr(GHashTable) sent = vms_by_uuid(previous);
    wire.n_guests = sample->vms->len;
    wire.guests = g_new(Wire__Guest *, wire.n_guests);
    Wire__Guest *guests = g_new(Wire__Guest, wire.n_guests);
    for (size_t i = 0; i < wire.n_guests; i++) {
        SampledVm *vm = &g_array_index(sample->vms, SampledVm, i);
        guests[i] = encode_vm(vm, g_hash_table_lookup(sent, vm->counters.uuid));
        wire.guests[i] = &guests[i];
    }
    return (SampleMessage){wire, guests};
}

void sample_message_clear(SampleMessage *message)
{
    g_free(message->wire.guests);
    g_free(message->vms);
}
