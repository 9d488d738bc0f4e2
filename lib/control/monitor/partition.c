#include "control/monitor/partition.h"

#include "control/inventory/host.h"
#include "control/queue/batch.h"

/* Hosts that fall silent within this time of each other may have been cut off by one fault. */
#define TOGETHER_MS (2 * MINUTE_MS)

static bool is_relied_on(const InventoryHost *host)
{
    return host_should_report(host) && host->expected && !host_is_drained(host) &&
           host->config->state != HOST_EXCLUDED;
}

/* When over a third of the hosts fall silent at once, the likelier fault is placerd's network. */
static char *describe_partition(const Controller *controller)
{
    int64_t latest_ms = LONG_AGO;
    int relied_on = 0;
    int silent = 0;

    for (guint i = 0; i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        relied_on += is_relied_on(host);
        if (is_relied_on(host) && host->silent_since_ms != NEVER)
            latest_ms = MAX(latest_ms, host->silent_since_ms);
    }
    for (guint i = 0; latest_ms != LONG_AGO && i < controller->hosts->len; i++) {
        const InventoryHost *host = controller->hosts->pdata[i];

        silent += is_relied_on(host) && host->silent_since_ms != NEVER &&
                  (controller->partition || host->silent_since_ms >= latest_ms - TOGETHER_MS);
    }
    if (silent < 2 || 3 * silent <= relied_on)
        return NULL;
    if (controller->now.ms < controller->startup_grace_until_ms) {
        return g_strdup_printf(
            "placerd has just started, and waits for reports from %d of %d hosts", silent,
            relied_on);
    }
    return g_strdup_printf("%d of %d hosts fell silent together, so placerd may be the one that is "
                           "cut off; it acts again when they report, or on `placerctl resume "
                           "--accept-silence`",
                           silent, relied_on);
}

void partition_check(Controller *controller)
{
    char *partition = describe_partition(controller);
    bool changed = !partition != !controller->partition;

    g_free(controller->partition);
    controller->partition = partition;
    if (changed)
        discard_plan(controller);
    if (partition && controller->now.ms < controller->startup_grace_until_ms) {
        controller->next_heartbeat_check_ms =
            MIN(controller->next_heartbeat_check_ms, controller->startup_grace_until_ms);
        controller_wake_at(controller, controller->next_heartbeat_check_ms);
        return;
    }
    if (partition && !controller->partition_alarmed)
        effects_notice(controller->effects, LEVEL_ERROR, "alarm", NULL, NULL, "%s", partition);
    if (!partition && controller->partition_alarmed)
        effects_notice(controller->effects, LEVEL_INFO, "hold_lifted", NULL, NULL,
                       "silent hosts no longer keep placerd from acting");
    controller->partition_alarmed = partition != NULL;
}
