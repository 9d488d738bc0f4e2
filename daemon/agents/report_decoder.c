#include "daemon/agents/report_decoder.h"

#include "net/wire_spec.h"
#include "net/wire_storage.h"

#include <gnutls/crypto.h>
#include <math.h>

/* A rate up to this multiple of its ceiling is timing jitter. A higher one is discarded. */
#define RATE_SLACK 2.0

#define OPTIONAL(message, field) ((message)->has_##field ? (message)->field : -1)
#define CHECK_OPTIONAL(message, field, most, error)                                                \
    wire_check_range(#field, (message)->field, 0, most, error)

/* Identifies packed facts. Keeping the bytes themselves would cost a kilobyte for each VM. */
typedef struct {
    size_t length;
    uint8_t sha256[32];
} Digest;

/* A host's pools, or a VM's local disks. */
typedef struct {
    Digest digest;
    GArray *items; /* NULL if there are none */
} DecodedList;

typedef struct {
    Digest digest;
    VmSpec *spec;
    DecodedList local_disks;
    int id;
    int64_t cpu_ns;
    int64_t delay_ns;
} DecodedVm;

/* The state of the previous sample. A counter that the sample lacked is -1. */
struct ReportDecoder {
    Digest digest;
    HostFacts *facts; /* NULL before the first sample */
    DecodedList pools;
    GHashTable *vms; /* of DecodedVm, by its spec's UUID */
    size_t spec_bytes;
    int64_t sampled_ms;
    int64_t counted_us;
    int64_t cpu_busy_ns;
    int64_t cpu_total_ns;
    int64_t cpu_stalled_us;
    int64_t memory_stalled_us;
};

static void vm_counters_free(void *data)
{
    DecodedVm *vm = data;
    vm_spec_unref(vm->spec);
    storage_array_set(&vm->local_disks.items, NULL);
    g_free(vm);
}

ReportDecoder *report_decoder_new(void)
{
    ReportDecoder *decoder = g_new0(ReportDecoder, 1);
    decoder->vms = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, vm_counters_free);
    return decoder;
}

void report_decoder_free(ReportDecoder *decoder)
{
    g_clear_pointer(&decoder->facts, host_facts_unref);
    storage_array_set(&decoder->pools.items, NULL);
    g_hash_table_unref(decoder->vms);
    g_free(decoder);
}

static Digest digest_of(ProtobufCBinaryData packed)
{
    Digest digest = {.length = packed.len};
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, packed.data, packed.len, digest.sha256) < 0)
        g_error("SHA-256 is not available");
    return digest;
}

static bool is_same(const Digest *a, const Digest *b)
{
    return memcmp(a->sha256, b->sha256, sizeof a->sha256) == 0;
}

/*
 * `packed` is NULL if the sample lacks the list. It is then as `before`, unless it belongs to
 * something that the sample has `resent`. An unchanged list keeps its pointer.
 */
static bool read_list(const DecodedList *before, const ProtobufCBinaryData *packed, bool resent,
                      GArray *(*decode)(ProtobufCBinaryData, GError **), DecodedList *after,
                      GError **error)
{
    if (packed ? packed->len == 0 : resent)
        return true;
    after->digest = packed ? digest_of(*packed) : before->digest;
    if (is_same(&before->digest, &after->digest)) {
        storage_array_set(&after->items, before->items);
        return true;
    }
    g_autoptr(GArray) items = decode(*packed, error);
    storage_array_set(&after->items, storage_array_length(items) > 0 ? items : NULL);
    return items != NULL;
}

static double rate(int64_t before, int64_t after, int64_t span, double ceiling)
{
    if (before < 0 || after < before || span <= 0)
        return NAN;
    double value = (double)(after - before) / (double)span;
    return value > RATE_SLACK * ceiling ? NAN : MIN(value, ceiling);
}

static bool read_facts(const ReportDecoder *before, ReportDecoder *after,
                       const Wire__Sample *sample, GError **error)
{
    after->digest = sample->has_facts ? digest_of(sample->facts) : before->digest;
    if (before->facts && is_same(&before->digest, &after->digest)) {
        after->facts = host_facts_ref(before->facts);
        return true;
    }
    if (!sample->has_facts)
        return error_set(error, ERROR_INVALID, "the host's facts were never sent");
    after->facts = wire_spec_decode_host(sample->facts, error);
    return after->facts != NULL;
}

