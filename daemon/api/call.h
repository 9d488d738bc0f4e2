/*
 * One HTTP request and its reply, as a handler sees them. A handler ends its call exactly once,
 * immediately or later, on the loop's thread. The connection is suspended until then. The call may
 * be freed as soon as it has ended.
 */
#pragma once

#include "daemon/api/params.h"
#include "daemon/doctor/doctor.h"
#include "query/query.h"

#define CALL_MAX_OFFLOADED 4 /* for each listener */

#define MEDIA_JSON "application/json"
#define MEDIA_YAML "application/yaml"

typedef struct {
    unsigned status;
    const char *media_type; /* static */
    GBytes *body;
} Reply;

typedef struct Call Call;
typedef struct Lookup Lookup; /* load.c */
typedef json_t *LoadQuery(Lookup *lookup, GError **error);

typedef struct {
    const char *method;
    const char *path;
    void (*handler)(Call *call);
    bool mutates; /* If so, only the control socket serves it. */
    const Param *params;
    QueryFunc query; /* for handle_query() and handle_place() */
    LoadQuery *load; /* for handle_load() */
    EventType event; /* for the handlers in requests.c */
} Route;

struct Call {
    Loop *loop;
    Doctor *doctor;
    const Route *route;
    const char *path;
    json_t *params; /* checked against the route's table */
    int *offloaded; /* Counts this listener's calls that are on the compute pool. */
    Reply reply;    /* Its body is NULL until the call ends. */
    void (*ended)(Call *call);
};

/* These take ownership of their last argument. Any thread may call them. */
Reply reply_json(json_t *value);
Reply reply_text(const char *media_type, char *text);

Reply reply_error(const GError *error);
Reply reply_busy(const char *message); /* Nothing was done, and the client may retry. */
Reply reply_refusal(unsigned status, const char *code, const char *message);

void call_end(Call *call, Reply reply);
void call_refuse(Call *call, unsigned status, const char *code, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* All that a handler's work on the compute pool may read. */
typedef struct {
    const Route *route;
    json_t *params;
    DaemonConfig *config;
    Snapshot *snapshot; /* NULL unless asked for */
} CallJob;

typedef Reply (*CallWorker)(const CallJob *job);

/* Runs `work` on the compute pool and replies with its result, or as busy if the pool is full. */
void call_offload(Call *call, CallWorker work, bool with_snapshot);
