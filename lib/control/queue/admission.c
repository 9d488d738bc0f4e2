#include "control/queue/admission.h"

#include <inttypes.h>

#include "base/text.h"
#include "control/inventory/host.h"
#include "control/inventory/snapshot.h"
#include "control/inventory/vm.h"
#include "control/monitor/duplicates.h"
#include "control/queue/operation.h"
#include "control/scheduler/planning.h"
#include "control/state/persist.h"

#define MAX_ENDED 1000
#define MAX_FAILED_STARTS 3

void ticket_free(StartRequest *ticket)
{
    if (!ticket)
        return;
    if (ticket->guest)
        ticket->guest->ticket = NULL;
    g_clear_pointer(&ticket->request.spec, vm_spec_unref);
    g_free(ticket->request.host);
    g_free(ticket->request.detail);
    g_free(ticket->xml);
    g_free(ticket->token);
    g_free(ticket);
}

void admission_add(Controller *controller, StartRequest *ticket)
{
    g_ptr_array_add(controller->tickets, ticket);
    ticket->interrupted_ms = LONG_AGO;
    controller_wake_at(controller, ticket->expires_ms);
    if (ticket->request.state >= REQUEST_STARTED)
        return;

    InventoryVm *guest = guest_obtain(controller, vm_spec_key(ticket->request.spec));

    if (guest->sightings->len == 0)
        guest_set_spec(controller, guest, ticket->request.spec);
    guest->expected_cpu = ticket->expected_cpu;
    guest->ticket = ticket;
    ticket->guest = guest;
}

static void drop_queued_start(Controller *controller, const InventoryVm *guest)
{
    for (guint i = 0; guest->task_count > 0 && i < controller->batches->len; i++) {
        Batch *batch = controller->batches->pdata[i];

        if (batch_goal(batch)->guest == guest) {
            batch_drop(controller, batch, batch_is_proposal(batch) ? STAGE_EXPIRED : STAGE_DROPPED,
                       "the request has ended");
        }
    }
}

static void end(Controller *controller, StartRequest *ticket, RequestState state,
                const char *detail)
{
    StartRequestInfo *request = &ticket->request;
    InventoryVm *guest = g_steal_pointer(&ticket->guest);

    guest->ticket = NULL;
    drop_queued_start(controller, guest);
    request->state = state;
    request->ended_wall_ms = controller->now.wall_ms;
    replace_text(&request->detail, detail);
    g_clear_pointer(&ticket->xml, g_free);
    ticket->expires_ms = controller->now.ms + DAY_MS;
    durable_save_ticket(controller, ticket);
    if (state == REQUEST_FAILED) {
        effects_notice(controller->effects, LEVEL_WARNING, "request_failed", NULL,
                       request->spec->name, "request %" PRId64 " for %s failed: %s", request->id,
                       request->spec->name, detail);
    }
    planning_hurry(controller);
}

static bool is_waiting(const StartRequest *ticket)
{
    return ticket->request.state == REQUEST_WAITING;
}

/* Whether every host that could be running a guest has said what it runs. */
static bool sees_everything(const Controller *controller)
{
    for (guint i = 0; i < controller->nodes->len; i++) {
        const InventoryHost *node = controller->nodes->pdata[i];

        if (!node_is_heard(node, controller->now.ms) && node_may_hide_guests(node))
            return false;
    }
    return true;
}

/* One that failed, or whose guest has certainly gone since, may be made afresh. */
static const StartRequest *find_retried(const Controller *controller, const char *token)
{
    for (guint i = controller->tickets->len; token && i-- > 0;) {
        const StartRequest *ticket = controller->tickets->pdata[i];

        if (g_strcmp0(ticket->token, token) != 0)
            continue;
        if (ticket->request.state != REQUEST_STARTED)
            return ticket->guest ? ticket : NULL;

        const InventoryVm *guest =
            g_hash_table_lookup(controller->guest_index, vm_spec_key(ticket->request.spec));
        bool exists = guest && (guest->sightings->len > 0 || guest->task);

        return exists || !sees_everything(controller) ? ticket : NULL;
    }
    return NULL;
}

