#include "control/recovery_requests.h"

#include "control/inventory/fence_devices.h"
#include "control/inventory/host.h"
#include "control/inventory/vm.h"
#include "control/ops/fence.h"
#include "control/queue/batch.h"
#include "control/requests.h"

static Operation *add(Controller *controller, Batch *batch, ActionType type,
                      const InventoryHost *host, const char *reason)
{
    Action action = {type, CAUSE_OPERATOR, .to = host->index, .reason = (char *)reason};

    return batch_add_action(controller, batch, &action, NULL);
}

static bool repeats(const OperatorRequest *request, const Operation *op)
{
    return op && op->info.type == ACTION_FENCE &&
           fence_of(op)->confirm_down == request->confirm_down &&
           fence_of(op)->unguarded == request->unguarded;
}

bool request_recover(Controller *controller, const Event *event, GError **error)
{
    const OperatorRequest *request = &event->request;
    InventoryHost *host = inventory_find_host(controller, request->host, error);
    const Operation *pending = host ? request_find_pending(controller, NULL, host) : NULL;

    if (repeats(request, pending))
        return request_join(controller, pending);
    if (!host || !fence_check_host(controller, host, request->confirm_down, error))
        return false;

    Batch *batch = batch_new();
    Operation *op =
        add(controller, batch, ACTION_FENCE, host, "the operator asked for it to be recovered");
    Fence *fence = fence_of(op);

    /* The request may have to wait, and says nothing of a host that comes back meanwhile. */
    op->to_boot_id = g_strdup(host->recovery.boot_id ? host->recovery.boot_id : "");
    fence->began_ms = controller->now.ms;
    fence->confirm_down = request->confirm_down;
    fence->unguarded = request->unguarded;
    return request_carry_out(controller, batch, error);
}

bool request_fence_test(Controller *controller, const Event *event, GError **error)
{
    InventoryHost *host = inventory_find_host(controller, event->request.host, error);

    if (!host || !fence_test_check_host(controller, host, false, error))
        return false;

    Batch *batch = batch_new();
    bool cuts = !host_has_active_vms(host);

    for (int device = 0; device < fence_devices_count(host); device++) {
        g_autofree char *reason = g_strdup_printf("to test its fence device %d", device + 1);

        *fence_test_of(add(controller, batch, ACTION_FENCE_TEST, host, reason)) =
            (FenceTest){.path = g_strdup(host->config->fence_paths[device]),
                        .cuts = cuts,
                        .force = event->request.force};
        if (cuts)
            add(controller, batch, ACTION_POWER_ON, host, reason);
    }
    return request_carry_out(controller, batch, error);
}
