#include "control/restore.h"

#include <string.h>

#include "control/inventory/host.h"
#include "control/inventory/last_seen.h"
#include "control/inventory/vm.h"
#include "control/monitor/watch.h"
#include "control/ops/power.h"
#include "control/ops/transfer.h"
#include "control/queue/admission.h"
#include "control/queue/operation.h"
#include "control/scheduler/planning.h"
#include "control/scheduler/proposals.h"
#include "control/state/schema.h"

typedef struct {
    Controller *controller;
    Instant then;       /* for the record at hand: now, unless the clock has been set back */
    GArray *tasks;      /* of Operation, of which only the stored members are set */
    GPtrArray *tickets; /* of StartRequest */
} Restoring;

static bool read_control(Restoring *restoring, G_GNUC_UNUSED const char *name, GVariant *value,
                         GError **error)
{
    return record_read(schema_control, value, restoring->controller, restoring->then, error);
}

static void read_off_times(Power *power, GVariant *value, Instant then)
{
    g_autoptr(GVariant) times = g_variant_lookup_value(value, "off_times", G_VARIANT_TYPE("ax"));

    for (size_t i = 0; times && i < g_variant_n_children(times); i++) {
        int64_t off_ms = 0;

        g_variant_get_child(times, i, "x", &off_ms);
        off_ms += then.ms - then.wall_ms;
        g_array_append_val(power->off_times_ms, off_ms);
    }
}

static bool read_host(Restoring *restoring, const char *name, GVariant *value, GError **error)
{
    Controller *controller = restoring->controller;
    InventoryHost *node = node_obtain(controller, name);
    Power *power = &node->power;
    g_autoptr(GVariant) stored_facts =
        g_variant_lookup_value(value, "facts", G_VARIANT_TYPE_VARDICT);

    if (!record_read(schema_host, value, node, restoring->then, error))
        return false;
    read_off_times(power, value, restoring->then);
    switching_restore(controller, node);
    if (!stored_facts || node->facts)
        return true;

    g_autoptr(HostFacts) facts = record_to_host_facts(stored_facts, error);

    node_set_facts(controller, node, facts);
    return facts != NULL;
}

static bool read_guest(Restoring *restoring, const char *name, GVariant *value, GError **error)
{
    InventoryVm *guest = guest_obtain(restoring->controller, name);
    g_autoptr(GPtrArray) backoffs = record_items(value, "backoffs");

    guest->stored = true;
    for (guint i = 0; i < backoffs->len; i++) {
        Backoff backoff = {.host = g_strdup(""), .reason = g_strdup("")};
        bool read =
            record_read(schema_backoff, backoffs->pdata[i], &backoff, restoring->then, error);

        guest_add_backoff(guest, backoff);
        if (!read)
            return false;
    }
    return record_read(schema_guest, value, guest, restoring->then, error);
}

static bool read_forecast(Restoring *restoring, const char *name, GVariant *value,
                          G_GNUC_UNUSED GError **error)
{
    InventoryVm *guest = guest_obtain(restoring->controller, name);

    if (guest->forecast.observed_ms == 0)
        guest->forecast =
            forecast_from_variant(value, restoring->controller->now.utc_offset_s * SECOND_MS);
    return true;
}

static bool read_request(Restoring *restoring, G_GNUC_UNUSED const char *name, GVariant *value,
                         GError **error)
{
    g_autoptr(GVariant) vm = g_variant_lookup_value(value, "vm", G_VARIANT_TYPE_VARDICT);

    if (!vm)
        return error_set(error, ERROR_FAILED, "it names no VM");

    StartRequest *ticket = g_new0(StartRequest, 1);

    ticket->request.spec = record_to_vm_spec(vm, error);
    if (!ticket->request.spec ||
        !record_read(schema_request, value, ticket, restoring->then, error)) {
        ticket_free(ticket);
        return false;
    }
    g_ptr_array_add(restoring->tickets, ticket);
    return true;
}

static bool is_whole(const OperationInfo *op)
{
    bool has_guest = op->type == ACTION_MIGRATE || op->type == ACTION_START;

    return op->id > 0 && op->to && op->reason && has_guest == (op->vm && op->vm_key) &&
           (op->type == ACTION_MIGRATE) == (op->from != NULL) &&
           (has_guest || op->stage <= STAGE_QUEUED || op->stage == STAGE_RUNNING);
}

static bool read_moving_guest(Restoring *restoring, const char *key, GVariant *task, GError **error)
{
    g_autoptr(GVariant) stored = g_variant_lookup_value(task, "guest", G_VARIANT_TYPE_VARDICT);
    InventoryVm *guest = guest_obtain(restoring->controller, key);

    if (!stored || guest->spec)
        return true;
    guest->spec = record_to_vm_spec(stored, error);
    return guest->spec != NULL;
}

static bool read_task(Restoring *restoring, G_GNUC_UNUSED const char *name, GVariant *value,
                      GError **error)
{
    Operation task = {0};

    if (!record_read(schema_task, value, &task, restoring->then, error) ||
        (!is_whole(&task.op) && !error_set(error, ERROR_FAILED, "it is incomplete"))) {
        task_clear(&task);
        return false;
    }
    g_array_append_val(restoring->tasks, task);
    return !task.op.vm_key || read_moving_guest(restoring, task.op.vm_key, value, error);
}

static bool read_report_times(Restoring *restoring, G_GNUC_UNUSED const char *name, GVariant *value,
                              G_GNUC_UNUSED GError **error)
{
    last_seen_restore_times(restoring->controller, value);
    return true;
}

