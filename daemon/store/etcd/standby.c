/*
 * etcd is called in rounds, one at a time, on a worker thread. The leader's round writes the queued
 * commits and renews the etcd lease. A standby's round reads new entries, and campaigns if nobody
 * leads. The loop begins each round, so a daemon whose loop is stuck loses the leadership.
 */
#include "daemon/store/etcd/standby.h"

#include "base/log.h"
#include "base/strings.h"
#include "base/units.h"
#include "daemon/runtime/workers.h"
#include "daemon/store/etcd/access.h"
#include "daemon/store/etcd/identity.h"
#include "daemon/store/etcd/journal.h"
#include "daemon/store/etcd/peers.h"

#define ROUND_MS 500
#define RENEWALS_PER_LEASE 20
#define LEASES_PER_ACCESS_CHECK 6
#define LEASES_PER_PEER_KEY 18 /* The boot id key's lifetime, which must outlast a restart. */
#define PUTS_PER_PEER_KEY 3
#define ALARM_AFTER_MS (3 * SECOND_MS) /* longer than an election within etcd */
#define FINISH_MS (3 * SECOND_MS)

typedef enum {
    ROUND_FOLLOW,
    ROUND_CAMPAIGN,
    ROUND_LEAD,
    ROUND_RESIGN,
} Round;

struct Standby {
    StandbyConfig *config;
    StoreCallbacks callbacks;
    LocalStore local;
    char *identity; /* of the cluster, as last configured */
    Workers *workers;
    uv_timer_t timer;

    Leadership leadership;
    Lease *lease;      /* the local lease of the current or last term */
    char *why_not;     /* as last sent to `leader_state` */
    GStrv machine_ids; /* likewise */
    bool healthy;
    char *rejection; /* why the controller rejected the replica, or NULL */
    bool diverged;   /* The controller may hold changes that etcd does not. */
    int64_t changed_ms;
    int64_t alarm_at_ms; /* if there is a problem */
    bool alarmed;
    int64_t finish_by_ms; /* or 0 */
    bool closed;

    CommitQueue queue; /* `writing` stays the same in each round until it is written. */

    /* While `busy`, the worker thread owns the members below it. */
    bool busy;
    Round round;
    Election election;
    Journal journal;
    HistoryPage *page; /* that the leader offers in this round, or NULL */
    bool written;
    int64_t renew_at_ms;
    int64_t check_access_at_ms;
    int64_t put_machine_ids_at_ms;
    GStrv machine_ids_read; /* in this round, or NULL */
};

/* Repeats periodically and after a failure, because etcd may restart with other settings. */
static bool check_access(Standby *standby, GError **error)
{
    if (lease_clock_ms() < standby->check_access_at_ms)
        return true;
    if (!access_check_members(standby->config, error))
        return false;
    standby->check_access_at_ms =
        lease_clock_ms() + LEASES_PER_ACCESS_CHECK * standby->config->lease_ms;
    return true;
}

static bool put_machine_ids(Standby *standby, GError **error)
{
    int64_t lifetime_ms = LEASES_PER_PEER_KEY * standby->config->lease_ms;
    if (lease_clock_ms() < standby->put_machine_ids_at_ms)
        return true;
    if (!peers_announce(standby->election.etcd, standby->config, lifetime_ms, error))
        return false;
    standby->put_machine_ids_at_ms = lease_clock_ms() + lifetime_ms / PUTS_PER_PEER_KEY;
    return true;
}

static bool exchange_history(Standby *standby, GError **error)
{
    return history_pages_exchange(&standby->election, standby->journal.replica, standby->page,
                                  error);
}

static bool renew(Standby *standby, GError **error)
{
    int64_t now_ms = lease_clock_ms();
    if (now_ms < standby->renew_at_ms)
        return true;
    if (!election_renew(&standby->election, error))
        return false;
    standby->renew_at_ms = now_ms + standby->config->lease_ms / RENEWALS_PER_LEASE;
    if (!check_access(standby, error) || !put_machine_ids(standby, error))
        return false;
    standby->machine_ids_read = peers_list(standby->election.etcd, error);
    return standby->machine_ids_read != NULL;
}

static bool lead(Standby *standby, GError **error)
{
    if (!standby->queue.writing)
        return renew(standby, error) && exchange_history(standby, error);

    /* A failed write skips the renewal, so a leader that cannot write soon loses the leadership. */
    standby->written = journal_append(&standby->journal, standby->queue.writing, error);
    return standby->written && renew(standby, error);
}

