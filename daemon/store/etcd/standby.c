/*
 * All talk with etcd is in rounds, one at a time, on a thread. The leader's round writes what has
 * gathered and renews the lease; any other's reads the news and, if nobody leads, stands. It is the
 * loop that begins each round, so a daemon whose loop is stuck loses its lease.
 */
#include "daemon/store/etcd/standby.h"

#include "base/units.h"
#include "daemon/runtime/workers.h"
#include "daemon/store/commit_queue.h"
#include "daemon/store/etcd/access.h"
#include "daemon/store/etcd/journal.h"
#include "daemon/store/etcd/peers.h"

#define ROUND_MS 500
#define RENEWALS_PER_LEASE 20
#define LEASES_PER_ACCESS_CHECK 6
#define LEASES_PER_PEER_KEY 18 /* its lifetime, which outlasts a restart */
#define PUTS_PER_PEER_KEY 3
#define FINISH_MS (3 * SECOND_MS)

typedef enum {
    ROUND_FOLLOW,
    ROUND_STAND,
    ROUND_LEAD,
    ROUND_RESIGN,
} Round;

struct Standby {
    StandbyConfig *config;
    StoreCallbacks callbacks;
    void (*keep)(Store *store, const Changes *changes);
    Store *store;
    Workers *workers;
    uv_timer_t timer;

    Leadership leadership;
    Lease *lease;   /* of the present or the last term */
    char *why_not;  /* what `seated` was last told */
    GStrv boot_ids; /* likewise */
    bool fit;
    char *rejection; /* why the controller would not take the replica, or NULL */
    bool strayed;    /* the controller may hold what etcd does not */
    int64_t changed_ms;
    int64_t finish_by_ms; /* or 0 */
    bool closed;

    Changes *waiting;
    Waiters waiters;
    uint64_t writes_begun;

    /* The thread's, while `busy`. */
    bool busy;
    Round round;
    Election election;
    Journal journal;
    Changes *writing; /* or NULL; the same in each round until it is written */
    bool written;
    int64_t renew_at_ms;
    int64_t check_access_at_ms;
    int64_t put_boot_id_at_ms;
    GStrv boot_ids_read; /* in this round, or NULL */
};

/* etcd may be restarted with other settings at any time, so this recurs, and follows a failure. */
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

static bool put_boot_id(Standby *standby, GError **error)
{
    int64_t lifetime_ms = LEASES_PER_PEER_KEY * standby->config->lease_ms;
    if (lease_clock_ms() < standby->put_boot_id_at_ms)
        return true;
    if (!peers_announce(standby->election.etcd, standby->config, lifetime_ms, error))
        return false;
    standby->put_boot_id_at_ms = lease_clock_ms() + lifetime_ms / PUTS_PER_PEER_KEY;
    return true;
}

static bool lead(Standby *standby, GError **error)
{
    /* Without a renewal after a failed write, a leader that cannot write is soon none. */
    if (standby->writing) {
        standby->written = journal_append(&standby->journal, standby->writing, error);
        if (!standby->written)
            return false;
    }
    int64_t now_ms = lease_clock_ms();
    if (now_ms < standby->renew_at_ms)
        return true;
    if (!election_renew(&standby->election, error))
        return false;
    standby->renew_at_ms = now_ms + standby->config->lease_ms / RENEWALS_PER_LEASE;
    if (!check_access(standby, error) || !put_boot_id(standby, error))
        return false;
    standby->boot_ids_read = peers_list(standby->election.etcd, error);
    return standby->boot_ids_read != NULL;
}

/*
 * It stands only on a state that the controller has taken, so as to touch nothing unless it can
 * lead. It then reads again, so as to miss nothing that another leader wrote meanwhile.
 */
static bool follow(Standby *standby, GError **error)
{
    Election *election = &standby->election;
    if (!election_resign(election, error) || !election_look(election, error) ||
        !check_access(standby, error) || !journal_read(&standby->journal, error))
        return false;
    if (standby->round != ROUND_STAND || standby->journal.replica->moved)
        return true;
    if (election->leader)
        return put_boot_id(standby, error);
    return election_stand(election, error) && journal_read(&standby->journal, error);
}

