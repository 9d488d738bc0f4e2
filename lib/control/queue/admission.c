#include "control/queue/admission.h"

#include <inttypes.h>

#include "base/strings.h"
#include "base/text.h"
#include "control/inventory/host.h"
#include "control/inventory/snapshot.h"
#include "control/inventory/unreported.h"
#include "control/inventory/vm.h"
#include "control/queue/batch.h"
#include "control/state/persist.h"

#define MAX_ENDED 1000
#define MAX_FAILED_STARTS 3

void admission_free_request(StartRequest *request)
{
    if (!request)
        return;
    if (request->vm)
        request->vm->request = NULL;
    g_clear_pointer(&request->info.spec, vm_spec_unref);
    g_free(request->info.host);
    g_free(request->info.detail);
    g_free(request->xml);
    g_free(request->token);
    g_free(request);
}

void admission_add(Controller *controller, StartRequest *request)
{
    g_ptr_array_add(controller->start_requests, request);
    request->interrupted_ms = LONG_AGO;
    controller_wake_at(controller, request->expires_ms);
    if (request->info.state >= REQUEST_STARTED)
        return;

    InventoryVm *vm = inventory_obtain_vm(controller, vm_spec_key(request->info.spec));

    if (vm->observations->len == 0)
        vm_set_spec(controller, vm, request->info.spec);
    vm->expected_cpu = request->expected_cpu;
    vm->request = request;
    request->vm = vm;
}

static void drop_queued_start(Controller *controller, const InventoryVm *vm)
{
    for (guint i = 0; vm->operation_count > 0 && i < controller->batches->len; i++) {
        Batch *batch = controller->batches->pdata[i];

        if (batch_goal(batch)->vm == vm) {
            batch_drop(controller, batch, batch_is_proposal(batch) ? STAGE_EXPIRED : STAGE_DROPPED,
                       "the request has ended");
        }
    }
}

static void end(Controller *controller, StartRequest *request, RequestState state,
                const char *detail)
{
    StartRequestInfo *info = &request->info;
    InventoryVm *vm = g_steal_pointer(&request->vm);

    vm->request = NULL;
    drop_queued_start(controller, vm);
    info->state = state;
    info->ended_wall_ms = controller->now.wall_ms;
    replace_text(&info->detail, detail);
    g_clear_pointer(&request->xml, g_free);
    request->expires_ms = controller->now.ms + DAY_MS;
    persist_save_request(controller, request);
    if (state == REQUEST_FAILED) {
        effects_notice(controller->effects, LEVEL_WARNING, "request_failed", NULL, info->spec->name,
                       "request %" PRId64 " for %s failed: %s", info->id, info->spec->name, detail);
    }
    replan_soon(controller);
}

static bool is_waiting(const StartRequest *request)
{
    return request->info.state == REQUEST_WAITING;
}

/* Whether every host that could be running a VM is reporting. */
static bool all_hosts_report(const Controller *controller)
{
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        if (!host_is_reporting(host, controller->now.ms) && host_may_hide_vms(host))
            return false;
    }
    return true;
}

static const InventoryVm *find_started(const Controller *controller, const StartRequest *request)
{
    const InventoryVm *vm =
        g_hash_table_lookup(controller->vms_by_key, vm_spec_key(request->info.spec));

    return vm && (vm->observations->len > 0 || vm->operation) ? vm : NULL;
}

/* Finds the request that a retry repeats. One that failed, or whose VM is gone, does not count. */
static const StartRequest *find_retried(const Controller *controller, const char *token)
{
    for (guint i = controller->start_requests->len; token && i-- > 0;) {
        const StartRequest *request = controller->start_requests->pdata[i];

        if (g_strcmp0(request->token, token) != 0)
            continue;
        if (request->info.state != REQUEST_STARTED)
            return request->vm ? request : NULL;

        bool may_exist = find_started(controller, request) ||
                         unreported_find(controller, controller->now.ms).silent;

        return may_exist ? request : NULL;
    }
    return NULL;
}

