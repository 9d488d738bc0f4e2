#include "daemon/store/etcd/election.h"

#include "base/text.h"
#include "base/units.h"
#include "daemon/runtime/lease.h"

#define LEADER_KEY "leader"

/* The local lease's share of etcd's. The margin covers clock drift and commands in flight. */
#define USABLE_PERCENT_OF_LEASE 75

static void set_leader(Election *election, const json_t *pair)
{
    g_autofree char *name = etcd_read_text(pair, "value");
    g_free(election->leader);
    election->leader = pair ? text_printable(name) : NULL;
    election->won = election->lease_id && etcd_read_number(pair, "lease") == election->lease_id;
}

/* Counts from when the request was sent. etcd counts from its arrival, which is later. */
static void set_lease(Election *election, int64_t sent_ms)
{
    election->until_ms = sent_ms + election->config->lease_ms * USABLE_PERCENT_OF_LEASE / 100;
}

static json_t *call_on_lease(const Election *election, const char *method, GError **error)
{
    return etcd_call(election->etcd, method,
                     json_pack("{s:o}", "ID", etcd_number(election->lease_id)), error);
}

bool election_read_leader(Election *election, GError **error)
{
    g_autoptr(json_t) reply =
        etcd_call(election->etcd, "kv/range", etcd_range(election->etcd, LEADER_KEY, NULL), error);
    if (reply)
        set_leader(election, json_array_get(json_object_get(reply, "kvs"), 0));
    return reply != NULL;
}

bool election_campaign(Election *election, GError **error)
{
    Etcd *etcd = election->etcd;
    const char *name = election->config->name;
    set_lease(election, lease_clock_ms());
    g_autoptr(json_t) lease = etcd_call(
        etcd, "lease/grant",
        json_pack("{s:o}", "TTL", etcd_number(election->config->lease_ms / SECOND_MS)), error);
    if (!lease)
        return false;
    election->lease_id = etcd_read_number(lease, "ID");

    // clang-format off
    g_autoptr(json_t) reply = etcd_call(etcd, "kv/txn", json_pack(
        "{s:[{s:o, s:s, s:s}], s:[o, o], s:[o]}",
        "compare", "key", etcd_key(etcd, LEADER_KEY), "target", "CREATE", "create_revision", "0",
        "success", etcd_put(etcd, LEADER_KEY, name, strlen(name), election->lease_id),
                   etcd_get(etcd, LEADER_KEY),
        "failure", etcd_get(etcd, LEADER_KEY)), error);
    // clang-format on
    if (reply)
        set_leader(election, etcd_got(reply, json_get_flag(reply, "succeeded") ? 1 : 0));
    return reply != NULL;
}

/* A keepalive bypasses etcd's consensus and does not cover the key, so the key is read too. */
bool election_renew(Election *election, GError **error)
{
    int64_t sent_ms = lease_clock_ms();
    g_autoptr(json_t) lease = call_on_lease(election, "lease/keepalive", error);
    if (!lease || !election_read_leader(election, error))
        return false;
    if (!election->won || etcd_read_number(lease, "TTL") <= 0)
        return error_set(error, ERROR_REFUSED, "its etcd lease has expired or been revoked");
    set_lease(election, sent_ms);
    return true;
}

bool election_resign(Election *election, GError **error)
{
    g_autoptr(GError) failure = NULL;
    election->won = false;
    if (election->lease_id)
        json_decref(call_on_lease(election, "lease/revoke", &failure));
    if (failure && failure->code != ERROR_NOT_FOUND) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    election->lease_id = 0;
    return true;
}

json_t *election_guard(const Election *election)
{
    g_assert(election->lease_id);
    return json_pack("{s:o, s:s, s:o}", "key", etcd_key(election->etcd, LEADER_KEY), "target",
                     "LEASE", "lease", etcd_number(election->lease_id));
}
