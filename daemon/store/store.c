#include "daemon/store/store.h"

#include "base/strings.h"
#include "base/units.h"
#include "codec/cluster_file.h"
#include "daemon/runtime/workers.h"
#include "daemon/store/etcd/standby.h"
#include "daemon/store/saved_plans.h"
#include "daemon/store/state_db.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#define RETRY_MS (2 * SECOND_MS)
#define PRUNE_EVERY_MS HOUR_MS
#define FINISH_MS (5 * SECOND_MS)
#define SAVE_PLAN_MS MINUTE_MS
#define DB_LANE "state.db"

struct Store {
    DaemonConfig *config;
    int lock_fd;
    StoreCallbacks callbacks;
    StateDb *db; /* NULL until it is open */
    bool loaded;
    Standby *standby; /* NULL unless the state is shared */
    Workers *workers;
    uv_timer_t timer;

    char *problem;
    bool given_up; /* nothing more will be written */
    bool stuck;    /* a thread may still be using the store */

    CommitQueue queue; /* A failed write goes back to it, and is retried every RETRY_MS. */
    int64_t next_prune_ms;

    /* These are fixed during a write. */
    Instant write_began;
    int64_t keep_history_ms; /* 0 means no pruning. */
};

static void set_problem(Store *store, const char *problem)
{
    if (g_strcmp0(problem, store->problem) == 0)
        return;
    replace_text(&store->problem, problem);
    if (store->standby)
        standby_set_healthy(store->standby, !problem);
    store->callbacks.health(store->callbacks.data, problem);
}

static void on_retry(uv_timer_t *timer);

static void handle_failure(Store *store, const GError *error)
{
    bool damaged = g_error_matches(error, PLACER_ERROR, ERROR_INVALID);
    store->given_up = damaged || g_error_matches(error, PLACER_ERROR, ERROR_REFUSED);
    if (!store->given_up)
        uv_timer_start(&store->timer, on_retry, RETRY_MS, 0);
    g_autofree char *problem = g_strconcat(
        error->message,
        damaged ? "; stop placerd, move state.db* to another folder, and put a file from "
                  "\"placerctl backup\" in place of state.db, or none to start afresh"
                : NULL,
        NULL);
    set_problem(store, problem);
    commit_queue_answer(&store->queue, UINT64_MAX, problem);
}

static bool run_write(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    const Store *store = data;
    if (!state_db_write(store->db, store->queue.writing, store->write_began, error))
        return false;
    g_autoptr(GError) failure = NULL;
    if (store->keep_history_ms &&
        !state_db_prune(store->db, store->keep_history_ms, store->write_began, &failure))
        log_warning("cannot prune the history: %s", failure->message);
    return true;
}

static void begin_write(Store *store);

static void on_written(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    Store *store = data;
    if (store->given_up)
        return;
    if (error) {
        commit_queue_undo_write(&store->queue);
        handle_failure(store, error);
        return;
    }
    uint64_t write = commit_queue_end_write(&store->queue);
    begin_write(store);
    set_problem(store, NULL);
    commit_queue_answer(&store->queue, write, NULL);
}

static void begin_write(Store *store)
{
    if (store->queue.writing || write_batch_is_empty(store->queue.waiting))
        return;
    commit_queue_begin_write(&store->queue);

    int64_t now_ms = uv_now(store->timer.loop);
    store->write_began = (Instant){.ms = now_ms, .wall_ms = g_get_real_time() / 1000};
    store->keep_history_ms = 0;
    if (now_ms >= store->next_prune_ms) {
        store->next_prune_ms = now_ms + PRUNE_EVERY_MS;
        store->keep_history_ms = store->config->keep_history_ms;
    }
    workers_submit(
        store->workers,
        &(JobSpec){.lane = DB_LANE, .work = run_write, .done = on_written, .data = store});
}

/* Queues a write to state.db that has no callback. */
static void save_local(Store *store, const WriteBatch *batch)
{
    if (!store->loaded || store->given_up)
        return;
    write_batch_add(store->queue.waiting, batch->records, batch->history);
    if (!store->problem)
        begin_write(store);
}

static HistoryPage *next_page(Store *store, int64_t from_id)
{
    return commit_queue_has_unwritten(&store->queue) ? NULL : history_page_next(store->db, from_id);
}

void store_commit(Store *store, const GArray *records, const GArray *history, CommitDone done,
                  void *data)
{
    if (store->standby) {
        standby_commit(store->standby, records, history, done, data);
        return;
    }
    if (store->loaded && !store->given_up)
        write_batch_add(store->queue.waiting, records, history);
    if (commit_queue_wait(&store->queue, store->problem, done, data) && !store->problem)
        begin_write(store);
}