static bool read_counters(ReportDecoder *after, const Wire__Sample *sample, GError **error)
{
    after->counted_us = sample->counted_us;
    after->cpu_busy_ns = OPTIONAL(sample, cpu_busy_ns);
    after->cpu_total_ns = OPTIONAL(sample, cpu_total_ns);
    after->cpu_stalled_us = OPTIONAL(sample, cpu_stalled_us);
    after->memory_stalled_us = OPTIONAL(sample, memory_stalled_us);
    return wire_check_range("counted_us", sample->counted_us, 0, INT64_MAX, error) &&
           CHECK_OPTIONAL(sample, cpu_busy_ns, INT64_MAX, error) &&
           CHECK_OPTIONAL(sample, cpu_total_ns, INT64_MAX, error) &&
           CHECK_OPTIONAL(sample, cpu_stalled_us, INT64_MAX, error) &&
           CHECK_OPTIONAL(sample, memory_stalled_us, INT64_MAX, error) &&
           CHECK_OPTIONAL(sample, memory_available_bytes, PIB, error);
}

/* Returns 0 after a reboot, or if the gap is too short or too long to give a current rate. */
static int64_t span_between_us(const ReportDecoder *before, const ReportDecoder *after,
                               int64_t interval_ms)
{
    if (!before->facts || g_strcmp0(before->facts->boot_id, after->facts->boot_id) != 0)
        return 0;
    int64_t span_us = after->counted_us - before->counted_us;
    int64_t longest_ms = MAX(3 * interval_ms, 5 * SECOND_MS);
    return span_us >= 1000 && span_us <= longest_ms * 1000 ? span_us : 0;
}

static void report_host(Report *report, const ReportDecoder *before, const ReportDecoder *after,
                        int64_t span_us)
{
    report->facts = host_facts_ref(after->facts);
    storage_array_set(&report->pools, after->pools.items);
    report->span_ms = span_us / 1000;
    if (span_us == 0)
        return;
    int64_t total_ns = before->cpu_total_ns < 0 || after->cpu_total_ns < 0
                           ? 0
                           : after->cpu_total_ns - before->cpu_total_ns;
    report->cpu_used =
        after->facts->cpus * rate(before->cpu_busy_ns, after->cpu_busy_ns, total_ns, 1);
    report->cpu_pressure = rate(before->cpu_stalled_us, after->cpu_stalled_us, span_us, 1);
    report->memory_pressure = rate(before->memory_stalled_us, after->memory_stalled_us, span_us, 1);
}

static bool check_vm(const ReportDecoder *after, const Wire__Guest *wire, GError **error)
{
    if (!g_uuid_string_is_valid(wire->uuid) || strpbrk(wire->uuid, "ABCDEF"))
        return error_set(error, ERROR_INVALID, "that is not a UUID in lower case");
    if (g_hash_table_contains(after->vms, wire->uuid))
        return error_set(error, ERROR_INVALID, "it is listed twice");
    return CHECK_OPTIONAL(wire, cpu_ns, INT64_MAX, error) &&
           CHECK_OPTIONAL(wire, delay_ns, INT64_MAX, error) &&
           CHECK_OPTIONAL(wire, resident_bytes, PIB, error) &&
           CHECK_OPTIONAL(wire, touched_bytes, PIB, error);
}

static DecodedVm *read_vm(const DecodedVm *known, const Wire__Guest *wire, GError **error)
{
    if (!known && !wire->has_spec) {
        error_set(error, ERROR_INVALID, "its spec was never sent");
        return NULL;
    }
    DecodedVm vm = {
        .digest = wire->has_spec ? digest_of(wire->spec) : known->digest,
        .id = OPTIONAL(wire, id),
        .cpu_ns = OPTIONAL(wire, cpu_ns),
        .delay_ns = OPTIONAL(wire, delay_ns),
    };
    vm.spec = known && is_same(&known->digest, &vm.digest)
                  ? vm_spec_ref(known->spec)
                  : wire_spec_decode_vm(wire->uuid, wire->spec, error);
    if (!vm.spec)
        return NULL;
    if (read_list(known ? &known->local_disks : &(DecodedList){0},
                  wire->has_local_disks ? &wire->local_disks : NULL, wire->has_spec,
                  wire_storage_decode_disks, &vm.local_disks, error))
        return g_memdup2(&vm, sizeof vm);
    vm_spec_unref(vm.spec);
    return NULL;
}

