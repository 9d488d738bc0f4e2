#include "agent/sample.h"

#define SET_IF_MEASURED(message, counters, field)                                                  \
    ((message).has_##field = (counters).field >= 0, (message).field = (counters).field)

static void clear_vm(void *vm)
{
    g_bytes_unref(((SampledVm *)vm)->spec);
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
    g_array_unref(sample->vms);
}

void sample_unref(Sample *sample)
{
    g_atomic_rc_box_release_full(sample, clear_sample);
}

static ProtobufCBinaryData lend_bytes(GBytes *bytes)
{
    return (ProtobufCBinaryData){g_bytes_get_size(bytes), (uint8_t *)g_bytes_get_data(bytes, NULL)};
}

static Wire__Guest encode_vm(SampledVm *vm, GBytes *sent_spec)
{
    G_STATIC_ASSERT((int)VM_RUNNING == WIRE__GUEST__STATE__RUNNING);
    G_STATIC_ASSERT((int)VM_PAUSED == WIRE__GUEST__STATE__PAUSED);
    G_STATIC_ASSERT((int)VM_STOPPED == WIRE__GUEST__STATE__STOPPED);
    Wire__Guest wire = WIRE__GUEST__INIT;
    wire.uuid = vm->counters.uuid;
    wire.has_spec = !sent_spec || !g_bytes_equal(sent_spec, vm->spec);
    wire.spec = lend_bytes(vm->spec);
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

static GHashTable *specs_by_uuid(const Sample *sample)
{
    GHashTable *specs = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; sample && i < sample->vms->len; i++) {
        SampledVm *vm = &g_array_index(sample->vms, SampledVm, i);
        g_hash_table_insert(specs, vm->counters.uuid, vm->spec);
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
