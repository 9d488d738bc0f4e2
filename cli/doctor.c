/* placerctl doctor: prints the daemon's checks of the set-up, and runs trial migrations. */
#include "cli/client.h"
#include "cli/show.h"
#include "virt/trial.h"

#define EVERY_PAIR_HOSTS 6 /* with more hosts, each migrates only to the next */

static void add_finding(json_t *findings, const char *level, const char *check, const char *subject,
                        const char *message, const char *advice)
{
    json_array_append_new(findings, json_pack("{s:s, s:s, s:o, s:o, s:s?}", "check", check, "level",
                                              level, "subject", json_from_text(subject), "message",
                                              json_from_text(message), "advice", advice));
}

static bool try_pair(const json_t *from, const json_t *to, const Settings *settings,
                     json_t *findings)
{
    g_autoptr(GError) error = NULL;
    MigrationSpec path = {
        .request = {.settings = settings},
        .source_uri = json_get_text(from, "uri"),
        .target_uri = json_get_text(to, "uri"),
        .peer_uri = json_get_text(to, "peer_uri"),
        .address = json_get_text(to, "migration_address"),
        .qemu_tls = json_get_flag(from, "qemu_tls") && json_get_flag(to, "qemu_tls"),
    };
    if (trial_migrate(&path, &error))
        return true;

    g_autofree char *message =
        g_strdup_printf("it cannot send a guest to %s: %s", show_text(to, "name"), error->message);
    add_finding(findings, "problem", "trial", json_get_text(from, "name"), message,
                "The source's libvirtd must reach the target's peer_uri with its own credentials, "
                "and its QEMU the target's migration_address or name on ports 49152 to 49215. "
                "Where QEMU has certificates, it must be able to read them, and the target's must "
                "name the host of its peer_uri.");
    return false;
}

static bool try_migrations(const Cli *cli, const json_t *paths, json_t *findings, GError **error)
{
    const json_t *hosts = json_object_get(paths, "hosts");
    size_t count = json_array_size(hosts);
    size_t reach = count > EVERY_PAIR_HOSTS ? 2 : count;
    g_autoptr(Settings) settings = settings_new();
    int passed = 0;

    if (!virt_init(error))
        return false;
    if (json_get_flag(paths, "tls"))
        settings->migration.tls = MIGRATION_TLS_ALWAYS;
    else if (!json_get_flag(paths, "encrypted"))
        settings->migration.tls = MIGRATION_TLS_NEVER;
    for (size_t i = 0; i < count; i++) {
        for (size_t step = 1; step < reach; step++) {
            const json_t *from = json_array_get(hosts, i);
            const json_t *to = json_array_get(hosts, (i + step) % count);

            cli_progress(cli, "Sending " TRIAL_VM_NAME " from %s to %s", show_text(from, "name"),
                         show_text(to, "name"));
            passed += try_pair(from, to, settings, findings);
        }
    }

    g_autofree char *message = g_strdup_printf("%d trial migrations arrived", passed);
    if (passed > 0)
        add_finding(findings, "ok", "trial", NULL, message, NULL);
    else if (count < 2)
        add_finding(findings, "warning", "trial", NULL, "fewer than two hosts answer",
                    "Fix the problems above.");
    return true;
}

/* Advice that consecutive findings share is printed once, after the last of them. */
static void print(const json_t *answer)
{
    const json_t *findings = json_object_get(answer, "findings");

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const char *subject = json_get_text(finding, "subject");
        const char *advice = json_get_text(finding, "advice");

        output_line("%-7s  %-12s  %s%s%s",
                    json_has_text(finding, "level", "problem") ? "PROBLEM"
                                                               : show_text(finding, "level"),
                    show_text(finding, "check"), subject ? subject : "", subject ? ": " : "",
                    show_text(finding, "message"));
        if (advice && !json_has_text(json_array_get(findings, i + 1), "advice", advice))
            output_line("%21s  %s", "->", advice);
    }
}

static json_t *fetch_findings(const Cli *cli, GError **error)
{
    g_autoptr(GError) failure = NULL;
    json_t *answer = client_post(cli, "/v1/doctor", NULL, &failure);

    if (answer || !client_unanswered(failure)) {
        if (failure)
            g_propagate_error(error, g_steal_pointer(&failure));
        return answer;
    }

    json_t *findings = json_array();
    add_finding(findings, "problem", "daemon", NULL, failure->message,
                "`placerd --check` checks its file, and `systemctl status placerd` says why it "
                "stopped. The other checks need it running; dry-run will do.");
    return json_pack("{s:o}", "findings", findings);
}

static bool run(Cli *cli, GError **error)
{
    gboolean migrate = FALSE;
    const GOptionEntry options[] = {
        {"migrate", 0, 0, G_OPTION_ARG_NONE, &migrate,
         "Also send a small trial guest between the hosts", NULL},
        {0},
    };
    if (!cli_parse(cli, options, 0, 0, error))
        return false;

    g_autoptr(json_t) answer = fetch_findings(cli, error);
    json_t *findings = json_object_get(answer, "findings");
    const json_t *paths = json_object_get(answer, "migration");
    if (migrate && paths && !try_migrations(cli, paths, findings, error))
        return false;
    if (!cli_print(cli, answer, print))
        return false;

    int problems = 0;
    JSON_EACH (finding, findings)
        problems += json_has_text(finding, "level", "problem");
    return problems == 0 ||
           error_set(error, ERROR_FAILED, "found %d problem%s", problems, show_plural(problems));
}

const CliCommand doctor_command = {
    .name = "doctor",
    .usage = "[--migrate]",
    .summary = "Check the cluster's set-up, and say what to do about each fault",
    .details =
        "placerd itself contacts every libvirtd and power driver, and changes nothing. The exit\n"
        "status is 1 if there is a problem; warnings and notes do not count.\n"
        "\n"
        "--migrate proves that the hosts reach each other. With your own access to libvirt, it\n"
        "starts a paused, diskless guest of 32 MiB called " TRIAL_VM_NAME ", migrates it as\n"
        "placerd would, and destroys it: between every two hosts or, with more than six, from\n"
        "each to the next. It does so in dry-run too, and touches no other guest.",
    .examples = "placerctl doctor\n"
                "placerctl doctor --migrate",
    .run = run,
};
