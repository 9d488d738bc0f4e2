/*
 * The server that agents connect to. It accepts a peer whose certificate is trusted and names the
 * configured host that the peer claims to be, and turns its samples into Reports. It logs
 * connections, disconnections, refusals and expiring certificates. All calls and callbacks are on
 * the loop's thread, and a callback must not call agents_reload() or agents_close().
 */
#pragma once

#include "model/report.h"
#include "net/credentials.h"

#include <uv.h>

typedef struct Agents Agents;

typedef struct {
    bool (*is_host)(void *data, const char *host);

    /* The callee owns `report`, whose sampled_ms is on uv_now()'s clock and never goes back. */
    void (*report)(void *data, const char *host, Report *report);

    void *data;

    /* The agent is running, but cannot sample its host. Optional. */
    void (*stale)(void *data, const char *host);
} AgentsCallbacks;

/* The state of a host's agent. The strings are valid until the loop next runs. */
typedef struct {
    bool connected;
    const char *version;          /* of its latest connection; NULL if it never connected */
    int64_t certificate_expiry_s; /* likewise, in Unix time; or 0 */
    const char *problem;          /* why it is not reporting, if that is known; or NULL */
    bool handshake_failed; /* `problem` is why a peer that may be its agent was turned away */
} AgentInfo;

typedef struct {
    int connected;
    uint64_t reports;
    uint64_t refusals; /* peers refused, and agents dropped for invalid messages */
} AgentsCounts;

/*
 * Listens on `listen`, which is ADDRESS:PORT (see net/address.h), and raises the process's limit on
 * open files as far as it may. Takes its own reference to `credentials` and copies the rest.
 */
Agents *agents_listen(uv_loop_t *loop, const char *listen, Credentials *credentials,
                      const char *const *shared_storage, const AgentsCallbacks *callbacks,
                      GError **error);

/*
 * Call once is_host() reflects the new configuration. Agents of removed hosts are dropped at once.
 * The other agents' certificates are checked again before their next reports are accepted.
 */
void agents_reload(Agents *agents, Credentials *credentials, const char *const *shared_storage);

AgentInfo agents_info(const Agents *agents, const char *name);
AgentsCounts agents_counts(const Agents *agents);

/* A new list of recent handshakes that failed before the peer named a configured host; or NULL. */
GStrv agents_unnamed_failures(const Agents *agents);

/* The listening port, for a caller that asked for port 0. */
int agents_port(const Agents *agents);

/* No callback follows. The memory is freed when the loop next runs. */
void agents_close(Agents *agents);
