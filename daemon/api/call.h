/*
 * One request on its way to its reply, as a handler sees it. A handler ends its call exactly once,
 * at once or later, on the loop's thread; the connection sleeps until then. The call may be freed
 * as soon as it has been ended.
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
    int *offloaded; /* how many of its listener's calls are off the loop */
    Reply reply;    /* has no body until the call is ended */
    void (*ended)(Call *call);
};

/* These take over their last argument, and any thread may call them. */
Reply reply_json(json_t *value);
Reply reply_text(const char *media_type, char *text);

Reply reply_error(const GError *error);
Reply reply_busy(const char *message); /* nothing was done, and it may be asked again */
Reply reply_refusal(unsigned status, const char *code, const char *message);

void call_end(Call *call, Reply reply);
void call_refuse(Call *call, unsigned status, const char *code, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* Heavy work on another thread, which sees nothing of the daemon but this. */
typedef struct {
    const Route *route;
    json_t *params;
    DaemonConfig *config;
    Snapshot *snapshot; /* NULL unless asked for */
} CallJob;

typedef Reply (*CallWorker)(const CallJob *job);

/* Ends the call with what `work` returns, or as busy if too many are at work already. */
void call_offload(Call *call, CallWorker work, bool with_snapshot);
