#include "daemon/store/etcd/peers.h"

#include "base/units.h"

#include <string.h>

#define FIRST_KEY "daemon/"
#define BEYOND_KEYS "daemon0"

bool peers_announce(Etcd *etcd, const StandbyConfig *config, int64_t lifetime_ms, GError **error)
{
    g_autoptr(json_t) lease =
        etcd_call(etcd, "lease/grant",
                  json_pack("{s:o}", "TTL", etcd_number(lifetime_ms / SECOND_MS)), error);
    if (!lease)
        return false;
    json_t *puts = json_array();
    for (char **id = config->machine_ids; id && *id; id++) {
        g_autofree char *key = g_strconcat(FIRST_KEY, config->name, "/", *id, NULL);
        json_array_append_new(puts,
                              etcd_put(etcd, key, *id, strlen(*id), etcd_read_number(lease, "ID")));
    }
    g_autoptr(json_t) reply = etcd_call(etcd, "kv/txn", json_pack("{s:o}", "success", puts), error);
    return reply != NULL;
}

GStrv peers_list(Etcd *etcd, GError **error)
{
    g_autoptr(json_t) reply =
        etcd_call(etcd, "kv/range", etcd_range(etcd, FIRST_KEY, BEYOND_KEYS), error);
    if (!reply)
        return NULL;
    const json_t *pairs = json_object_get(reply, "kvs");
    GStrv machine_ids = g_new0(char *, json_array_size(pairs) + 1);
    for (size_t i = 0; i < json_array_size(pairs); i++)
        machine_ids[i] = etcd_read_text(json_array_get(pairs, i), "value");
    return machine_ids;
}