/*
 * Campaigns only once the controller has accepted the current state, so that a daemon that cannot
 * lead changes nothing. Then reads again, in case another leader wrote in between.
 */
static bool follow(Standby *standby, GError **error)
{
    Election *election = &standby->election;
    if (!election_resign(election, error) || !election_read_leader(election, error) ||
        !check_access(standby, error) || !journal_read(&standby->journal, error))
        return false;
    if (standby->round != ROUND_CAMPAIGN || standby->journal.replica->advanced)
        return true;
    if (election->leader)
        return put_machine_ids(standby, error) && exchange_history(standby, error);
    return election_campaign(election, error) && journal_read(&standby->journal, error);
}

static bool run_round(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    Standby *standby = data;
    if (standby->round == ROUND_RESIGN)
        return election_resign(&standby->election, error);
    if (standby->round == ROUND_LEAD ? lead(standby, error) : follow(standby, error))
        return true;
    standby->renew_at_ms = standby->check_access_at_ms = standby->put_machine_ids_at_ms = 0;
    return false;
}

static bool update_text(char **held, const char *text)
{
    if (g_strcmp0(*held, text) == 0)
        return false;
    replace_text(held, text);
    return true;
}

static char *why_not_leading(const Leadership *leadership)
{
    if (leadership->leading)
        return NULL;
    g_autofree char *who = leadership->leader ? g_strdup_printf("%s leads", leadership->leader)
                                              : g_strdup("no leader is known");
    return g_strconcat("this placerd is a standby, and ", who, leadership->problem ? "; " : NULL,
                       leadership->problem, NULL);
}

static void send_leader_state(const Standby *standby)
{
    LeaderState state = {standby->why_not, standby->lease, standby->changed_ms,
                         standby->machine_ids};
    standby->callbacks.leader_state(standby->callbacks.data, &state);
}

void standby_announce(Standby *standby)
{
    g_autofree char *why_not = why_not_leading(&standby->leadership);
    if (update_text(&standby->why_not, why_not))
        send_leader_state(standby);
}

static void take_machine_ids(Standby *standby)
{
    g_auto(GStrv) before = standby->machine_ids;
    standby->machine_ids = g_steal_pointer(&standby->machine_ids_read);
    if (!before ||
        !g_strv_equal((const char *const *)before, (const char *const *)standby->machine_ids))
        send_leader_state(standby);
}

/* Raises one alarm for each outage, however its problem changes. */
static void set_problem(Standby *standby, const char *problem)
{
    int64_t now_ms = (int64_t)uv_now(standby->timer.loop);
    if (!standby->leadership.problem)
        standby->alarm_at_ms = now_ms + ALARM_AFTER_MS;
    if (update_text(&standby->leadership.problem, problem))
        log_about(problem ? LEVEL_ERROR : LEVEL_INFO, NULL, NULL, "%s",
                  problem ? problem : "the state in etcd can be used again");

    bool alarming = problem && now_ms >= standby->alarm_at_ms;
    if (alarming != standby->alarmed)
        standby->callbacks.alarm(standby->callbacks.data, problem);
    standby->alarmed = alarming;
}

static void become_leader(Standby *standby)
{
    lease_unref(standby->lease);
    standby->lease = lease_new(standby->election.until_ms);
    standby->leadership.leading = true;
    standby->leadership.terms++;
    commit_queue_begin_write(&standby->queue); /* A term begins with a write, even an empty one. */
    log_info("%s now leads", standby->config->name);
}

static void step_down(Standby *standby, LogLevel level, const char *why)
{
    if (!standby->leadership.leading)
        return;
    lease_end(standby->lease);
    standby->leadership.leading = false;
    standby->diverged = true;
    g_clear_pointer(&standby->leadership.leader, g_free);
    write_batch_free(standby->queue.waiting);
    standby->queue.waiting = write_batch_new();
    log_about(level, NULL, NULL, "%s no longer leads: %s", standby->config->name, why);
    standby_announce(standby);
    commit_queue_answer(&standby->queue, UINT64_MAX, "this placerd no longer leads");
}

