#include "cli/maintain_session.h"

#include "base/strings.h"
#include "cli/client.h"
#include "cli/drain_wait.h"
#include "cli/host_command.h"
#include "cli/show.h"

#include <signal.h>

#define STEP_PATH "/v1/maintain/step"
#define POLL_US (G_USEC_PER_SEC / 2)

/* How long placerd may fail to answer, as while it restarts or a leader is elected. */
#define OUTAGE_TIMEOUT_US (2 * G_TIME_SPAN_MINUTE)

/* One host's turn, as far as this process has seen it. */
typedef struct {
    char *name;
    char *stage; /* these two were last printed */
    char *detail;
    char *since;      /* placerd's time when its drain was first seen, or NULL */
    DrainWait *drain; /* or NULL */
    GPid pid;         /* of its command, or 0 */
    const char *what; /* the name of that command in a message */
    bool ended;       /* placerd has yet to be told the outcome */
    char *failure;
} Turn;

typedef struct {
    Watch *watch;
    const MaintainCommands *commands;
    json_t *answer;
    GPtrArray *turns; /* of Turn, for the hosts that have had one */
    GHashTable *turns_by_name;
} Session;

static volatile sig_atomic_t interrupted;

static void on_signal(int number G_GNUC_UNUSED)
{
    interrupted = true;
}

