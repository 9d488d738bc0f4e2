/* placerctl maintain: drains hosts in turn, and runs a command for each while it is empty. */
#include "cli/client.h"
#include "cli/maintain_session.h"
#include "cli/query.h"
#include "cli/request.h"
#include "cli/show.h"
#include "control/interface/maintenance.h"

typedef struct {
    char *exec;
    char *health;
    char *group;
    GStrv labels;
    gboolean all;
    char *parallel;
    char *timeout;
    gboolean reboot;
    gboolean stopped;
    gboolean copy_storage;
    gboolean check;
    gboolean resume;
    gboolean cancel;
    CliQuery query;
} Options;

static int count_selections(const Cli *cli, const Options *options)
{
    return (cli->word_count > 0) + (options->group != NULL) + (options->labels != NULL) +
           options->all;
}

/* An empty command is usually an unset variable, and would pass for success on every host. */
static bool is_blank(const char *command)
{
    return command && !command[strspn(command, " \t\n")];
}

static bool check_usage(const Cli *cli, const Options *options, GError **error)
{
    int selections = count_selections(cli, options);

    if (options->check + options->resume + options->cancel > 1)
        return cli_misuse(cli, error, "expected only one of --check, --resume and --cancel");
    if (options->query.cluster && !options->check)
        return cli_misuse(cli, error, "--cluster needs --check");
    if (options->cancel)
        return (selections == 0 && !options->exec) ||
               cli_misuse(cli, error, "--cancel takes no hosts and no command");
    if (selections > 1 || (selections == 0 && !options->resume))
        return cli_misuse(cli, error, "expected hosts, or one of --group, --label and --all");
    if (!options->exec && !options->check)
        return cli_misuse(cli, error, "expected --exec COMMAND%s",
                          options->resume ? ", since placerd stores no command" : "");
    if (is_blank(options->exec) || is_blank(options->health))
        return cli_misuse(cli, error, "--%s is empty", is_blank(options->exec) ? "exec" : "health");
    return cli_read_duration("--report-timeout", options->timeout, &(int64_t){0}, error);
}

static json_t *drain_options(const Options *options)
{
    json_t *params = json_object();

    json_set_flag(params, "stopped", options->stopped);
    json_set_flag(params, "copy_storage", options->copy_storage);
    return params;
}

static json_t *fetch_check(const Cli *cli, const Options *options, GError **error)
{
    g_autoptr(json_t) params = drain_options(options);

    json_set_texts(params, "hosts", cli->word_count > 0 ? cli->words : NULL);
    json_set_text(params, "group", options->group);
    json_set_texts(params, "label", options->labels);
    json_set_flag(params, "all", options->all);
    return options->query.cluster
               ? cli_query_run(cli, &options->query, NULL, query_maintenance, params, error)
               : client_post(cli, "/v1/maintain/check", json_incref(params), error);
}

static bool pass_check(const Cli *cli, const json_t *check, GError **error)
{
    const json_t *blockers = json_object_get(check, "blockers");
    const json_t *first = json_array_get(blockers, 0);
    size_t count = json_array_size(json_object_get(check, "hosts"));
    size_t short_count = 0;

    if (first && !cli->json)
        show_blockers(blockers);
    if (first)
        return error_set(error, ERROR_REFUSED,
                         "no host was touched, because %s cannot be drained: %s",
                         show_text(first, "host"), show_text(first, "reason"));
    JSON_EACH (host, json_object_get(check, "hosts"))
        short_count += !json_get_flag(host, "keeps_failover");
    cli_progress(cli, "Checked %zu host%s: each can be drained.", count,
                 show_plural((int64_t)count));
    if (short_count > 0)
        output_note("warning: failover capacity will be short during the turn of %zu host%s",
                    short_count, show_plural((int64_t)short_count));
    return true;
}

/* A placerctl that was killed could not say so, and placerd takes a moment to notice. */
static bool await_interruption(Watch *watch, GError **error)
{
    int64_t end_us =
        g_get_monotonic_time() + (MAINTENANCE_CLIENT_TIMEOUT_MS + 2 * SECOND_MS) * 1000;

    do {
        g_autoptr(json_t) status = client_get(watch->cli, "/v1/status", NULL, error);

        if (!json_has_text(json_object_get(status, "maintenance"), "state", "running"))
            return status;
        watch_note(watch, "waiting to see whether the placerctl that ran it has gone");
    } while (g_get_monotonic_time() < end_us && watch_pause(watch, error));
    return true;
}

static bool add_hosts(const Cli *cli, const Options *options, json_t *params, GError **error)
{
    g_autoptr(json_t) check = fetch_check(cli, options, error);

    /* While a host of the maintenance is out of service, the others' drains may well not fit. */
    if (!check || (!options->resume && !pass_check(cli, check, error)))
        return false;

    json_t *names = json_array();

    JSON_EACH (host, json_object_get(check, "hosts"))
        json_array_append(names, json_object_get(host, "name"));
    return json_object_set_new(params, "hosts", names) == 0;
}