static char *describe_holder(const Controller *controller, const InventoryVm *guest)
{
    const char *name = guest->spec->name;

    if (guest->sightings->len == 0 && guest->ticket)
        return g_strdup_printf("request %" PRId64 ", for %s,", guest->ticket->request.id, name);

    const InventoryHost *host =
        guest->task ? guest->task->to : guest_locate(guest, controller->now.ms).host;

    return node_is_heard(host, controller->now.ms)
               ? g_strdup_printf("%s on %s", name, host->name)
               : g_strdup_printf("%s, last seen on %s,", name, host->name);
}

/* Why `wanted` cannot be started while the guest exists, or NULL. */
static char *find_clash(const Controller *controller, const InventoryVm *guest,
                        const VmSpec *wanted)
{
    const char *disk = duplicates_find_disk(wanted, guest->spec);
    bool same_uuid = g_str_equal(guest->key, vm_spec_key(wanted));
    bool same_name = g_str_equal(guest->spec->name, wanted->name);

    if (!same_uuid && !same_name && !disk)
        return NULL;

    g_autofree char *holder = describe_holder(controller, guest);

    if (same_uuid || same_name)
        return g_strdup_printf("%s already has that %s", holder, same_uuid ? "UUID" : "name");
    return g_strdup_printf("%s already has the disk %s", holder, disk);
}

static bool check_unique(const Controller *controller, const VmSpec *spec, GError **error)
{
    for (guint i = 0; i < controller->guests->len; i++) {
        const InventoryVm *guest = controller->guests->pdata[i];

        if (!guest->spec || (guest->sightings->len == 0 && !guest->ticket && !guest->task))
            continue;

        g_autofree char *clash = find_clash(controller, guest, spec);

        if (clash)
            return error_set(error, ERROR_REFUSED, "%s cannot be started: %s", spec->name, clash);
    }
    return true;
}

static bool check_room_in_queue(const Controller *controller, GError **error)
{
    int waiting = 0;

    for (guint i = 0; i < controller->tickets->len; i++)
        waiting += is_waiting(controller->tickets->pdata[i]);
    return waiting < ADMISSION_MAX_WAITING ||
           error_set(error, ERROR_REFUSED, "%d VMs are waiting, which is the limit", waiting);
}

static bool check_can_ever_fit(const Controller *controller, const StartRequest *ticket,
                               GError **error)
{
    /* A host that has not reported yet may be just the one for it. */
    for (guint i = 0; i < controller->nodes->len; i++) {
        const InventoryHost *node = controller->nodes->pdata[i];

        if (!node_is_sized(node) && node->config->state != HOST_EXCLUDED)
            return true;
    }

    g_autoptr(Snapshot) snapshot = capture_for_recheck(controller, controller->now);

    return planner_can_ever_place(snapshot, ticket->guest->slot, error);
}

static StartRequest *make_ticket(const Controller *controller, const Submission *submission)
{
    StartRequest *ticket = g_new(StartRequest, 1);
    bool for_ever = submission->max_wait_ms == INT64_MAX;

    *ticket = (StartRequest){
        .request = {.spec = vm_spec_ref(submission->spec),
                    .submitted_wall_ms = controller->now.wall_ms,
                    .max_wait_ms = submission->max_wait_ms},
        .xml = g_strdup(submission->xml),
        .token = g_strdup(submission->token),
        .own_uuid = submission->own_uuid,
        .expected_cpu = submission->cpu_used,
        .expires_ms = for_ever ? NEVER : controller->now.ms + submission->max_wait_ms,
    };
    return ticket;
}

bool admission_submit(Controller *controller, const Submission *submission, GError **error)
{
    const StartRequest *retried = find_retried(controller, submission->token);
    const VmSpec *spec = submission->spec;

    if (retried && !g_str_equal(retried->request.spec->name, spec->name)) {
        return error_set(error, ERROR_REFUSED, "that token belongs to request %" PRId64 ", for %s",
                         retried->request.id, retried->request.spec->name);
    }
    if (retried) {
        controller->effects->id = retried->request.id;
        return true;
    }
    if (!check_room_in_queue(controller, error) || !check_unique(controller, spec, error))
        return false;

    StartRequest *ticket = make_ticket(controller, submission);

    admission_add(controller, ticket);
    if (!check_can_ever_fit(controller, ticket, error)) {
        g_ptr_array_remove_index(controller->tickets, controller->tickets->len - 1);
        return false;
    }
    ticket->request.id = durable_next_id(controller);
    durable_save_ticket(controller, ticket);
    turnover_meter_arrive(controller->turnover, spec->template_name);
    effects_notice(controller->effects, LEVEL_INFO, "request_queued", NULL, spec->name,
                   "request %" PRId64 " for %s is queued", ticket->request.id, spec->name);
    controller->effects->id = ticket->request.id;
    planning_hurry(controller);
    return true;
}