/* Hides the bookmark from the controller. Without etcd, also deletes it: the state is now local. */
static void remove_bookmark(Store *store, GArray *records)
{
    for (unsigned i = records->len; i-- > 0;) {
        char *key = g_array_index(records, Record, i).key;
        if (!g_str_equal(key, REPLICA_BOOKMARK_KEY))
            continue;
        if (!store->standby)
            write_batch_add_record(store->queue.waiting, &(Record){.key = key});
        g_array_remove_index(records, i);
    }
}

static Replica *read_replica(const Store *store, const GArray *records)
{
    Replica *replica = replica_new(records);
    g_autoptr(GArray) rows = history_array_new();
    g_autoptr(GError) error = NULL;
    if (state_db_history(store->db, &(HistoryFilter){.limit = REPLICA_MAX_ROWS}, rows, &error))
        replica_add_saved_rows(replica, rows);
    else
        log_warning("cannot share the earlier history: %s", error->message);
    return replica;
}

static bool load(Store *store, GError **error)
{
    g_autoptr(GArray) records = record_array_new();
    g_autoptr(GError) failure = NULL;
    store->db = state_db_open(store->config->state_dir, records, error);
    if (!store->db)
        return false;
    g_autoptr(Replica) replica = store->standby ? read_replica(store, records) : NULL;
    remove_bookmark(store, records);
    store->loaded = true; /* Otherwise the callback's own commits would be dropped. */
    store->loaded = store->callbacks.loaded(store->callbacks.data, records, &failure);
    if (store->loaded && replica)
        standby_start(store->standby, g_steal_pointer(&replica));
    return store->loaded || error_set(error, ERROR_INVALID, "the state in %s is damaged: %s",
                                      store->config->state_dir, failure->message);
}

static void on_retry(uv_timer_t *timer)
{
    Store *store = timer->data;
    g_autoptr(GError) error = NULL;
    if (!store->db && !load(store, &error))
        handle_failure(store, error);
    else if (write_batch_is_empty(store->queue.waiting))
        set_problem(store, NULL);
    else
        begin_write(store);
}

/* Locks the directory itself, which works on a full disk. The lock ends with the process. */
static int lock_directory(const char *path, GError **error)
{
    int fd =
        g_mkdir_with_parents(path, 0750) == 0 ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0) {
        error_set(error, ERROR_FAILED, "cannot use state_dir %s: %s", path, g_strerror(errno));
        return -1;
    }
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        return fd;
    if (errno == EWOULDBLOCK)
        error_set(error, ERROR_REFUSED, "another placerd is using %s", path);
    else
        error_set(error, ERROR_FAILED, "cannot lock %s: %s", path, g_strerror(errno));
    close(fd);
    return -1;
}

Store *store_open(uv_loop_t *loop, DaemonConfig *config, const StoreCallbacks *callbacks,
                  GError **error)
{
    int lock_fd = lock_directory(config->state_dir, error);
    if (lock_fd < 0)
        return NULL;
    Store *store = g_new(Store, 1);
    *store = (Store){
        .config = daemon_config_ref(config),
        .lock_fd = lock_fd,
        .callbacks = *callbacks,
        .workers = workers_new(loop, 2, 1),
        .queue = commit_queue_new(),
    };
    uv_timer_init(loop, &store->timer);
    store->timer.data = store;
    if (config->store)
        store->standby =
            standby_new(loop, config, callbacks, (LocalStore){save_local, next_page, store});
    return store;
}