static json_t *begin(Watch *watch, const Options *options, GError **error)
{
    const Cli *cli = watch->cli;
    g_autoptr(json_t) params = drain_options(options);

    json_set_flag(params, "resume", options->resume);
    json_set_flag(params, "reboot", options->reboot);
    json_set_flag(params, "health", options->health);
    json_set_text(params, "timeout", options->timeout);
    if (!cli_set_number(params, "parallel", options->parallel, error) ||
        (options->resume && !await_interruption(watch, error)) ||
        (count_selections(cli, options) > 0 && !add_hosts(cli, options, params, error)))
        return NULL;
    return client_order(cli, "/v1/maintain", json_incref(params), error);
}

static bool maintain(Watch *watch, const Options *options, GError **error)
{
    g_autoptr(json_t) answer = begin(watch, options, error);
    g_autoptr(json_t) for_drains = drain_options(options);
    MaintainCommands commands = {options->exec, options->health, for_drains};

    if (!answer)
        return false;

    bool done = maintain_session_run(watch, &commands, answer, error);
    size_t count =
        json_array_size(json_object_get(json_object_get(answer, "maintenance"), "hosts"));

    json_object_del(answer, "session");
    if (watch->cli->json)
        output_json(answer);
    if (done)
        cli_progress(watch->cli, "Done: %zu host%s.", count, show_plural((int64_t)count));
    return done;
}

static bool only_check(const Cli *cli, const Options *options, GError **error)
{
    g_autoptr(json_t) check = fetch_check(cli, options, error);

    if (check && cli->json)
        output_json(check);
    return check && pass_check(cli, check, error);
}

static bool run(Cli *cli, GError **error)
{
    g_auto(Watch) watch = {.wait = TRUE};
    Options o = {0};
    const GOptionEntry entries[] = {
        {"exec", 0, 0, G_OPTION_ARG_STRING, &o.exec, "Run this for each host, once it is empty",
         "COMMAND"},
        {"health", 0, 0, G_OPTION_ARG_STRING, &o.health,
         "Run this once the host reports again; it must succeed", "COMMAND"},
        {"group", 0, 0, G_OPTION_ARG_STRING, &o.group, "Take the hosts of this group", "NAME"},
        {"label", 0, 0, G_OPTION_ARG_STRING_ARRAY, &o.labels,
         "Take the hosts with this label; repeatable", "KEY=VALUE"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &o.all, "Take every host that is not excluded", NULL},
        {"parallel", 0, 0, G_OPTION_ARG_STRING, &o.parallel,
         "Take up to N hosts at once, while failover capacity holds", "N"},
        {"reboot", 0, 0, G_OPTION_ARG_NONE, &o.reboot, "Wait until each host has booted again",
         NULL},
        {"report-timeout", 0, 0, G_OPTION_ARG_STRING, &o.timeout,
         "How long a host may take to report again; 30m by default", "DURATION"},
        {"stopped", 0, 0, G_OPTION_ARG_NONE, &o.stopped, "Move stopped VMs' definitions too", NULL},
        {"copy-storage", 0, 0, G_OPTION_ARG_NONE, &o.copy_storage, "Copy local disks too", NULL},
        {"check", 0, 0, G_OPTION_ARG_NONE, &o.check, "Only check that each host can be drained",
         NULL},
        {"resume", 0, 0, G_OPTION_ARG_NONE, &o.resume, "Go on after a failure or an interruption",
         NULL},
        {"cancel", 0, 0, G_OPTION_ARG_NONE, &o.cancel, "Give up an unfinished maintenance", NULL},
        CLUSTER_OPTION(o.query),
        {0},
    };

    if (!cli_parse(cli, entries, 0, CLI_ANY, error) || !check_usage(cli, &o, error) ||
        !watch_begin(&watch, cli, error))
        return false;
    if (o.cancel)
        return await_interruption(&watch, error) &&
               cli_request_send(cli, "/v1/maintain/cancel", json_object(), error,
                                "The maintenance is cancelled. A host that it left drained stays "
                                "so until placerctl undrain.");
    return o.check ? only_check(cli, &o, error) : maintain(&watch, &o, error);
}

const CliCommand maintain_command = {
    .name = "maintain",
    .usage = "HOST... --exec COMMAND [--health COMMAND] [--parallel N] [--resume]\n"
             "--all --exec COMMAND [--health COMMAND] [--parallel N] [--resume]\n"
             "HOST... --check [--cluster FILE]\n"
             "--cancel",
    .summary = "Drain hosts in turn, and run a command for each",
    .details =
        "For each host: drain it, run the command, wait for the host to report again, run the\n"
        "health command, and undrain it. The commands run here, as you, by sh -c, with the host\n"
        "in $PLACERD_HOST and its libvirt URI in $PLACERD_URI. The first failure stops the\n"
        "maintenance with that host left drained, and the exit status is then 1.",
    .examples =
        "placerctl maintain --all --reboot --exec 'ssh \"$PLACERD_HOST\" patch-and-reboot'\n"
        "placerctl maintain --label rack=a --parallel 2 --exec ./patch --health ./check\n"
        "placerctl maintain --resume --exec ./patch --health ./check",
    .is_order = true,
    .run = run,
};