static StartRequest *find_open(const Controller *controller, int64_t id, const char *name,
                               GError **error)
{
    g_autofree const char **names = g_new(const char *, controller->tickets->len + 1);
    size_t count = 0;

    for (guint i = 0; i < controller->tickets->len; i++) {
        StartRequest *ticket = controller->tickets->pdata[i];

        if (!ticket->guest)
            continue;
        if (id != 0 ? ticket->request.id == id : g_strcmp0(ticket->request.spec->name, name) == 0)
            return ticket;
        names[count++] = ticket->request.spec->name;
    }
    if (id != 0 || !name)
        error_set(error, ERROR_NOT_FOUND, "no request %" PRId64 " is waiting", id);
    else
        text_unknown(error, "waiting VM", name, names, count);
    return NULL;
}

bool admission_withdraw(Controller *controller, int64_t id, const char *name, GError **error)
{
    StartRequest *ticket = find_open(controller, id, name, error);

    if (!ticket)
        return false;
    if (!is_waiting(ticket)) {
        return error_set(error, ERROR_REFUSED, "%s is already being started on %s",
                         ticket->request.spec->name, ticket->request.host);
    }
    controller->effects->id = ticket->request.id;
    end(controller, ticket, REQUEST_CANCELLED, "cancelled by the operator");
    return true;
}

static void run_out(Controller *controller, StartRequest *ticket)
{
    const StartRequestInfo *request = &ticket->request;
    g_autofree char *detail = g_strdup_printf(
        "it was not started within %s%s%s", units_duration(request->max_wait_ms).text,
        request->detail ? ": " : "", request->detail ? request->detail : "");

    end(controller, ticket, REQUEST_FAILED, detail);
}

/* While its guest may be out of sight, the request alone keeps a retry from starting another. */
static bool may_forget(const Controller *controller, const StartRequest *ticket)
{
    if (controller->now.ms < ticket->expires_ms)
        return false;

    const InventoryVm *guest =
        g_hash_table_lookup(controller->guest_index, vm_spec_key(ticket->request.spec));

    return ticket->request.state != REQUEST_STARTED || (guest && guest->sightings->len > 0) ||
           sees_everything(controller);
}

void admission_tick(Controller *controller)
{
    int ended = 0;

    for (guint i = controller->tickets->len; i-- > 0;) {
        StartRequest *ticket = controller->tickets->pdata[i];

        if (ticket->guest) {
            /* However short its wait, it gets one plan. */
            bool tried = ticket->request.detail || controller_hold(controller);

            if (is_waiting(ticket) && controller_is_due(controller, ticket->expires_ms) && tried)
                run_out(controller, ticket);
        } else if (++ended > MAX_ENDED || may_forget(controller, ticket)) {
            durable_forget_ticket(controller, ticket);
            g_ptr_array_remove_index(controller->tickets, i);
        }
    }
}

/* Each guest is compared only with the requests that have its UUID, its name or one of its disks.
 */
static void index_request(GHashTable *waiting, StartRequest *ticket)
{
    const VmSpec *spec = ticket->request.spec;
    const GStrv lists[] = {spec->exclusive_disks, spec->shareable_disks};

    g_hash_table_insert(waiting, spec->name, ticket);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (char **disk = lists[i]; disk && *disk; disk++)
            g_hash_table_insert(waiting, *disk, ticket);
    }
}

static void fail_on_clash(Controller *controller, const InventoryVm *guest, StartRequest *ticket)
{
    g_autofree char *clash =
        ticket && is_waiting(ticket) ? find_clash(controller, guest, ticket->request.spec) : NULL;

    if (clash)
        end(controller, ticket, REQUEST_FAILED, clash);
}

