#include "control/inventory/disk_copies.h"

#include "control/state/attempts.h"
#include "control/state/persist.h"
#include "control/state/schema.h"

static const Field copy_fields[] = {
    {FIELD("id", FIELD_INT64, DiskCopy, id)},
    {FIELD("operation", FIELD_INT64, DiskCopy, operation_id)},
    {FIELD("state", FIELD_ENUM, DiskCopy, state), .names = copy_state_names},
    {FIELD("kind", FIELD_ENUM, DiskCopy, kind), .names = disk_kind_names},
    {FIELD("vm", FIELD_STRING, DiskCopy, vm)},
    {FIELD("vm_key", FIELD_STRING, DiskCopy, vm_key)},
    {FIELD("path", FIELD_STRING, DiskCopy, path)},
    {FIELD("data_bytes", FIELD_INT64, DiskCopy, data_bytes)},
    {FIELD("from", FIELD_STRING, DiskCopy, from)},
    {FIELD("from_uuid", FIELD_STRING, DiskCopy, from_uuid)},
    {FIELD("to", FIELD_STRING, DiskCopy, to)},
    {FIELD("to_uuid", FIELD_STRING, DiskCopy, to_uuid)},
    {FIELD("created", FIELD_BOOL, DiskCopy, created)},
    {FIELD("since", FIELD_TIME, DiskCopy, since_ms)},
    {FIELD("modified", FIELD_STRING, DiskCopy, modified)},
    {0},
};

void disk_copy_free(DiskCopy *copy)
{
    field_clear(copy_fields, copy);
    attempts_reset(&copy->attempts);
    g_free(copy);
}

static void put_record(Controller *controller, const DiskCopy *copy, bool exists)
{
    if (persist_is_enabled(controller))
        persist_put(controller, persist_numbered_key(KIND_DISK_COPY, copy->id),
                    exists ? record_write(copy_fields, copy, controller->now) : NULL);
}

void disk_copy_save(Controller *controller, const DiskCopy *copy)
{
    put_record(controller, copy, true);
}

void disk_copy_forget(Controller *controller, DiskCopy *copy)
{
    put_record(controller, copy, false);
    g_ptr_array_remove(controller->disk_copies, copy);
}

bool disk_copies_restore(Controller *controller, GVariant *record, Instant then, GError **error)
{
    DiskCopy *copy = g_new0(DiskCopy, 1);
    guint place = controller->disk_copies->len;

    attempts_reset(&copy->attempts);
    if (!record_read(copy_fields, record, copy, then, error) ||
        !((copy->vm && copy->vm_key && copy->path && copy->from && copy->to) ||
          error_set(error, ERROR_FAILED, "it is incomplete"))) {
        disk_copy_free(copy);
        return false;
    }
    while (place > 0 && ((DiskCopy *)controller->disk_copies->pdata[place - 1])->id > copy->id)
        place--;
    g_ptr_array_insert(controller->disk_copies, (int)place, copy);
    return true;
}

static const char *machine_of(const InventoryHost *host)
{
    return host->facts && host->facts->uuid ? host->facts->uuid : host->uuid;
}

static InventoryHost *find_machine(const Controller *controller, const char *name, const char *uuid)
{
    InventoryHost *named = g_hash_table_lookup(controller->hosts_by_name, name);

    if (named && named->config && !strings_known_to_differ(machine_of(named), uuid))
        return named;
    for (guint i = 0; uuid && i < controller->hosts->len; i++) {
        if (g_strcmp0(machine_of(controller->hosts->pdata[i]), uuid) == 0)
            return controller->hosts->pdata[i];
    }
    return NULL;
}

InventoryHost *disk_copy_target(const Controller *controller, const DiskCopy *copy)
{
    return find_machine(controller, copy->to, copy->to_uuid);
}

InventoryHost *disk_copy_holder(const Controller *controller, const DiskCopy *copy)
{
    return copy->state == COPY_STALE ? find_machine(controller, copy->from, copy->from_uuid)
                                     : disk_copy_target(controller, copy);
}

const char *disk_copy_holder_name(const DiskCopy *copy)
{
    return copy->state == COPY_STALE ? copy->from : copy->to;
}

bool disk_copy_is_leftover(const DiskCopy *copy)
{
    return copy->state == COPY_STALE || copy->state == COPY_PARTIAL;
}

/* An older record of the same file must never lead to the removal of the new one. */
static void forget_older(Controller *controller, const InventoryHost *host, const char *path)
{
    for (guint i = controller->disk_copies->len; i-- > 0;) {
        DiskCopy *older = controller->disk_copies->pdata[i];

        if (older->state != COPY_IN_FLIGHT && g_str_equal(older->path, path) &&
            disk_copy_holder(controller, older) == host)
            disk_copy_forget(controller, older);
    }
}

void disk_copies_add(Controller *controller, const Operation *op, const LocalDisk *disk)
{
    DiskCopy *copy = g_new(DiskCopy, 1);

    *copy = (DiskCopy){
        .id = persist_next_id(controller),
        .operation_id = op->info.id,
        .state = COPY_IN_FLIGHT,
        .kind = disk->kind,
        .vm = g_strdup(op->info.vm),
        .vm_key = g_strdup(op->info.vm_key),
        .path = g_strdup(disk->path),
        .data_bytes = disk->data_bytes,
        .from = g_strdup(op->from->name),
        .from_uuid = g_strdup(machine_of(op->from)),
        .to = g_strdup(op->to->name),
        .to_uuid = g_strdup(machine_of(op->to)),
        .since_ms = controller->now.ms,
    };
    attempts_reset(&copy->attempts);
    forget_older(controller, op->to, disk->path);
    g_ptr_array_add(controller->disk_copies, copy);
    disk_copy_save(controller, copy);
}

void disk_copy_set_state(Controller *controller, DiskCopy *copy, CopyState state)
{
    /* Other VMs may use an ISO or a base image, so both hosts keep it. */
    if (state == COPY_STALE && copy->kind == DISK_READ_ONLY) {
        disk_copy_forget(controller, copy);
        return;
    }
    copy->state = state;
    copy->since_ms = controller->now.ms;
    attempts_reset(&copy->attempts);
    disk_copy_save(controller, copy);
    controller_wake_at(controller, controller->now.ms);
}

bool disk_copies_may_be_newer(const Controller *controller, const InventoryVm *vm,
                              const InventoryHost *host)
{
    for (guint i = 0; i < controller->disk_copies->len; i++) {
        const DiskCopy *copy = controller->disk_copies->pdata[i];

        if (copy->state == COPY_IN_DOUBT && copy->kind == DISK_WRITABLE &&
            g_str_equal(copy->vm_key, vm->key) && disk_copy_target(controller, copy) != host)
            return true;
    }
    return false;
}