static bool is_silent(const Controller *controller, const InventoryHost *host)
{
    return !host_is_reporting(host, controller->now.ms) && !host_is_awaited(controller, host);
}

/* A retry is told "started" only while the last reports show that the VM runs. */
static bool check_still_runs(const Controller *controller, const StartRequest *request,
                             GError **error)
{
    const InventoryVm *vm = find_started(controller, request);
    const char *name = request->info.spec->name;

    if (request->info.state != REQUEST_STARTED || (vm && vm->operation))
        return true;

    Location location = vm ? vm_locate(vm, controller->now.ms) : (Location){0};
    const InventoryHost *host =
        vm ? location.host : unreported_find(controller, controller->now.ms).silent;

    if (vm && location.state == VM_STOPPED)
        return error_set(error, ERROR_REFUSED,
                         "request %" PRId64 " started %s, which has since stopped; start it on %s, "
                         "or undefine it there and submit it again",
                         request->info.id, name, host->name);
    if (!is_silent(controller, host))
        return true;
    return error_set(error, ERROR_REFUSED,
                     "request %" PRId64
                     " started %s, but %s is silent, so whether it still runs is unknown%s",
                     request->info.id, name, host->name,
                     vm ? "" : " (if that host is down, run `placerctl resume --accept-silence`)");
}

static char *describe_holder(const Controller *controller, const InventoryVm *vm)
{
    const char *name = vm->spec->name;

    if (vm->observations->len == 0 && vm->request)
        return g_strdup_printf("request %" PRId64 ", for %s,", vm->request->info.id, name);

    const InventoryHost *host =
        vm->operation ? vm->operation->to : vm_locate(vm, controller->now.ms).host;

    return host_is_reporting(host, controller->now.ms)
               ? g_strdup_printf("%s on %s", name, host->name)
               : g_strdup_printf("%s, last seen on %s,", name, host->name);
}

static const char *find_common(GStrv some, GStrv others)
{
    for (char **disk = some; disk && *disk; disk++) {
        if (strings_contain(others, *disk))
            return *disk;
    }
    return NULL;
}

/* A disk that `a` can write to and must not share with `b`, or NULL. */
static const char *find_shared_disk(const VmSpec *a, const VmSpec *b)
{
    /* `needs.disks` adds the files that `b` only reads, such as its backing images. */
    const GStrv pairs[][2] = {
        {a->exclusive_disks, b->exclusive_disks},
        {a->exclusive_disks, b->shareable_disks},
        {a->exclusive_disks, b->needs.disks},
        {a->shareable_disks, b->exclusive_disks},
    };
    const char *disk = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(pairs) && !disk; i++)
        disk = find_common(pairs[i][0], pairs[i][1]);
    return disk;
}

/* Why `wanted` cannot be started while the VM exists, or NULL. */
static char *find_clash(const Controller *controller, const InventoryVm *vm, const VmSpec *wanted)
{
    const char *disk = find_shared_disk(wanted, vm->spec);
    bool same_uuid = g_str_equal(vm->key, vm_spec_key(wanted));
    bool same_name = g_str_equal(vm->spec->name, wanted->name);

    if (!same_uuid && !same_name && !disk)
        return NULL;

    g_autofree char *holder = describe_holder(controller, vm);

    if (same_uuid || same_name)
        return g_strdup_printf("%s already has that %s", holder, same_uuid ? "UUID" : "name");
    return g_strdup_printf("%s already has the disk %s", holder, disk);
}

static bool check_unique(const Controller *controller, const VmSpec *spec, GError **error)
{
    for (guint i = 0; i < controller->vms->len; i++) {
        const InventoryVm *vm = controller->vms->pdata[i];

        if (!vm->spec || (vm->observations->len == 0 && !vm->request && !vm->operation))
            continue;

        g_autofree char *clash = find_clash(controller, vm, spec);

        if (clash)
            return error_set(error, ERROR_REFUSED, "%s cannot be started: %s", spec->name, clash);
    }
    return true;
}