/*
 * The guest OS's figure includes its page cache, which the host must hold like any other page. The
 * guest is not trusted, so the figure is capped at the resident size. QEMU's memory beyond the VM's
 * allocation counts as the host's own load.
 */
static int64_t memory_in_use(const Wire__Guest *wire, const VmSpec *spec)
{
    int64_t bytes = OPTIONAL(wire, resident_bytes);
    if (spec->needs.hugepage_bytes != 0)
        return spec->memory_bytes; /* Hugepages are all reserved, and never show as resident. */
    if (wire->has_touched_bytes && (bytes < 0 || wire->touched_bytes < bytes))
        bytes = wire->touched_bytes;
    return MIN(bytes, spec->memory_bytes);
}

static void report_vm(Report *report, const Wire__Guest *wire, const DecodedVm *before,
                      const DecodedVm *after, int64_t span_us)
{
    static const VmState states[] = {
        [WIRE__GUEST__STATE__RUNNING] = VM_RUNNING,
        [WIRE__GUEST__STATE__PAUSED] = VM_PAUSED,
        [WIRE__GUEST__STATE__STOPPED] = VM_STOPPED,
    };
    VmSample *vm = report_add_vm(report, after->spec, states[wire->state]);
    vm->autostart = wire->autostart;
    storage_array_set(&vm->local_disks, after->local_disks.items);
    if (vm->state == VM_STOPPED)
        return;
    vm->incoming = wire->incoming;
    vm->unresponsive = wire->unresponsive;
    vm->memory_used_bytes = memory_in_use(wire, after->spec);
    if (!before || before->id != after->id)
        return;
    vm->cpu_used = rate(before->cpu_ns, after->cpu_ns, span_us * 1000, report->facts->cpus);
    vm->cpu_delay = rate(before->delay_ns, after->delay_ns, span_us * 1000, after->spec->vcpus);
}

static bool read_vms(const ReportDecoder *before, ReportDecoder *after, const Wire__Sample *sample,
                     int64_t span_us, Report *report, GError **error)
{
    for (size_t i = 0; i < sample->n_guests; i++) {
        const Wire__Guest *wire = sample->guests[i];
        const DecodedVm *known = g_hash_table_lookup(before->vms, wire->uuid);
        DecodedVm *vm = check_vm(after, wire, error) ? read_vm(known, wire, error) : NULL;
        if (!vm) {
            g_prefix_error(error, "guest %.40s: ", wire->uuid);
            return false;
        }
        g_hash_table_insert(after->vms, vm->spec->uuid, vm);
        after->spec_bytes += vm->digest.length + vm->local_disks.digest.length;
        if (after->spec_bytes > WIRE_MAX_FRAME_BYTES)
            return error_set(error, ERROR_INVALID, "the guests' specs are over the limit of %s",
                             units_size(WIRE_MAX_FRAME_BYTES).text);
        report_vm(report, wire, known, vm, span_us);
    }
    return true;
}

Report *report_decoder_feed(ReportDecoder *decoder, const Wire__Sample *sample, int64_t interval_ms,
                            int64_t now_ms, GError **error)
{
    g_autoptr(ReportDecoder) after = report_decoder_new();
    if (!read_facts(decoder, after, sample, error) || !read_counters(after, sample, error) ||
        !read_list(&decoder->pools, sample->has_pools ? &sample->pools : NULL, sample->has_facts,
                   wire_storage_decode_pools, &after->pools, error))
        return NULL;
    /* The agent's clock is not trusted: a sample began after the previous one, and before now. */
    after->sampled_ms = CLAMP(sample->began_ms, decoder->sampled_ms, now_ms);

    int64_t span_us = span_between_us(decoder, after, interval_ms);
    g_autoptr(Report) report = report_new();
    report->sampled_ms = after->sampled_ms;
    report->interval_ms = interval_ms;
    report->memory_available_bytes =
        MIN(OPTIONAL(sample, memory_available_bytes), after->facts->memory_bytes);
    report_host(report, decoder, after, span_us);
    if (!read_vms(decoder, after, sample, span_us, report, error))
        return NULL;

    ReportDecoder previous = *decoder;
    *decoder = *after;
    *after = previous;
    return g_steal_pointer(&report);
}
