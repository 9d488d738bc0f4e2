/*
 * One HTTP request and its reply, as a handler sees them. A handler ends its call exactly once,
 * immediately or later, on the loop's thread. The connection is suspended until then. The call may
 * be freed as soon as it has ended.
 */
#pragma once

#include "base/sink.h"
#include "daemon/api/params.h"
#include "daemon/doctor/doctor.h"
#include "query/query.h"

/* For each listener. Each of these holds a snapshot. */
#define CALL_MAX_QUERIES 4
#define CALL_MAX_STREAMS 4

#define MEDIA_JSON "application/json"
#define MEDIA_YAML "application/yaml"

typedef struct Call Call;
typedef struct CallJob CallJob;

/* Writes a long body, on a thread of its own. It must write something, and cannot fail. */
typedef void (*BodyWriter)(const CallJob *job, Sink *sink);

typedef struct {
    unsigned status;
    const char *media_type; /* static */
    GBytes *body;
    BodyWriter write; /* Only a CallWorker may set this, in place of `body`. */
    bool mapped;      /* `body` maps a file, and so takes no memory of its own. */
} Reply;

typedef struct Lookup Lookup; /* load.c */
typedef json_t *LoadQuery(Lookup *lookup, GError **error);

typedef struct {
    const char *method;
    const char *path;
    void (*handler)(Call *call);
    bool mutates; /* If so, only the control socket serves it. */
    const Param *params;
    bool is_order;         /* The history records it; see order.h. */
    size_t max_body_bytes; /* 0 for HTTP_SMALL_BODY_BYTES */
    bool urgent;           /* It takes no time and ends at once, so it skips the queue. */
    QueryFunc query;       /* for handle_query() and handle_place() */
    LoadQuery *load;       /* for handle_load() */
    EventType event;       /* for the handlers in requests.c */
} Route;

/* The last reply to a GET /v1/status without parameters; see status.c. */
typedef struct {
    GBytes *body; /* or NULL */
    int64_t expires_ms;
    uint64_t changes; /* DaemonCounts.changes when it was made */
} CachedStatus;

/* The threads of one listener, so that its clients cannot take those of the other. */
typedef struct {
    Workers *workers;
    int queries;
    int streams;
    bool stopping;
    CachedStatus status;
} CallPool;

struct Call {
    Loop *loop;
    Doctor *doctor;
    const Route *route;
    const char *path;
    json_t *params; /* checked against the route's table */
    char *user;     /* who gave the order, or NULL for any other route */
    CallPool *pool;
    Reply reply;   /* Its status is 0 until the call ends. */
    int stream_fd; /* If the reply has a writer, the pipe that it fills; otherwise -1. */
    void (*ended)(Call *call);
};

/* These take ownership of their last argument. Any thread may call them. */
Reply reply_json(json_t *value);
Reply reply_text(const char *media_type, char *text);

Reply reply_stream(const char *media_type, BodyWriter write);
Reply reply_error(const GError *error);
Reply reply_busy(const char *message); /* Nothing was done, and the client may retry. */
Reply reply_stopping(void);
Reply reply_refusal(unsigned status, const char *code, const char *message);

void call_end(Call *call, Reply reply);
void call_refuse(Call *call, unsigned status, const char *code, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

CallPool call_pool_make(uv_loop_t *loop);

/* Ends the calls that wait for a thread. Returns false if threads were left running. */
bool call_pool_close(CallPool *pool);

/* Work that is too slow for the loop. placerd may stop without waiting, so it must own its data. */
typedef struct {
    const char *lane; /* Tasks wait only for those of the same lane. */
    void (*work)(void *data);
    void (*resume)(Call *call, void *data); /* on the loop's thread, after `work` */
    GDestroyNotify release;                 /* on either thread */
} CallTask;

/* Takes ownership of `data`. If the work cannot be done, ends the call in place of `resume`. */
void call_await(Call *call, const CallTask *task, void *data);

/* All that a query may read. */
struct CallJob {
    const Route *route;
    json_t *params;
    DaemonConfig *config;
    Snapshot *snapshot; /* NULL unless asked for. A CallWorker may set it, for its BodyWriter. */
};

typedef Reply (*CallWorker)(CallJob *job);

/* Runs `work` on a thread and replies with its result, or as busy if there are too many queries. */
void call_offload(Call *call, CallWorker work, bool with_snapshot);

/* Likewise, with a snapshot other than that of the present. It is taken on the loop's thread. */
typedef Snapshot *(*SnapshotSource)(const Call *call, GError **error);
void call_offload_on(Call *call, CallWorker work, SnapshotSource take);