static bool check_room_in_queue(const Controller *controller, GError **error)
{
    int waiting = 0;

    for (guint i = 0; i < controller->start_requests->len; i++)
        waiting += is_waiting(controller->start_requests->pdata[i]);
    return waiting < ADMISSION_MAX_WAITING ||
           error_set(error, ERROR_REFUSED, "%d VMs are waiting, which is the limit", waiting);
}

static bool check_can_ever_fit(const Controller *controller, const StartRequest *request,
                               GError **error)
{
    /* A host that has not reported yet may be the one that is large enough. */
    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        if (!host_is_sized(host) && host->config->state != HOST_EXCLUDED)
            return true;
    }

    g_autoptr(Snapshot) snapshot = snapshot_for_recheck(controller, controller->now);

    return planner_can_ever_place(snapshot, request->vm->slot, error);
}

static StartRequest *make_request(const Controller *controller, const Submission *submission)
{
    StartRequest *request = g_new(StartRequest, 1);
    bool for_ever = submission->max_wait_ms == INT64_MAX;

    *request = (StartRequest){
        .info = {.spec = vm_spec_ref(submission->spec),
                 .submitted_wall_ms = controller->now.wall_ms,
                 .max_wait_ms = submission->max_wait_ms},
        .xml = g_strdup(submission->xml),
        .token = g_strdup(submission->token),
        .own_uuid = submission->own_uuid,
        .autostart = submission->autostart,
        .expected_cpu = submission->cpu_used,
        .expires_ms = for_ever ? NEVER : controller->now.ms + submission->max_wait_ms,
    };
    return request;
}

bool admission_submit(Controller *controller, const Submission *submission, GError **error)
{
    const StartRequest *retried = find_retried(controller, submission->token);
    const VmSpec *spec = submission->spec;

    if (retried && !g_str_equal(retried->info.spec->name, spec->name)) {
        return error_set(error, ERROR_REFUSED, "that token belongs to request %" PRId64 ", for %s",
                         retried->info.id, retried->info.spec->name);
    }
    if (retried) {
        controller->effects->id = retried->info.id;
        return check_still_runs(controller, retried, error) &&
               effects_unchanged(controller->effects, "%s was already submitted", spec->name);
    }
    if (!check_room_in_queue(controller, error) || !check_unique(controller, spec, error))
        return false;

    StartRequest *request = make_request(controller, submission);

    admission_add(controller, request);
    if (!check_can_ever_fit(controller, request, error)) {
        g_ptr_array_remove_index(controller->start_requests, controller->start_requests->len - 1);
        return false;
    }
    request->info.id = persist_next_id(controller);
    persist_save_request(controller, request);
    turnover_meter_arrive(controller->turnover, spec->template_name);
    effects_notice(controller->effects, LEVEL_INFO, "request_queued", NULL, spec->name,
                   "request %" PRId64 " for %s is queued", request->info.id, spec->name);
    controller->effects->id = request->info.id;
    replan_soon(controller);
    return true;
}

static StartRequest *find_open(const Controller *controller, int64_t id, const char *name,
                               GError **error)
{
    g_autofree const char **names = g_new(const char *, controller->start_requests->len + 1);
    size_t count = 0;

    for (guint i = 0; i < controller->start_requests->len; i++) {
        StartRequest *request = controller->start_requests->pdata[i];

        if (!request->vm)
            continue;
        if (id != 0 ? request->info.id == id : g_strcmp0(request->info.spec->name, name) == 0)
            return request;
        names[count++] = request->info.spec->name;
    }
    if (id != 0 || !name)
        error_set(error, ERROR_NOT_FOUND, "no request %" PRId64 " is waiting", id);
    else
        text_unknown(error, "waiting VM", name, names, count);
    return NULL;
}