static bool run_round(Job *job G_GNUC_UNUSED, void *data, GError **error)
{
    Standby *standby = data;
    if (standby->round == ROUND_RESIGN)
        return election_resign(&standby->election, error);
    if (standby->round == ROUND_LEAD ? lead(standby, error) : follow(standby, error))
        return true;
    standby->check_access_at_ms = standby->put_boot_id_at_ms = 0;
    return false;
}

static bool replace(char **held, const char *text)
{
    if (g_strcmp0(*held, text) == 0)
        return false;
    g_free(*held);
    *held = g_strdup(text);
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

static void tell_seat(const Standby *standby)
{
    Seat seat = {standby->why_not, standby->lease, standby->changed_ms, standby->boot_ids};
    standby->callbacks.seated(standby->callbacks.data, &seat);
}

void standby_announce(Standby *standby)
{
    g_autofree char *why_not = why_not_leading(&standby->leadership);
    if (replace(&standby->why_not, why_not))
        tell_seat(standby);
}

static void take_boot_ids(Standby *standby)
{
    g_auto(GStrv) before = standby->boot_ids;
    standby->boot_ids = g_steal_pointer(&standby->boot_ids_read);
    if (!before ||
        !g_strv_equal((const char *const *)before, (const char *const *)standby->boot_ids))
        tell_seat(standby);
}

static void set_problem(Standby *standby, const char *problem)
{
    if (!replace(&standby->leadership.problem, problem))
        return;
    if (problem)
        log_error("%s", problem);
    else
        log_info("the state in etcd can be used again");
}

static void take_office(Standby *standby)
{
    lease_unref(standby->lease);
    standby->lease = lease_new(standby->election.until_ms);
    standby->leadership.leading = true;
    standby->leadership.terms++;
    standby->writing = changes_new(); /* the term's first entry does not wait for news */
    standby->writes_begun++;
    log_info("%s now leads", standby->config->name);
}

static void step_down(Standby *standby, LogLevel level, const char *why)
{
    if (!standby->leadership.leading)
        return;
    lease_end(standby->lease);
    standby->leadership.leading = false;
    standby->strayed = true;
    g_clear_pointer(&standby->leadership.leader, g_free);
    changes_free(standby->waiting);
    standby->waiting = changes_new();
    log_about(level, NULL, NULL, "%s no longer leads: %s", standby->config->name, why);
    standby_announce(standby);
    waiters_answer(&standby->waiters, UINT64_MAX, "this placerd no longer leads");
}

static void check_lease(Standby *standby)
{
    if (!lease_check(standby->lease, NULL))
        step_down(standby, LEVEL_WARNING, "its lease was not renewed in time");
    else if (!standby->fit)
        step_down(standby, LEVEL_WARNING, "it cannot write its state file");
}

static void keep_news(Standby *standby)
{
    g_autoptr(Changes) news = replica_take_news(standby->journal.replica);
    standby->keep(standby->store, news);
}

static void restore(Standby *standby)
{
    g_autoptr(Changes) all = replica_copy(standby->journal.replica);
    g_autoptr(GError) error = NULL;
    standby->strayed = false;
    g_clear_pointer(&standby->rejection, g_free);
    if (!standby->callbacks.loaded(standby->callbacks.data, all->records, &error))
        standby->rejection = g_strconcat("the state in etcd is damaged: ", error->message, NULL);
}

static void after_following(Standby *standby, const GError *error)
{
    const Election *election = &standby->election;
    Replica *replica = standby->journal.replica;
    bool moved = replica->moved;
    bool changed = moved && replica->news->records->len > 0;
    bool won = !error && election->won && standby->fit && !standby->finish_by_ms;
    replica->moved = false;
    if (changed)
        standby->changed_ms = (int64_t)uv_now(standby->timer.loop);
    if (changed || won || standby->strayed)
        restore(standby);
    if (moved && !standby->rejection)
        keep_news(standby);

    bool unreachable = g_error_matches(error, PLACER_ERROR, ERROR_FAILED);
    set_problem(standby, error ? error->message : standby->rejection);
    if (won && !standby->rejection)
        take_office(standby);
    bool known = standby->leadership.leading || (!unreachable && !election->won);
    if (replace(&standby->leadership.leader, known ? election->leader : NULL) &&
        standby->leadership.leader && !standby->leadership.leading)
        log_info("standing by, for %s leads", standby->leadership.leader);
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
    if (standby->boot_ids_read)
        take_boot_ids(standby);
    if (!standby->written)
        return;
    keep_news(standby);
    g_clear_pointer(&standby->writing, changes_free);
    waiters_answer(&standby->waiters, standby->writes_begun, NULL);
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
    if (!error && standby->leadership.leading &&
        (standby->writing || !changes_are_empty(standby->waiting)))
        begin_round(standby);
}

static Round choose_round(const Standby *standby)
{
    if (standby->leadership.leading)
        return ROUND_LEAD;
    if (standby->finish_by_ms)
        return ROUND_RESIGN;
    return standby->fit && !standby->rejection ? ROUND_STAND : ROUND_FOLLOW;
}

static void begin_round(Standby *standby)
{
    if (standby->busy || standby->closed)
        return;
    standby->busy = true;
    standby->written = false;
    standby->round = choose_round(standby);
    if (standby->round != ROUND_LEAD) {
        g_clear_pointer(&standby->writing, changes_free);
    } else if (!standby->writing && !changes_are_empty(standby->waiting)) {
        standby->writing = standby->waiting;
        standby->waiting = changes_new();
        standby->writes_begun++;
    }
    workers_submit(standby->workers,
                   &(JobSpec){.work = run_round, .done = on_round, .data = standby});
}

static void on_timer(uv_timer_t *timer)
{
    check_lease(timer->data);
    begin_round(timer->data);
}

void standby_commit(Standby *standby, const GArray *records, const GArray *history, StoreDone done,
                    void *data)
{
    bool leading = standby->leadership.leading;
    g_autoptr(Changes) local = NULL;
    for (unsigned i = 0; i < records->len; i++) {
        const Record *record = &g_array_index(records, Record, i);
        if (record->local && !local)
            local = changes_new();
        if (record->local || leading)
            changes_add_record(record->local ? local : standby->waiting, record);
    }
    for (unsigned i = 0; leading && i < history->len; i++)
        changes_add_row(standby->waiting, &g_array_index(history, OperationInfo, i));
    if (local)
        standby->keep(standby->store, local);

    bool own_write = !changes_are_empty(standby->waiting);
    if (waiters_are_none(&standby->waiters) && (!leading || (!own_write && !standby->writing))) {
        done(data, leading ? NULL : "this placerd does not lead");
        return;
    }
    waiters_add(&standby->waiters, standby->writes_begun + own_write, done, data);
    /* While etcd is in trouble, the timer is often enough. */
    if (own_write && !standby->leadership.problem)
        begin_round(standby);
}

void standby_list_unwritten(const Standby *standby, GPtrArray *unwritten)
{
    if (standby->leadership.leading && standby->writing)
        g_ptr_array_add(unwritten, standby->writing);
    g_ptr_array_add(unwritten, standby->waiting);
}

Standby *standby_new(uv_loop_t *loop, StandbyConfig *config, const StoreCallbacks *callbacks,
                     void (*keep)(Store *store, const Changes *changes), Store *store)
{
    Standby *standby = g_new(Standby, 1);
    *standby = (Standby){
        .config = standby_config_ref(config),
        .callbacks = *callbacks,
        .keep = keep,
        .store = store,
        .workers = workers_new(loop, 1, 1),
        .leadership.shared = true,
        .lease = lease_new(0),
        .fit = true,
        .waiting = changes_new(),
        .election = {.etcd = etcd_new(config), .config = config},
        .journal.election = &standby->election,
    };
    uv_timer_init(loop, &standby->timer);
    standby->timer.data = standby;
    return standby;
}

void standby_start(Standby *standby, Replica *replica)
{
    standby->journal.replica = replica;
    uv_timer_start(&standby->timer, on_timer, 0, ROUND_MS);
}

void standby_set_fit(Standby *standby, bool fit)
{
    standby->fit = fit;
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
    while (!waiters_are_none(&standby->waiters) && run_loop_once(standby))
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
    etcd_free(standby->election.etcd);
    g_free(standby->election.leader);
    g_clear_pointer(&standby->writing, changes_free);
    changes_free(standby->waiting);
    g_free(standby->rejection);
    g_free(standby->why_not);
    g_strfreev(standby->boot_ids);
    g_strfreev(standby->boot_ids_read);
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