/* A signal that is ignored, as under nohup, stays so. A second one ends placerctl at once. */
static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = on_signal,
                                     .sa_flags = SA_RESTART | SA_RESETHAND};

    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (signal(numbers[i], SIG_IGN) != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

static void turn_free(void *data)
{
    g_autofree Turn *turn = data;

    g_free(turn->name);
    g_free(turn->stage);
    g_free(turn->detail);
    g_free(turn->since);
    g_free(turn->failure);
    g_clear_pointer(&turn->drain, drain_wait_free);
}

static Turn *obtain_turn(Session *session, const char *name)
{
    Turn *turn = g_hash_table_lookup(session->turns_by_name, name);

    if (turn)
        return turn;
    turn = g_new0(Turn, 1);
    turn->name = g_strdup(name);
    g_ptr_array_add(session->turns, turn);
    g_hash_table_insert(session->turns_by_name, turn->name, turn);
    return turn;
}

static const json_t *maintenance_of(const Session *session)
{
    return json_object_get(session->answer, "maintenance");
}

/* Takes over `params`. */
static bool post_step(Session *session, json_t *params, GError **error)
{
    json_object_set(params, "session", json_object_get(session->answer, "session"));

    g_autoptr(json_t) reply = client_post(session->watch->cli, STEP_PATH, params, error);

    return reply && json_object_update(session->answer, reply) == 0;
}

/* Returns whether any command still runs. One that an interruption has ended has not failed. */
static bool reap_commands(Session *session)
{
    bool running = false;

    for (guint i = 0; i < session->turns->len; i++) {
        Turn *turn = session->turns->pdata[i];
        g_autofree char *failure = NULL;

        if (turn->pid != 0 && host_command_reap(turn->pid, &failure)) {
            turn->pid = 0;
            turn->ended = !failure || !interrupted;
            turn->failure =
                failure && turn->ended ? g_strjoin(" ", turn->what, failure, NULL) : NULL;
        }
        running |= turn->pid != 0;
    }
    return running;
}

static bool send_outcomes(Session *session, GError **error)
{
    for (guint i = 0; i < session->turns->len; i++) {
        Turn *turn = session->turns->pdata[i];

        if (!turn->ended)
            continue;

        json_t *params = json_pack("{s:s}", "host", turn->name);

        json_set_text(params, "error", turn->failure);
        if (!post_step(session, params, error))
            return false;
        turn->ended = false;
        g_clear_pointer(&turn->failure, g_free);
    }
    return true;
}

static bool ask_what_to_do(Session *session, GError **error)
{
    g_auto(GStrv) running = NULL;
    json_t *params = json_object();

    for (guint i = 0; i < session->turns->len; i++) {
        const Turn *turn = session->turns->pdata[i];

        if (turn->pid != 0)
            strings_add(&running, turn->name);
    }
    json_set_texts(params, "running", running);
    return post_step(session, params, error);
}

static void show_turn(const Session *session, Turn *turn, const json_t *host, size_t number)
{
    const Cli *cli = session->watch->cli;
    const char *stage = show_text(host, "stage");
    const char *detail = json_get_text(host, "detail");

    if (g_strcmp0(stage, turn->stage) != 0)
        cli_progress(cli, "%s (%zu of %zu): %s", turn->name, number,
                     json_array_size(json_object_get(maintenance_of(session), "hosts")),
                     show_maintain_stage(host));
    if (detail && g_strcmp0(detail, turn->detail) != 0)
        cli_progress(cli, "%s: %s%s", turn->name, json_get_flag(host, "failed") ? "FAILED: " : "",
                     detail);
    replace_text(&turn->stage, stage);
    replace_text(&turn->detail, detail);
}

static void begin_command(const Session *session, Turn *turn, const json_t *host)
{
    bool is_health = json_has_text(host, "stage", "health");
    HostCommand command = {
        .text = is_health ? session->commands->health : session->commands->exec,
        .host = turn->name,
        .uri = show_text(host, "uri"),
        .reads_input = json_get_integer(maintenance_of(session), "parallel") == 1,
        .output_to_stderr = session->watch->cli->json,
    };
    g_autoptr(GError) error = NULL;

    turn->what = is_health ? "the health command" : "the command";
    if (host_command_start(&command, &turn->pid, &error))
        return;
    turn->ended = true;
    turn->failure = g_strdup_printf("%s could not be run: %s", turn->what, error->message);
}

/* Shows the drain's moves, and fails the host if the drain is blocked. */
static void follow_drain(const Session *session, Turn *turn)
{
    g_autoptr(GError) error = NULL;

    if (!turn->since)
        turn->since = g_strdup(json_get_text(session->answer, "time"));
    if (!turn->drain) {
        g_autoptr(json_t) params = json_deep_copy(session->commands->drain_options);

        json_object_set_new(params, "hosts", json_pack("[s]", turn->name));
        turn->drain = drain_wait_new(session->watch, params, turn->since);
    }
    if (drain_wait_poll(turn->drain, &error))
        return;

    const json_t *first =
        json_array_get(json_object_get(drain_wait_check(turn->drain), "blockers"), 0);

    turn->ended = g_error_matches(error, PLACER_ERROR, ERROR_REFUSED);
    if (turn->ended)
        turn->failure =
            g_strjoin(": ", error->message, first ? show_text(first, "reason") : NULL, NULL);
    g_clear_pointer(&turn->drain, drain_wait_free);
}

/* Commands begin before any drain is polled, since placerd has only just found their hosts empty.
 */
static void act(Session *session)
{
    const json_t *hosts = json_object_get(maintenance_of(session), "hosts");
    g_autoptr(GPtrArray) draining = g_ptr_array_new();
    bool runs = json_has_text(maintenance_of(session), "state", "running");
    size_t number = 0;

    JSON_EACH (host, hosts) {
        const char *name = show_text(host, "name");
        bool at_rest =
            json_has_text(host, "stage", "pending") || json_has_text(host, "stage", "done");

        number++;
        if (at_rest && !g_hash_table_contains(session->turns_by_name, name))
            continue;

        Turn *turn = obtain_turn(session, name);

        show_turn(session, turn, host, number);
        if (!runs || interrupted || json_get_flag(host, "failed") || turn->pid != 0)
            continue;
        if (json_has_text(host, "stage", "draining"))
            g_ptr_array_add(draining, turn);
        else if (json_has_text(host, "stage", "exec") || json_has_text(host, "stage", "health"))
            begin_command(session, turn, host);
    }
    for (guint i = 0; i < draining->len; i++)
        follow_drain(session, draining->pdata[i]);
    if (runs)
        watch_note(session->watch, json_get_text(maintenance_of(session), "detail"));
}

/* Returns once the maintenance no longer runs, or fails if this process can no longer run it. */
static bool follow(Session *session, GError **error)
{
    int64_t answered_us = g_get_monotonic_time();

    while (!interrupted) {
        g_autoptr(GError) failure = NULL;

        reap_commands(session);
        if (send_outcomes(session, &failure) && ask_what_to_do(session, &failure)) {
            answered_us = g_get_monotonic_time();
            act(session);
            if (!json_has_text(maintenance_of(session), "state", "running"))
                return true;
        } else if (g_error_matches(failure, PLACER_ERROR, ERROR_NOT_FOUND)) {
            interrupted = true;
            return error_set(error, ERROR_FAILED, "%s", failure->message);
        } else if (g_get_monotonic_time() - answered_us > OUTAGE_TIMEOUT_US) {
            return error_set(error, ERROR_FAILED,
                             "%s; once a placerd leads, run this again there with --resume",
                             failure->message);
        } else {
            watch_note(session->watch, failure->message);
        }
        g_usleep(POLL_US);
    }
    return true;
}

/* An outage of placerd is no reason to cut a command short, but an interruption is. */
static void finish_commands(Session *session)
{
    bool signalled = false;

    while (reap_commands(session)) {
        for (guint i = 0; interrupted && !signalled && i < session->turns->len; i++) {
            const Turn *turn = session->turns->pdata[i];

            if (turn->pid != 0)
                kill(turn->pid, SIGTERM);
        }
        signalled = interrupted;
        watch_note(session->watch, "waiting for the commands that still run");
        g_usleep(POLL_US);
        /* While placerd hears from this process, nobody can resume and run a command twice at once.
         */
        post_step(session, json_pack("{s:b}", "stopping", true), NULL);
    }
}

static bool check_done(const Session *session, GError **error)
{
    const json_t *maintenance = maintenance_of(session);
    g_autoptr(GString) drained = g_string_new(NULL);

    if (json_has_text(maintenance, "state", "done"))
        return true;
    JSON_EACH (host, json_object_get(maintenance, "hosts")) {
        if (!json_has_text(host, "stage", "pending") && !json_has_text(host, "stage", "done"))
            show_add_note(drained, "%s stays drained", show_text(host, "name"));
    }
    if (json_has_text(maintenance, "state", "cancelled"))
        return error_set(error, ERROR_FAILED, "the maintenance was cancelled");
    show_add_note(drained, "to go on, run this again with --resume");
    return error_set(error, ERROR_FAILED, "%s; %s",
                     json_has_text(maintenance, "state", "failed")
                         ? show_text(maintenance, "detail")
                         : "interrupted",
                     drained->str);
}

bool maintain_session_run(Watch *watch, const MaintainCommands *commands, json_t *answer,
                          GError **error)
{
    g_autoptr(GPtrArray) turns = g_ptr_array_new_with_free_func(turn_free);
    g_autoptr(GHashTable) turns_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    Session session = {watch, commands, answer, turns, turns_by_name};

    catch_signals();

    bool followed = follow(&session, error);

    finish_commands(&session);
    if (send_outcomes(&session, NULL) &&
        json_has_text(maintenance_of(&session), "state", "running"))
        post_step(&session, json_pack("{s:b}", "interrupted", true), NULL);
    return followed && check_done(&session, error);
}