bool store_load(Store *store, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (store->standby)
        standby_announce(store->standby);
    if (load(store, &failure))
        return true;
    if (failure->code != ERROR_REFUSED) {
        handle_failure(store, failure);
        return true;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

void store_configure(Store *store, DaemonConfig *config)
{
    daemon_config_ref(config);
    daemon_config_unref(store->config);
    store->config = config;
    if (store->standby)
        standby_configure(store->standby, config);
}

const char *store_why_not_loaded(const Store *store)
{
    return store->loaded ? NULL : store->problem;
}

const char *store_problem(const Store *store)
{
    return store->problem;
}

const Leadership *store_leadership(const Store *store)
{
    static const Leadership alone = {.leading = true};
    return store->standby ? standby_leadership(store->standby) : &alone;
}

static void on_out_of_time(uv_timer_t *timer)
{
    Store *store = timer->data;
    store->given_up = true;
    uv_stop(timer->loop);
}

bool store_finish(Store *store)
{
    bool idle = !store->standby || standby_finish(store->standby);
    if (!store->given_up)
        begin_write(store);
    uv_timer_start(&store->timer, on_out_of_time, FINISH_MS, 0);
    while (store->queue.writing && !store->given_up)
        uv_run(store->timer.loop, UV_RUN_ONCE);
    uv_timer_stop(&store->timer);

    store->given_up = true;
    if (commit_queue_has_unwritten(&store->queue))
        log_warning("the latest changes could not be stored");
    commit_queue_answer(&store->queue, UINT64_MAX, "placerd is stopping");
    store->stuck = !workers_close(store->workers, SECOND_MS);
    return idle && !store->stuck;
}

static void on_closed(uv_handle_t *handle)
{
    Store *store = handle->data;
    if (store->stuck)
        return;
    if (store->db)
        state_db_close(store->db);
    close(store->lock_fd);
    commit_queue_clear(&store->queue);
    daemon_config_unref(store->config);
    g_free(store->problem);
    g_free(store);
}

void store_close(Store *store)
{
    g_clear_pointer(&store->standby, standby_close);
    uv_close((uv_handle_t *)&store->timer, on_closed);
}

static int oldest_first(const void *left, const void *right)
{
    const OperationInfo *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

GArray *store_history(Store *store, const HistoryFilter *filter, GError **error)
{
    if (!store->db) {
        error_set(error, ERROR_FAILED, "%s", store->problem);
        return NULL;
    }
    g_autoptr(GPtrArray) unwritten = g_ptr_array_new();
    commit_queue_list(&store->queue, unwritten);
    if (store->standby)
        standby_list_unwritten(store->standby, unwritten);

    /* Read extra rows, because an unwritten version of a row may no longer match the filter. */
    HistoryFilter wider = *filter;
    for (unsigned i = 0; wider.limit > 0 && i < unwritten->len; i++) {
        const WriteBatch *batch = unwritten->pdata[i];
        wider.limit = (int)MIN((int64_t)wider.limit + batch->history->len, INT_MAX);
    }

    g_autoptr(GArray) rows = history_array_new();
    g_autoptr(GError) failure = NULL;
    if (!state_db_history(store->db, &wider, rows, &failure)) {
        error_set(error, ERROR_FAILED, "%s", failure->message);
        return NULL;
    }
    for (unsigned i = 0; i < unwritten->len; i++)
        write_batch_overlay(unwritten->pdata[i], filter, rows);
    g_array_sort(rows, oldest_first);
    if (filter->limit > 0 && (int)rows->len > filter->limit)
        g_array_remove_range(rows, 0, rows->len - filter->limit);
    return g_steal_pointer(&rows);
}

typedef struct {
    StateDb *db;
    GBytes *copy;
    BackupDone done;
    void *data;
} Backup;

static bool run_backup(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    Backup *backup = data;
    backup->copy = state_db_backup(backup->db, error);
    return backup->copy != NULL;
}

static void on_backed_up(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    const Backup *backup = data;
    g_autoptr(GError) failure = NULL;
    if (error)
        error_set(&failure, ERROR_FAILED, "cannot back up the state: %s", error->message);
    backup->done(backup->data, error ? NULL : backup->copy, failure);
}

static void backup_free(void *data)
{
    g_bytes_unref(((Backup *)data)->copy);
    g_free(data);
}

void store_backup(Store *store, BackupDone done, void *data)
{
    Backup backup = {.db = store->db, .done = done, .data = data};
    if (!store->loaded || store->given_up) {
        g_autoptr(GError) error = g_error_new_literal(
            PLACER_ERROR, ERROR_FAILED, store->problem ? store->problem : "placerd is stopping");
        on_backed_up(&backup, RESULT_REFUSED, error);
        return;
    }
    workers_submit(store->workers, &(JobSpec){.lane = DB_LANE,
                                              .work = run_backup,
                                              .done = on_backed_up,
                                              .release = backup_free,
                                              .data = g_memdup2(&backup, sizeof backup)});
}

typedef struct {
    DaemonConfig *config;
    int64_t plan_id;
    Snapshot *snapshot;
} SavedPlan;

static bool write_saved_plan(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    const SavedPlan *saved = data;
    g_autofree char *text = cluster_file_write(saved->snapshot, SYNTAX_YAML);
    return saved_plans_write(saved->config->state_dir, saved->plan_id, text,
                             saved->config->keep_plans, SAVED_PLANS_MAX_BYTES, error);
}

static void on_plan_saved(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    const SavedPlan *saved = data;
    if (error)
        log_warning("cannot keep the snapshot of plan %" PRId64 ": %s", saved->plan_id,
                    error->message);
}

static void saved_plan_free(void *data)
{
    SavedPlan *saved = data;
    daemon_config_unref(saved->config);
    snapshot_unref(saved->snapshot);
    g_free(saved);
}

void store_save_plan(Store *store, int64_t plan_id, Snapshot *snapshot)
{
    if (store->problem || store->config->keep_plans == 0)
        return;
    SavedPlan saved = {daemon_config_ref(store->config), plan_id, snapshot_ref(snapshot)};
    workers_submit(store->workers, &(JobSpec){.lane = "the disk",
                                              .timeout_ms = SAVE_PLAN_MS,
                                              .work = write_saved_plan,
                                              .done = on_plan_saved,
                                              .release = saved_plan_free,
                                              .data = g_memdup2(&saved, sizeof saved)});
}
