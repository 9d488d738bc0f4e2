/* The check before a rolling maintenance: which hosts it would take, and whether each can be
 * drained. */
#include "query/query.h"

#include "base/strings.h"
#include "base/text.h"

static const HostGroup *find_group(const Settings *settings, const char *name, GError **error)
{
    g_autofree const char **names = g_new(const char *, settings->groups->len + 1);

    for (guint i = 0; i < settings->groups->len; i++) {
        const HostGroup *group = settings->groups->pdata[i];

        if (g_strcmp0(group->name, name) == 0)
            return group;
        names[i] = group->name;
    }
    text_unknown(error, "group", name, names, settings->groups->len);
    return NULL;
}

static bool select_named(const Snapshot *snapshot, const json_t *names, GArray *hosts,
                         GError **error)
{
    g_autofree bool *named = g_new0(bool, snapshot->host_count + 1);

    JSON_EACH (name, names) {
        int host = snapshot_find_host(snapshot, json_string_value(name), error);

        if (host == NO_HOST)
            return false;
        if (!named[host])
            g_array_append_val(hosts, host);
        named[host] = true;
    }
    return true;
}

/* Fills `hosts` with indices. An excluded host is selected only by its name. */
static bool select_hosts(const Snapshot *snapshot, const json_t *params, GArray *hosts,
                         GError **error)
{
    const json_t *names = json_object_get(params, "hosts");
    const char *group_name = json_get_text(params, "group");
    g_autofree const char **labels = json_get_texts(params, "label");
    bool all = json_get_flag(params, "all");

    if ((names != NULL) + (group_name != NULL) + (labels[0] != NULL) + all != 1)
        return error_set(error, ERROR_INVALID, "expected one of hosts, group, label and all");
    if (names)
        return select_named(snapshot, names, hosts, error);

    const HostGroup *group = group_name ? find_group(snapshot->settings, group_name, error) : NULL;
    HostSelector selector = group ? group->hosts : (HostSelector){.labels = (GStrv)labels};

    if (group_name && !group)
        return false;
    for (const char **label = labels; *label; label++) {
        if (!strchr(*label, '='))
            return error_set(error, ERROR_INVALID, "label: expected KEY=VALUE, not \"%s\"", *label);
    }
    for (int host = 0; host < snapshot->host_count; host++) {
        if (snapshot->hosts[host].state != HOST_EXCLUDED &&
            (all || host_selector_matches(&selector, snapshot->hosts[host].spec)))
            g_array_append_val(hosts, host);
    }
    return hosts->len > 0 || error_set(error, ERROR_NOT_FOUND, "no managed host %s",
                                       group ? "is in that group"
                                       : all ? "is configured"
                                             : "has those labels");
}

static void add_blocker(json_t *blockers, const Host *host, const char *reason)
{
    json_array_append_new(blockers, json_pack("{s:n, s:o, s:o, s:b}", "vm", "host",
                                              json_from_text(host->spec->name), "reason",
                                              json_from_text(reason), "transient", false));
}

static bool gives_up_failover(const json_t *drain)
{
    JSON_EACH (item, json_object_get(drain, "unresolved")) {
        if (json_has_text(item, "kind", "failover"))
            return true;
    }
    return false;
}

/* Plans the drain of that host alone, from the present placement, and adds what would stop it. */
static json_t *check_host(const Snapshot *snapshot, int index, const json_t *params,
                          json_t *blockers, GError **error)
{
    const Host *host = &snapshot->hosts[index];
    g_autoptr(Snapshot) copy = snapshot_copy(snapshot);
    g_autoptr(json_t) drain_params = json_copy((json_t *)params);
    g_autoptr(GError) below_minimum = NULL;

    json_object_set_new(drain_params, "hosts", json_pack("[o]", json_from_text(host->spec->name)));

    g_autoptr(json_t) drain = query_drain(copy, drain_params, error);

    if (!drain)
        return NULL;
    if (host->state == HOST_EXCLUDED)
        add_blocker(blockers, host, "it is excluded, so placerd leaves it alone");
    if (!planner_keeps_group_minimums(snapshot, index, &below_minimum))
        add_blocker(blockers, host, below_minimum->message);
    JSON_EACH (blocker, json_object_get(drain, "blockers")) {
        if (!json_get_flag(blocker, "transient") || host->state == HOST_UNKNOWN)
            json_array_append(blockers, blocker);
    }
    return json_pack("{s:o, s:b}", "name", json_from_text(host->spec->name), "keeps_failover",
                     !gives_up_failover(drain));
}

json_t *query_maintenance(Snapshot *snapshot, const json_t *params, GError **error)
{
    g_autoptr(GArray) selected = g_array_new(false, false, sizeof(int));
    g_autoptr(json_t) hosts = json_array();
    g_autoptr(json_t) blockers = json_array();

    if (!select_hosts(snapshot, params, selected, error))
        return NULL;
    for (guint i = 0; i < selected->len; i++) {
        Host *host = &snapshot->hosts[g_array_index(selected, int, i)];

        /* The hosts that are off come first, so they are on by the time that any other is drained.
         */
        host->awaits_maintenance = host->state != HOST_OFF;
        if (host->state == HOST_OFF)
            host->state = HOST_UP;
    }
    for (guint i = 0; i < selected->len; i++) {
        int index = g_array_index(selected, int, i);
        const Host *host = &snapshot->hosts[index];
        json_t *entry = host->awaits_maintenance
                            ? check_host(snapshot, index, params, blockers, error)
                            : json_pack("{s:o, s:b}", "name", json_from_text(host->spec->name),
                                        "keeps_failover", true);

        if (!entry)
            return NULL;
        json_array_append_new(hosts, entry);
    }
    return json_pack("{s:O, s:O}", "hosts", hosts, "blockers", blockers);
}
