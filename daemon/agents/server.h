/*
 * The server that agents connect to. It admits a peer whose certificate is trusted and names the
 * configured host that it claims to be, and turns what it sends into Reports. It logs arrivals,
 * departures, refusals and certificates near their end itself. All calls and callbacks are on the
 * loop's thread, and a callback must not call agents_reload() or agents_close().
 */
#pragma once

#include "model/report.h"
#include "net/credentials.h"

#include <uv.h>

typedef struct Agents Agents;

typedef struct {
    /* Whether `host` is in the configuration. */
    bool (*is_host)(void *data, const char *host);

    /* The callee owns `report`, whose sampled_ms is on uv_now()'s clock and never goes back. */
    void (*report)(void *data, const char *host, Report *report);

    void *data;
} AgentsCallbacks;

/* What is known of a host's agent. The strings are good until the loop next runs. */
typedef struct {
    bool connected;
    const char *version;          /* of its latest connection, or NULL if it has had none */
    const char *address;          /* likewise */
    int64_t certificate_expiry_s; /* likewise, since 1970; or 0 */
    const char *problem;          /* why it is not reporting, if that is known; or NULL */
} AgentInfo;

typedef struct {
    int connected;
    uint64_t reports;
    uint64_t refusals; /* peers turned away, and agents dropped for what they sent */
} AgentsCounts;

/*
 * Listens on `listen`, which is ADDRESS:PORT (see net/address.h), and raises the process's limit on
 * open files as far as it may. Takes its own reference to `credentials` and copies the rest.
 */
Agents *agents_listen(uv_loop_t *loop, const char *listen, Credentials *credentials,
                      const char *const *shared_storage, const AgentsCallbacks *callbacks,
                      GError **error);

/*
 * Call once is_host() answers for the new configuration. Agents of hosts that have gone are dropped
 * at once, and the others' certificates are checked again before their next report counts.
 */
void agents_reload(Agents *agents, Credentials *credentials, const char *const *shared_storage);

AgentInfo agents_info(const Agents *agents, const char *name);
AgentsCounts agents_counts(const Agents *agents);

/* The port that it listens on, which is of interest when 0 was asked for. */
int agents_port(const Agents *agents);

/* No callback follows. The memory is freed as the loop runs on. */
void agents_close(Agents *agents);
