#include "daemon/loop/summary.h"

#include "base/text.h"

static void add_count(GString *line, int count, const char *one, const char *many)
{
    if (count > 0)
        g_string_append_printf(line, "; %d %s", count, count == 1 ? one : many);
}

static void add_hosts(GString *line, const GArray *hosts)
{
    int up = 0, vms = 0;
    for (unsigned i = 0; i < hosts->len; i++) {
        const HostStatus *host = &g_array_index(hosts, HostStatus, i);
        up += host_status_has_load(host);
        vms += host->active_vms;
    }
    g_string_append_printf(line, "; %d of %u hosts up", up, hosts->len);
    add_count(line, vms, "guest", "guests");
}

static void add_operations(GString *line, const Controller *controller)
{
    g_autoptr(GPtrArray) operations = controller_operations(controller);
    int proposed = 0;
    for (unsigned i = 0; i < operations->len; i++)
        proposed += ((const OperationInfo *)operations->pdata[i])->stage == STAGE_PROPOSED;
    add_count(line, proposed, "action proposed", "actions proposed");
    add_count(line, (int)operations->len - proposed, "action under way", "actions under way");
}

char *summary_line(const Controller *controller, Instant now)
{
    g_autoptr(Status) status = controller_status(controller, now);
    g_autoptr(GString) line = g_string_new(mode_names[status->mode]);
    if (status->paused)
        g_string_append(line, ", paused");
    add_hosts(line, status->hosts);
    add_operations(line, controller);
    add_count(line, (int)status->alarms->len, "alarm", "alarms");
    if (status->hold)
        g_string_append_printf(line, "; not acting: %s", status->hold);
    return text_printable(line->str);
}