static bool read_host_guests(Restoring *restoring, const char *name, GVariant *value,
                             GError **error)
{
    return last_seen_restore_guests(restoring->controller, node_obtain(restoring->controller, name),
                                    value, error);
}

static bool read_record(Restoring *restoring, const Record *record, GError **error)
{
    static const struct {
        const char *prefix;
        const char *suffix;
        bool (*read)(Restoring *restoring, const char *name, GVariant *value, GError **error);
    } kinds[] = {
        {KEY_REPORT_TIMES, "", read_report_times},
        {KIND_CONTROL, "", read_control},
        {KIND_HOST "/", SUFFIX_GUESTS, read_host_guests},
        {KIND_HOST "/", "", read_host},
        {KIND_GUEST "/", "", read_guest},
        {KIND_FORECAST "/", "", read_forecast},
        {KIND_REQUEST "/", "", read_request},
        {KIND_TASK "/", "", read_task},
    };
    int64_t made_ms = 0;

    if (!record->value || !g_variant_is_of_type(record->value, G_VARIANT_TYPE_VARDICT))
        return error_set(error, ERROR_FAILED, "it is not a dictionary");
    g_variant_lookup(record->value, KEY_MADE, "x", &made_ms);
    restoring->then = restoring->controller->now;
    restoring->then.wall_ms = MAX(restoring->then.wall_ms, made_ms);

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!g_str_has_prefix(record->key, kinds[i].prefix))
            continue;

        const char *rest = record->key + strlen(kinds[i].prefix);
        g_autofree char *name =
            g_str_has_suffix(rest, kinds[i].suffix)
                ? g_uri_unescape_segment(rest, rest + strlen(rest) - strlen(kinds[i].suffix), NULL)
                : NULL;

        if (name)
            return kinds[i].read(restoring, name, record->value, error);
    }
    return error_set(error, ERROR_FAILED, "it is of no known kind");
}

static void forget_durable_state(Controller *controller)
{
    GHashTableIter iterator;
    void *value = NULL;

    g_ptr_array_set_size(controller->active, 0);
    g_ptr_array_set_size(controller->batches, 0);
    g_ptr_array_set_size(controller->tickets, 0);
    controller->paused = false;
    g_clear_pointer(&controller->pause_reason, g_free);
    for (guint i = 0; i < controller->guests->len; i++) {
        InventoryVm *guest = controller->guests->pdata[i];

        guest->task = NULL;
        guest->cooldown_ms = LONG_AGO;
        guest->paused_by_id = 0;
        g_clear_pointer(&guest->backoffs, g_array_unref);
    }
    g_hash_table_iter_init(&iterator, controller->node_index);
    while (g_hash_table_iter_next(&iterator, NULL, &value))
        node_forget_durable(value);
}

/* Takes over what `stored` owns. */
static void revive_task(Controller *controller, Batch *batch, Operation *stored)
{
    const OperationInfo *op = &stored->op;
    InventoryVm *guest = op->vm_key ? guest_obtain(controller, op->vm_key) : NULL;
    InventoryHost *from = op->from ? node_obtain(controller, op->from) : NULL;
    InventoryHost *to = node_obtain(controller, op->to);
    Operation *task = batch_add(controller, batch, op->type, guest, from, to);

    operation_info_clear(&task->op);
    *task = *stored;
    *stored = (Operation){0};
    task->batch = batch;
    task->guest = guest;
    task->from = from;
    task->to = to;
    task->inherited = true;

    batch->committed = task->op.stage != STAGE_PROPOSED;
    if (!batch->committed)
        proposals_inherit(controller, batch);
    else if (task_has_begun(task) && guest)
        move_inherit(controller, task);
    else if (task_has_begun(task))
        switching_inherit(controller, task);
}

static int compare_ids(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_tasks(const void *a, const void *b)
{
    return compare_ids(((const Operation *)a)->op.id, ((const Operation *)b)->op.id);
}

static int compare_tickets(const void *a, const void *b)
{
    return compare_ids((*(StartRequest *const *)a)->request.id,
                       (*(StartRequest *const *)b)->request.id);
}

static void revive(const Restoring *restoring)
{
    Controller *controller = restoring->controller;
    Batch *batch = NULL;

    g_ptr_array_sort(restoring->tickets, compare_tickets);
    for (guint i = 0; i < restoring->tickets->len; i++)
        admission_add(controller, restoring->tickets->pdata[i]);

    g_array_sort(restoring->tasks, compare_tasks);
    for (guint i = 0; i < restoring->tasks->len; i++) {
        Operation *stored = &g_array_index(restoring->tasks, Operation, i);

        if (!batch || batch_goal(batch)->op.batch_id != stored->op.batch_id) {
            batch = batch_new();
            g_ptr_array_add(controller->batches, batch);
        }
        revive_task(controller, batch, stored);
    }
}

bool restore_records(Controller *controller, const GArray *records, GError **error)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(Operation));
    g_autoptr(GPtrArray) tickets = g_ptr_array_new();
    Restoring restoring = {.controller = controller, .tasks = tasks, .tickets = tickets};
    bool whole = true;

    g_array_set_clear_func(tasks, (GDestroyNotify)task_clear);
    forget_durable_state(controller);
    /* Hosts' guests come last, because an open move has the fuller description of its guest. */
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < records->len; i++) {
            const Record *record = &g_array_index(records, Record, i);

            if (g_str_has_suffix(record->key, SUFFIX_GUESTS) == pass &&
                !read_record(&restoring, record, whole ? error : NULL) && whole) {
                g_prefix_error(error, "the stored record %s is damaged: ", record->key);
                whole = false;
            }
        }
    }
    revive(&restoring);
    watch_hosts(controller);
    planning_start_over(controller);
    return whole;
}