static void check_lease(Standby *standby)
{
    if (!lease_check(standby->lease, NULL))
        step_down(standby, LEVEL_WARNING, "its lease was not renewed in time");
    else if (!standby->healthy)
        step_down(standby, LEVEL_WARNING, "it cannot write its state file");
}

static void save_replica(Standby *standby)
{
    g_autoptr(WriteBatch) unsaved = replica_take_unsaved(standby->journal.replica);
    standby->local.save(standby->local.store, unsaved);
}

static void restore(Standby *standby)
{
    g_autoptr(WriteBatch) all = replica_copy(standby->journal.replica);
    g_autoptr(GError) error = NULL;
    standby->diverged = false;
    g_clear_pointer(&standby->rejection, g_free);
    if (!standby->callbacks.loaded(standby->callbacks.data, all->records, &error))
        standby->rejection = g_strconcat("the state in etcd is damaged: ", error->message, NULL);
}

static void after_following(Standby *standby, const GError *error)
{
    const Election *election = &standby->election;
    Replica *replica = standby->journal.replica;
    bool advanced = replica->advanced;
    bool changed = advanced && replica->unsaved->records->len > 0;
    bool won = !error && election->won && standby->healthy && !standby->finish_by_ms;
    replica->advanced = false;
    if (changed)
        standby->changed_ms = (int64_t)uv_now(standby->timer.loop);
    if (changed || won || standby->diverged)
        restore(standby);
    if ((advanced || replica->unsaved->history->len > 0) && !standby->rejection)
        save_replica(standby);

    bool unreachable = g_error_matches(error, PLACER_ERROR, ERROR_FAILED);
    set_problem(standby, error ? error->message : standby->rejection);
    if (won && !standby->rejection)
        become_leader(standby);
    bool known = standby->leadership.leading || (!unreachable && !election->won);
    if (update_text(&standby->leadership.leader, known ? election->leader : NULL) &&
        standby->leadership.leader && !standby->leadership.leading)
        log_info("standing by: %s leads", standby->leadership.leader);
    standby_announce(standby);
}

static void after_leading(Standby *standby, const GError *error)
{
    if (g_error_matches(error, PLACER_ERROR, ERROR_REFUSED))
        step_down(standby, LEVEL_WARNING, error->message);
    else
        set_problem(standby, error ? error->message : NULL);
    lease_extend(standby->lease, standby->election.until_ms);
    check_lease(standby);
    if (standby->machine_ids_read)
        take_machine_ids(standby);
    if (standby->written || standby->journal.replica->unsaved->history->len > 0)
        save_replica(standby);
    if (!standby->written)
        return;
    uint64_t write = commit_queue_end_write(&standby->queue);
    commit_queue_answer(&standby->queue, write, NULL);
}

static void begin_round(Standby *standby);

static void on_round(void *data, Result result G_GNUC_UNUSED, const GError *error)
{
    Standby *standby = data;
    if (standby->closed)
        return;
    if (standby->round == ROUND_LEAD)
        after_leading(standby, error);
    else if (standby->round != ROUND_RESIGN)
        after_following(standby, error);
    standby->busy = false;
    if (!error && standby->leadership.leading && commit_queue_has_unwritten(&standby->queue))
        begin_round(standby);
}

static Round choose_round(const Standby *standby)
{
    if (standby->leadership.leading)
        return ROUND_LEAD;
    if (standby->finish_by_ms)
        return ROUND_RESIGN;
    return standby->healthy && !standby->rejection ? ROUND_CAMPAIGN : ROUND_FOLLOW;
}

/* Not for the retry of a write, which must repeat it exactly. */
static void choose_work(Standby *standby)
{
    Journal *journal = &standby->journal;
    journal->whole |= update_text(&journal->identity, standby->identity);
    if (standby->round != ROUND_LEAD)
        return;
    if (write_batch_is_empty(standby->queue.waiting))
        standby->page = standby->local.next_page(standby->local.store, journal->replica->paged_id);
    else
        commit_queue_begin_write(&standby->queue);
}

static void begin_round(Standby *standby)
{
    if (standby->busy || standby->closed)
        return;
    standby->busy = true;
    standby->written = false;
    standby->round = choose_round(standby);
    g_clear_pointer(&standby->page, history_page_free);
    if (standby->round != ROUND_LEAD)
        commit_queue_end_write(&standby->queue);
    if (!standby->queue.writing)
        choose_work(standby);
    workers_submit(standby->workers,
                   &(JobSpec){.work = run_round, .done = on_round, .data = standby});
}