static void review_guest(Controller *controller, const InventoryVm *guest, GHashTable *waiting)
{
    const VmSpec *spec = guest->spec;
    const GStrv lists[] = {spec->exclusive_disks, spec->shareable_disks, spec->needs.disks};

    fail_on_clash(controller, guest, guest->ticket);
    fail_on_clash(controller, guest, g_hash_table_lookup(waiting, spec->name));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (char **disk = lists[i]; disk && *disk; disk++)
            fail_on_clash(controller, guest, g_hash_table_lookup(waiting, *disk));
    }
}

void admission_review(Controller *controller)
{
    g_autoptr(GHashTable) waiting = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; !controller->holds[HOLD_STANDBY] && i < controller->tickets->len; i++) {
        if (is_waiting(controller->tickets->pdata[i]))
            index_request(waiting, controller->tickets->pdata[i]);
    }
    for (guint i = 0; g_hash_table_size(waiting) > 0 && i < controller->guests->len; i++) {
        const InventoryVm *guest = controller->guests->pdata[i];

        if (guest->sightings->len > 0)
            review_guest(controller, guest, waiting);
    }
}

char *admission_find_clash(const Controller *controller, const InventoryVm *starting)
{
    for (guint i = 0; starting->ticket && i < controller->guests->len; i++) {
        const InventoryVm *guest = controller->guests->pdata[i];
        char *clash = guest != starting && guest->sightings->len > 0
                          ? find_clash(controller, guest, starting->ticket->request.spec)
                          : NULL;

        if (clash)
            return clash;
    }
    return NULL;
}

static void give_reason(Controller *controller, const Plan *plan, int vm, const char *reason)
{
    const InventoryVm *guest =
        g_hash_table_lookup(controller->guest_index, vm_spec_key(plan->snapshot->vms[vm].spec));

    if (guest && guest->ticket && is_waiting(guest->ticket))
        replace_text(&guest->ticket->request.detail, reason);
}

static const char *why_planned_start_waits(const Controller *controller)
{
    if (controller_hold(controller))
        return controller_hold(controller);
    if (controller->paused)
        return "placerd is paused";
    if (controller->config->mode == MODE_DRY_RUN)
        return "dry-run starts nothing";
    if (controller->config->mode == MODE_APPROVE)
        return "its start awaits approval";
    return "it has a place, and waits for the host to wake or for room to be made";
}

void admission_take_reasons(Controller *controller, const Plan *plan)
{
    for (guint i = 0; i < plan->unresolved->len; i++) {
        const Unresolved *item = &g_array_index(plan->unresolved, Unresolved, i);

        if (item->kind == CAUSE_PLACEMENT && item->vm != NO_VM)
            give_reason(controller, plan, item->vm, item->reason);
    }
    for (guint i = 0; i < plan->actions->len; i++) {
        const Action *action = &g_array_index(plan->actions, Action, i);

        if (action->type == ACTION_START)
            give_reason(controller, plan, action->vm, why_planned_start_waits(controller));
    }
}

void admission_start_began(const Operation *task)
{
    StartRequest *ticket = task->guest->ticket;

    if (!ticket)
        return;
    ticket->request.state = REQUEST_STARTING;
    replace_text(&ticket->request.host, task->to->name);
    replace_text(&ticket->request.detail, NULL);
}

void admission_start_ended(Controller *controller, const Operation *task)
{
    StartRequest *ticket = task->guest->ticket;

    if (!ticket)
        return;
    if (task->op.stage == STAGE_DONE) {
        end(controller, ticket, REQUEST_STARTED, task->op.detail);
        return;
    }
    g_clear_pointer(&ticket->request.host, g_free);
    ticket->failures += task->op.stage == STAGE_FAILED;

    /* Its target has not got it, but it may have run there and been moved on by somebody. */
    if (task->looks > 0) {
        ticket->own_uuid = true;
        ticket->interrupted_ms = controller->now.ms;
    }

    /* A start that was given up may have worked, so trying elsewhere could make a second copy. */
    if (task->op.stage == STAGE_CANCELLED) {
        end(controller, ticket, REQUEST_CANCELLED, task->op.detail);
    } else if (ticket->failures >= MAX_FAILED_STARTS) {
        end(controller, ticket, REQUEST_FAILED, task->op.detail);
    } else {
        ticket->request.state = REQUEST_WAITING;
        replace_text(&ticket->request.detail, task->op.detail);
        durable_save_ticket(controller, ticket);
    }
}