/* The latest request with that id or name, if it was cancelled. */
static const StartRequestInfo *find_cancelled(const Controller *controller, int64_t id,
                                              const char *name)
{
    for (guint i = controller->start_requests->len; i-- > 0;) {
        const StartRequest *request = controller->start_requests->pdata[i];

        if (id != 0 ? request->info.id == id : g_strcmp0(request->info.spec->name, name) == 0)
            return request->info.state == REQUEST_CANCELLED ? &request->info : NULL;
    }
    return NULL;
}

bool admission_withdraw(Controller *controller, int64_t id, const char *name, GError **error)
{
    const StartRequestInfo *cancelled = find_cancelled(controller, id, name);

    if (cancelled) {
        controller->effects->id = cancelled->id;
        return effects_unchanged(controller->effects, "the request for %s is already cancelled",
                                 cancelled->spec->name);
    }

    StartRequest *request = find_open(controller, id, name, error);

    if (!request)
        return false;
    if (!is_waiting(request)) {
        return error_set(error, ERROR_REFUSED, "%s is already being started on %s",
                         request->info.spec->name, request->info.host);
    }
    controller->effects->id = request->info.id;
    end(controller, request, REQUEST_CANCELLED, "cancelled by the operator");
    return true;
}

static void fail_on_timeout(Controller *controller, StartRequest *request)
{
    const StartRequestInfo *info = &request->info;
    g_autofree char *detail =
        g_strdup_printf("it was not started within %s%s%s", units_duration(info->max_wait_ms).text,
                        info->detail ? ": " : "", info->detail ? info->detail : "");

    end(controller, request, REQUEST_FAILED, detail);
}

/* While its VM may be on a silent host, only the request keeps a retry from starting a second. */
static bool may_forget(const Controller *controller, const StartRequest *request)
{
    if (controller->now.ms < request->expires_ms)
        return false;

    const InventoryVm *vm =
        g_hash_table_lookup(controller->vms_by_key, vm_spec_key(request->info.spec));

    return request->info.state != REQUEST_STARTED || (vm && vm->observations->len > 0) ||
           all_hosts_report(controller);
}

void admission_tick(Controller *controller)
{
    int ended = 0;

    for (guint i = controller->start_requests->len; i-- > 0;) {
        StartRequest *request = controller->start_requests->pdata[i];

        if (request->vm) {
            /* However short its wait, a request is offered to the planner once. */
            bool tried = request->info.detail || gate_hold(controller);

            if (is_waiting(request) && controller_is_due(controller, request->expires_ms) && tried)
                fail_on_timeout(controller, request);
        } else if (++ended > MAX_ENDED || may_forget(controller, request)) {
            persist_forget_request(controller, request);
            g_ptr_array_remove_index(controller->start_requests, i);
        }
    }
}

/* Each VM is compared only with the requests that have its UUID, its name or one of its disks. */
static void index_request(GHashTable *waiting, StartRequest *request)
{
    const VmSpec *spec = request->info.spec;
    const GStrv lists[] = {spec->exclusive_disks, spec->shareable_disks};

    g_hash_table_insert(waiting, spec->name, request);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (char **disk = lists[i]; disk && *disk; disk++)
            g_hash_table_insert(waiting, *disk, request);
    }
}

static void fail_on_clash(Controller *controller, const InventoryVm *vm, StartRequest *request)
{
    g_autofree char *clash =
        request && is_waiting(request) ? find_clash(controller, vm, request->info.spec) : NULL;

    if (clash)
        end(controller, request, REQUEST_FAILED, clash);
}

static void review_vm(Controller *controller, const InventoryVm *vm, GHashTable *waiting)
{
    const VmSpec *spec = vm->spec;
    const GStrv lists[] = {spec->exclusive_disks, spec->shareable_disks, spec->needs.disks};

    fail_on_clash(controller, vm, vm->request);
    fail_on_clash(controller, vm, g_hash_table_lookup(waiting, spec->name));
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (char **disk = lists[i]; disk && *disk; disk++)
            fail_on_clash(controller, vm, g_hash_table_lookup(waiting, *disk));
    }
}

