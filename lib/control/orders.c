#include "control/orders.h"

#include "base/message.h"
#include "base/strings.h"
#include "control/inventory/vm.h"
#include "control/queue/batch.h"
#include "control/state/persist.h"

/* A name that is no host's stands only in the summary, so that a row's size is bounded. */
static GStrv known_hosts(const Controller *controller, const char *const *names)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *known = g_ptr_array_new();

    for (; names && *names; names++) {
        if (g_hash_table_contains(controller->hosts_by_name, *names) &&
            g_hash_table_add(seen, (char *)*names))
            g_ptr_array_add(known, g_strdup(*names));
    }
    g_ptr_array_add(known, NULL);
    return (GStrv)g_ptr_array_free(known, false);
}

/* The id is taken first, so that the order stands before the operations that it creates. */
static OperationInfo begin_row(Controller *controller, const Order *order)
{
    const InventoryVm *vm = order->vm ? inventory_find_vm(controller, order->vm, NULL) : NULL;
    char *name = g_strdup(vm ? vm->spec->name : order->vm);

    return (OperationInfo){
        .id = persist_next_id(controller),
        .category = CATEGORY_ORDER,
        .cause = CAUSE_OPERATOR,
        .stage = STAGE_DONE,
        .order = g_strdup(order->kind),
        .summary = message_shorten(g_strdup(order->summary)),
        .user = g_strdup(order->user),
        .reason = g_strdup(order->reason),
        .vm = name ? message_shorten(name) : NULL,
        .vm_key = vm ? g_strdup(vm->key) : NULL,
        .hosts = known_hosts(controller, order->hosts),
        .created_wall_ms = controller->now.wall_ms,
    };
}

static void add_actions(OperationInfo *row, const Batch *batch, GString *actions)
{
    for (guint i = 0; i < batch->operations->len; i++) {
        const OperationInfo *info = &((const Operation *)batch->operations->pdata[i])->info;
        g_autofree char *action = operation_info_describe(info);

        g_string_append_printf(actions, "%s%s", actions->len > 0 ? "; " : "", action);
        if (info->from)
            strings_add(&row->hosts, info->from);
        strings_add(&row->hosts, info->to);
    }
}

/* Adds what the batch does, and any others that the order made, as an id alone says nothing. */
static void add_batches(const Controller *controller, OperationInfo *row, const Batch *first)
{
    const OperationInfo *goal = &batch_goal(first)->info;
    GString *actions = g_string_new(NULL);
    int count = 0;

    for (guint i = 0; i < controller->batches->len; i++) {
        const Batch *batch = controller->batches->pdata[i];

        if (batch == first || (batch_goal(batch)->info.id > row->id && !batch_is_over(batch))) {
            add_actions(row, batch, actions);
            count++;
        }
    }
    row->batch_id = goal->batch_id;
    row->detail = message_shorten(g_string_free(actions, false));
    if (!row->vm && count == 1) {
        row->vm = g_strdup(goal->vm);
        row->vm_key = g_strdup(goal->vm_key);
    }
}

static void add_outcome(OperationInfo *row, const char *unchanged, const GError *refusal)
{
    if (refusal) {
        row->outcome = ORDER_REFUSED;
        replace_text(&row->detail, refusal->message);
    } else if (unchanged) {
        row->outcome = ORDER_UNCHANGED;
        replace_text(&row->detail, unchanged);
    }
}

bool orders_carry_out(Controller *controller, const Event *event, OrderHandler handler,
                      GError **error)
{
    if (!event->order || !persist_is_enabled(controller))
        return handler(controller, event, error);

    OperationInfo row = begin_row(controller, event->order);
    const Operation *named = batch_find_operation(controller, event->id);
    GError *refusal = NULL;

    if (named)
        add_batches(controller, &row, named->batch);

    bool taken = handler(controller, event, &refusal);
    const Operation *made =
        named ? NULL : batch_find_operation(controller, controller->effects->id);

    if (made)
        add_batches(controller, &row, made->batch);
    add_outcome(&row, controller->effects->unchanged, refusal);
    g_array_append_val(controller->effects->history, row);
    if (refusal)
        g_propagate_error(error, refusal);
    return taken;
}

bool orders_take_outcome(Controller *controller, const Event *event, GError **error)
{
    if (event->error)
        return error_set(error, ERROR_REFUSED, "%s", event->error);
    return !event->unchanged || effects_unchanged(controller->effects, "%s", event->unchanged);
}
