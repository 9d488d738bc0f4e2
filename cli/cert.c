/* placerctl cert: manages the certificate authority, without the daemon. */
#include "base/units.h"
#include "cli/command.h"
#include "net/authority.h"
#include "virt/transport.h"

typedef enum {
    CERT_CA,
    CERT_ISSUE,
    CERT_QEMU,
    CERT_REVOKE,
} CertAction;

/* Prints the files that were written; `second` may be NULL. */
static void report_files(const Cli *cli, const char *directory, const char *first,
                         const char *second, const char *advice)
{
    g_autofree char *first_path = g_build_filename(directory, first, NULL);
    g_autofree char *second_path = second ? g_build_filename(directory, second, NULL) : NULL;
    if (cli->json) {
        g_autoptr(json_t) reply = json_pack("{s[s*s*]}", "written", first_path, second_path);
        output_json(reply);
    } else if (second) {
        output_line("Wrote %s and %s. %s", first_path, second_path, advice);
    } else {
        output_line("Wrote %s. %s", first_path, advice);
    }
}

static bool issue(const Cli *cli, const char *directory, GStrv addresses, int64_t lifetime_s,
                  GError **error)
{
    const char *name = cli->words[1];
    if (!authority_issue(directory, name, (const char *const *)addresses, lifetime_s, error))
        return false;

    g_autofree char *certificate = g_strconcat(name, ".pem", NULL);
    g_autofree char *key = g_strconcat(name, ".key", NULL);
    report_files(cli, directory, certificate, key, "Copy them to that machine, with ca.pem.");
    return true;
}

static bool issue_for_qemu(const Cli *cli, const char *directory, GStrv addresses,
                           int64_t lifetime_s, GError **error)
{
    const char *name = cli->words[1];
    g_autofree char *authority = g_build_filename(directory, AUTHORITY_FOR_QEMU, NULL);
    g_autofree char *folder = g_build_filename(authority, name, NULL);
    if (!authority_issue_for_qemu(authority, name, (const char *const *)addresses, lifetime_s,
                                  folder, error))
        return false;
    report_files(cli, authority, name, NULL,
                 "Copy its files to " QEMU_CERT_DIR
                 " on that host, where QEMU's group must be able to read them.");
    return true;
}

static bool revoke_one(const Cli *cli, const char *directory, GError **error)
{
    const char *word = cli->words[1];
    g_autofree char *file = g_strconcat(word, ".pem", NULL);
    g_autofree char *path = strchr(word, '/') || g_str_has_suffix(word, ".pem")
                                ? g_strdup(word)
                                : g_build_filename(directory, file, NULL);
    if (!authority_revoke(directory, path, error))
        return false;
    report_files(cli, directory, "crl.pem", NULL,
                 "It takes effect once placerd has it as tls.crl and is reloaded.");
    return true;
}

static bool run(Cli *cli, GError **error)
{
    static const char *const actions[] = {"ca", "issue", "qemu", "revoke", NULL};
    char *directory = NULL;
    char *lifetime = NULL;
    GStrv addresses = NULL;
    const GOptionEntry options[] = {
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &directory, "The authority's directory", "DIR"},
        {"address", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &addresses,
         "A name or IP address that others connect to; repeatable", "ADDRESS"},
        {"lifetime", 0, 0, G_OPTION_ARG_FILENAME, &lifetime,
         "How long the certificate lasts (default: 1825d)", "DURATION"},
        {0},
    };
    if (!cli_parse(cli, options, 1, 2, error))
        return false;
    int action = cli_choose("cert command", cli->words[0], actions, error);
    if (action < 0)
        return false;
    if (!directory || !*directory)
        return cli_misuse(cli, error, "--dir must say where the authority's files are kept");
    if (cli->word_count != (action == CERT_CA ? 1 : 2))
        return cli_misuse(cli, error, "cert %s takes %s name", actions[action],
                          action == CERT_CA ? "no" : "a");
    if (action != CERT_ISSUE && action != CERT_QEMU && (addresses || lifetime))
        return cli_misuse(cli, error, "--address and --lifetime go with cert issue and cert qemu");

    int64_t lifetime_ms = CERTIFICATE_LIFETIME_S * SECOND_MS;
    if (!cli_read_duration("--lifetime", lifetime, &lifetime_ms, error))
        return false;

    int64_t lifetime_s = lifetime_ms / SECOND_MS;
    if (lifetime_s <= 0)
        return cli_misuse(cli, error, "--lifetime must be at least 1s");
    if (action == CERT_ISSUE)
        return issue(cli, directory, addresses, lifetime_s, error);
    if (action == CERT_QEMU)
        return issue_for_qemu(cli, directory, addresses, lifetime_s, error);
    if (action == CERT_REVOKE)
        return revoke_one(cli, directory, error);
    if (!authority_create(directory, error))
        return false;
    report_files(cli, directory, "ca.pem", "ca.key",
                 "Every machine needs ca.pem; none needs ca.key.");
    return true;
}

const CliCommand cert_command = {
    .name = "cert",
    .usage = "ca --dir DIR\n"
             "issue NAME --dir DIR [--address ADDRESS]... [--lifetime DURATION]\n"
             "qemu NAME --dir DIR [--address ADDRESS]... [--lifetime DURATION]\n"
             "revoke NAME|FILE.pem --dir DIR",
    .summary = "Make a certificate authority, and issue and revoke certificates",
    .details =
        "An agent's certificate carries its host's name as placerd.yaml has it. The daemon's\n"
        "also needs each address that agents use; with no --address it serves on loopback.\n"
        "`qemu` makes what a host's QEMU needs to encrypt migrations, from an authority of its "
        "own\n"
        "in DIR/qemu. NAME or an --address must be the host in its peer_uri.\n"
        "No certificate or key is ever overwritten. Needs no daemon.",
    .examples =
        "placerctl cert ca --dir pki\n"
        "placerctl cert issue daemon --dir pki --address control.example --address 10.0.0.1\n"
        "placerctl cert issue h1 --dir pki\n"
        "placerctl cert qemu h1 --dir pki --address h1.example\n"
        "placerctl cert revoke h1 --dir pki",
    .run = run,
};