void admission_review(Controller *controller)
{
    g_autoptr(GHashTable) waiting = g_hash_table_new(g_str_hash, g_str_equal);

    if (!gate_check(controller, GATE_LEAD, NULL))
        return;
    for (guint i = 0; i < controller->start_requests->len; i++) {
        if (is_waiting(controller->start_requests->pdata[i]))
            index_request(waiting, controller->start_requests->pdata[i]);
    }
    for (guint i = 0; g_hash_table_size(waiting) > 0 && i < controller->vms->len; i++) {
        const InventoryVm *vm = controller->vms->pdata[i];

        if (vm->observations->len > 0)
            review_vm(controller, vm, waiting);
    }
}

char *admission_find_clash(const Controller *controller, const InventoryVm *starting)
{
    for (guint i = 0; starting->request && i < controller->vms->len; i++) {
        const InventoryVm *vm = controller->vms->pdata[i];
        char *clash = vm != starting && vm->observations->len > 0
                          ? find_clash(controller, vm, starting->request->info.spec)
                          : NULL;

        if (clash)
            return clash;
    }
    return NULL;
}

static void give_reason(Controller *controller, const Plan *plan, int index, const char *reason)
{
    const InventoryVm *vm =
        g_hash_table_lookup(controller->vms_by_key, vm_spec_key(plan->snapshot->vms[index].spec));

    if (vm && vm->request && is_waiting(vm->request))
        replace_text(&vm->request->info.detail, reason);
}

void admission_take_reasons(Controller *controller, const Plan *plan)
{
    g_autoptr(GError) error = NULL;
    const char *why_start_waits =
        gate_check(controller, GATE_BEGIN_PLANNED, &error) &&
                gate_check(controller, GATE_SKIP_APPROVAL, &error)
            ? "it has a place, and waits for the host to power on or for room to be made"
            : error->message;

    for (guint i = 0; i < plan->unresolved->len; i++) {
        const Unresolved *item = &g_array_index(plan->unresolved, Unresolved, i);

        if (item->kind == CAUSE_PLACEMENT && item->vm != NO_VM)
            give_reason(controller, plan, item->vm, item->reason);
    }
    for (guint i = 0; i < plan->actions->len; i++) {
        const Action *action = &g_array_index(plan->actions, Action, i);

        if (action->type == ACTION_START)
            give_reason(controller, plan, action->vm, why_start_waits);
    }
}

void admission_start_began(const Operation *op)
{
    StartRequest *request = op->vm->request;

    if (!request)
        return;
    request->info.state = REQUEST_STARTING;
    replace_text(&request->info.host, op->to->name);
    replace_text(&request->info.detail, NULL);
}

void admission_start_ended(Controller *controller, const Operation *op, bool may_have_run)
{
    StartRequest *request = op->vm->request;

    if (!request)
        return;
    if (op->info.stage == STAGE_DONE) {
        end(controller, request, REQUEST_STARTED, op->info.detail);
        return;
    }
    g_clear_pointer(&request->info.host, g_free);
    request->failures += op->info.stage == STAGE_FAILED;

    /* The VM may have run on the target, and somebody may have migrated it away since. */
    if (may_have_run) {
        request->own_uuid = true;
        request->interrupted_ms = controller->now.ms;
    }

    /* A cancelled start may have worked, so trying elsewhere could make a second copy. */
    if (op->info.stage == STAGE_CANCELLED) {
        end(controller, request, REQUEST_CANCELLED, op->info.detail);
    } else if (request->failures >= MAX_FAILED_STARTS) {
        end(controller, request, REQUEST_FAILED, op->info.detail);
    } else {
        request->info.state = REQUEST_WAITING;
        replace_text(&request->info.detail, op->info.detail);
        persist_save_request(controller, request);
    }
}