static void on_timer(uv_timer_t *timer)
{
    check_lease(timer->data);
    begin_round(timer->data);
}

void standby_commit(Standby *standby, const GArray *records, const GArray *history, CommitDone done,
                    void *data)
{
    bool leading = standby->leadership.leading;
    g_autoptr(WriteBatch) local = NULL;
    for (unsigned i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        if (record->local && !local)
            local = write_batch_new();
        if (record->local || leading)
            write_batch_add_record(record->local ? local : standby->queue.waiting, record);
    }
    for (unsigned i = 0; leading && i < history->len; i++)
        write_batch_add_row(standby->queue.waiting, &g_array_index(history, OperationInfo, i));
    if (local)
        standby->local.save(standby->local.store, local);

    if (!commit_queue_wait(&standby->queue, leading ? NULL : "this placerd does not lead", done,
                           data))
        return;
    /* While etcd is failing, only the timer begins rounds. */
    if (!write_batch_is_empty(standby->queue.waiting) && !standby->leadership.problem)
        begin_round(standby);
}

void standby_list_unwritten(const Standby *standby, GPtrArray *unwritten)
{
    if (standby->leadership.leading)
        commit_queue_list(&standby->queue, unwritten);
}

Standby *standby_new(uv_loop_t *loop, const DaemonConfig *config, const StoreCallbacks *callbacks,
                     LocalStore local)
{
    Standby *standby = g_new(Standby, 1);
    *standby = (Standby){
        .config = standby_config_ref(config->store),
        .callbacks = *callbacks,
        .local = local,
        .identity = identity_of_cluster(config),
        .workers = workers_new(loop, 1, 1),
        .leadership.shared = true,
        .lease = lease_new(0),
        .healthy = true,
        .queue = commit_queue_new(),
        .election = {.etcd = etcd_new(config->store), .config = config->store},
        .journal.election = &standby->election,
    };
    uv_timer_init(loop, &standby->timer);
    standby->timer.data = standby;
    return standby;
}

void standby_configure(Standby *standby, const DaemonConfig *config)
{
    g_free(standby->identity);
    standby->identity = identity_of_cluster(config);
}

void standby_start(Standby *standby, Replica *replica)
{
    standby->journal.replica = replica;
    uv_timer_start(&standby->timer, on_timer, 0, ROUND_MS);
}

void standby_set_healthy(Standby *standby, bool healthy)
{
    standby->healthy = healthy;
}

const Leadership *standby_leadership(const Standby *standby)
{
    return &standby->leadership;
}

static bool run_loop_once(Standby *standby)
{
    uv_run(standby->timer.loop, UV_RUN_ONCE);
    return lease_clock_ms() < standby->finish_by_ms;
}

bool standby_finish(Standby *standby)
{
    standby->finish_by_ms = lease_clock_ms() + FINISH_MS;
    while (standby->queue.callbacks.length > 0 && run_loop_once(standby))
        continue;
    step_down(standby, LEVEL_INFO, "it is stopping");
    uv_timer_stop(&standby->timer);
    while (standby->busy && run_loop_once(standby))
        continue;
    begin_round(standby);
    standby->closed = true;
    int64_t left_ms = standby->finish_by_ms - lease_clock_ms();
    standby->busy = !workers_close(standby->workers, MAX(left_ms, 0));
    return !standby->busy;
}

static void on_closed(uv_handle_t *handle)
{
    Standby *standby = handle->data;
    if (standby->busy)
        return;
    g_clear_pointer(&standby->journal.replica, replica_free);
    g_free(standby->journal.identity);
    g_free(standby->journal.lineage);
    g_free(standby->identity);
    g_clear_pointer(&standby->page, history_page_free);
    etcd_free(standby->election.etcd);
    g_free(standby->election.leader);
    commit_queue_clear(&standby->queue);
    g_free(standby->rejection);
    g_free(standby->why_not);
    g_strfreev(standby->machine_ids);
    g_strfreev(standby->machine_ids_read);
    g_free(standby->leadership.leader);
    g_free(standby->leadership.problem);
    lease_unref(standby->lease);
    standby_config_unref(standby->config);
    g_free(standby);
}

void standby_close(Standby *standby)
{
    uv_close((uv_handle_t *)&standby->timer, on_closed);
}
