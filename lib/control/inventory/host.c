#include "control/inventory/host.h"

#include "base/text.h"
#include "control/inventory/last_seen.h"
#include "control/inventory/vm.h"

#define MISSED_REPORTS 3

/* Keeps a busy machine with a very short interval from looking dead. */
#define MIN_SILENCE_MS (3 * SECOND_MS)

static void free_power_texts(Power *power)
{
    g_free(power->barred_because);
    g_free(power->proved_path);
    g_free(power->proved_host);
    g_free(power->boot_id);
    g_free(power->off_path);
    g_strfreev(power->late_guests);
    g_free(power->timeout_alarm);
}

void node_forget_durable(InventoryHost *node)
{
    free_power_texts(&node->power);
    node->power = (Power){
        .since_ms = LONG_AGO,
        .probe_ms = NEVER,
        .slept_ms = LONG_AGO,
        .barred_ms = LONG_AGO,
        .off_times_ms = g_array_set_size(node->power.off_times_ms, 0),
    };
    node->expected = false;
    node->silence_accepted = false;
    node->drained = false;
    node->drain_stopped = false;
}

InventoryHost *node_obtain(Controller *controller, const char *name)
{
    InventoryHost *node = g_hash_table_lookup(controller->node_index, name);

    if (node)
        return node;
    node = g_new(InventoryHost, 1);
    *node = (InventoryHost){
        .name = g_strdup(name),
        .index = NO_HOST,
        .guests = g_ptr_array_new(),
        .reported_ms = LONG_AGO,
        .watched_since_ms = LONG_AGO,
        .silent_since_ms = NEVER,
        .overloaded_since_ms = NEVER,
        .underloaded_since_ms = NEVER,
        .surplus_since_ms = NEVER,
        .power.off_times_ms = g_array_new(false, false, sizeof(int64_t)),
    };
    node_forget_durable(node);
    g_hash_table_insert(controller->node_index, node->name, node);
    return node;
}

void node_free(InventoryHost *node)
{
    g_free(node->name);
    g_clear_pointer(&node->facts, host_facts_unref);
    g_clear_pointer(&node->spec, host_spec_unref);
    g_ptr_array_unref(node->guests);
    window_clear(&node->window);
    free_power_texts(&node->power);
    g_array_unref(node->power.off_times_ms);
    g_free(node);
}

InventoryHost *node_find(const Controller *controller, const char *name, GError **error)
{
    InventoryHost *node = g_hash_table_lookup(controller->node_index, name);

    if (node && node->config)
        return node;

    g_autofree const char **names = g_new(const char *, controller->nodes->len + 1);

    for (guint i = 0; i < controller->nodes->len; i++)
        names[i] = ((const InventoryHost *)controller->nodes->pdata[i])->name;
    text_unknown(error, "host", name, names, controller->nodes->len);
    return NULL;
}

static void complete_spec(InventoryHost *node, const Settings *settings)
{
    HostSpec *spec = host_spec_copy(node->config->spec);
    HostFacts *facts = node->facts;

    if (facts) {
        g_clear_pointer(&spec->facts, host_facts_unref);
        spec->facts = host_facts_ref(facts);
        if (spec->cpus == 0)
            spec->cpus = facts->cpus;
        if (spec->memory_bytes == 0)
            spec->memory_bytes = facts->memory_bytes;
    }
    if (spec->cpu_speed == 0)
        spec->cpu_speed = facts && facts->cpu_speed > 0 ? facts->cpu_speed : 1;
    g_clear_pointer(&node->spec, host_spec_unref);
    node->spec = spec;
    node->thresholds = settings_thresholds(settings, spec);
}

void node_configure_all(Controller *controller)
{
    g_autoptr(GPtrArray) before = g_steal_pointer(&controller->nodes);
    const GArray *hosts = controller->config->hosts;

    for (guint i = 0; i < before->len; i++) {
        InventoryHost *node = before->pdata[i];

        node->config = NULL;
        node->index = NO_HOST;
    }
    controller->nodes = g_ptr_array_sized_new(hosts->len);
    for (guint i = 0; i < hosts->len; i++) {
        const HostConfig *config = &g_array_index(hosts, HostConfig, i);
        InventoryHost *node = node_obtain(controller, config->spec->name);

        node->config = config;
        node->index = (int)i;
        complete_spec(node, controller->settings);
        g_ptr_array_add(controller->nodes, node);
    }
    for (guint i = 0; i < before->len; i++) {
        InventoryHost *node = before->pdata[i];

        if (!node->config) {
            guest_unsight_all(controller, node);
            node->guests_known = false;
            last_seen_mark(controller, node);
            node->reported_ms = LONG_AGO;
            node->silent_since_ms = NEVER;
        }
    }
}

void node_set_facts(Controller *controller, InventoryHost *node, HostFacts *facts)
{
    if (!facts || facts == node->facts)
        return;
    g_clear_pointer(&node->facts, host_facts_unref);
    node->facts = host_facts_ref(facts);
    if (node->config)
        complete_spec(node, controller->settings);
}

void node_forget_contention(InventoryHost *node)
{
    window_forget_waits(&node->window);
    for (guint i = 0; i < node->guests->len; i++)
        window_forget_waits(&((InventoryVm *)node->guests->pdata[i])->window);
}

int64_t node_patience_ms(const InventoryHost *node)
{
    return MAX(MISSED_REPORTS * node->report_interval_ms, MIN_SILENCE_MS);
}

int64_t node_silent_ms(const InventoryHost *node)
{
    return node->reported_ms + node_patience_ms(node);
}

bool node_is_heard(const InventoryHost *node, int64_t now_ms)
{
    return now_ms < node_silent_ms(node);
}

const char *node_boot_id(const InventoryHost *node)
{
    return node->facts ? node->facts->boot_id : NULL;
}

bool node_is_sized(const InventoryHost *node)
{
    return node->spec->cpus > 0 && node->spec->memory_bytes > 0;
}

bool node_was_put_to_sleep(const InventoryHost *node)
{
    return node->power.slept_ms != LONG_AGO;
}

bool node_may_hide_guests(const InventoryHost *node)
{
    return !node_was_put_to_sleep(node) && node->config->state != HOST_EXCLUDED;
}

bool node_guests_were_lost(const InventoryHost *node)
{
    return node->expected && !node->guests_known && !node_was_put_to_sleep(node);
}

bool node_is_drained(const InventoryHost *node)
{
    return node->drained || (node->config && node->config->state == HOST_MAINTENANCE);
}

bool node_is_warming(const InventoryHost *node, const Settings *settings)
{
    int64_t watched_ms = node->reported_ms - node->watched_since_ms;

    return watched_ms == 0 || watched_ms + node->report_interval_ms / 2 < settings->window_ms;
}

HostState node_state(const InventoryHost *node, int64_t now_ms)
{
    if (node->power.state != POWER_ON)
        return HOST_OFF;
    if (node->config->state == HOST_EXCLUDED)
        return HOST_EXCLUDED;
    if (!node_is_heard(node, now_ms) || !node_is_sized(node))
        return HOST_UNKNOWN;
    return node_is_drained(node) ? HOST_MAINTENANCE : HOST_UP;
}
