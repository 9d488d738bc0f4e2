/* placerctl cert: manages the certificate authority, without the daemon. */
#include "base/strings.h"
#include "base/units.h"
#include "cli/command.h"
#include "net/authority.h"
#include "net/renewal.h"
#include "virt/transport.h"

#define QEMU_ADVICE                                                                                \
    "Copy its files to " QEMU_CERT_DIR                                                             \
    " on that host, where QEMU's group must be able to read them."

typedef enum {
    CERT_CA,
    CERT_ISSUE,
    CERT_QEMU,
    CERT_RENEW,
    CERT_REVOKE,
} CertAction;

typedef struct {
    char *directory;
    GStrv addresses;
    char *lifetime;
    int64_t lifetime_s;
    char *serial;
    gboolean qemu;
} CertOptions;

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
    report_files(cli, authority, name, NULL, QEMU_ADVICE);
    return true;
}

/* A certificate is given by its name in the directory, or as a file. */
static char *path_of(const char *word, const char *directory, bool for_qemu)
{
    g_autofree char *file = g_strconcat(word, ".pem", NULL);
    if (strchr(word, '/') || g_str_has_suffix(word, ".pem"))
        return g_strdup(word);
    if (for_qemu)
        return g_build_filename(directory, AUTHORITY_FOR_QEMU, word, "server-cert.pem", NULL);
    return g_build_filename(directory, file, NULL);
}

static void report_renewal(const Cli *cli, const CertOptions *options, const Renewal *renewal)
{
    g_autofree char *stem = g_build_filename(
        options->directory, options->qemu ? AUTHORITY_FOR_QEMU : "", renewal->name, NULL);
    g_autofree char *first = g_strconcat(stem, options->qemu ? "" : ".pem", NULL);
    g_autofree char *key = options->qemu ? NULL : g_strconcat(stem, ".key", NULL);
    if (cli->json) {
        g_autoptr(json_t) reply =
            json_pack("{s[s*s*] so ss ss?}", "written", first, key, "addresses",
                      json_from_texts(renewal->addresses, g_strv_length(renewal->addresses)),
                      "old_serial", renewal->serial, "replaced", renewal->replaced);
        output_json(reply);
        return;
    }

    g_autofree char *addresses = g_strjoinv(", ", renewal->addresses);
    output_line("Wrote %s%s%s, for %s.", first, key ? " and " : "", key ? key : "",
                *addresses ? addresses : renewal->name);
    output_line("%s", options->qemu
                          ? QEMU_ADVICE
                          : "Copy them over the old ones on that machine, and reload its program.");
    if (renewal->replaced)
        output_line("The old certificate is now %s.", renewal->replaced);
    output_line("The old one has serial %s, and is valid until it expires or is revoked.",
                renewal->serial);
}

static bool renew(const Cli *cli, const CertOptions *options, GError **error)
{
    g_autofree char *path = path_of(cli->words[1], options->directory, options->qemu);
    g_auto(Renewal) renewal = {0};
    if (!renewal_read(path, &renewal, error))
        return false;
    strings_add_all(&renewal.addresses, options->addresses);
    if (!(options->qemu ? renewal_issue_for_qemu : renewal_issue)(options->directory, &renewal,
                                                                  options->lifetime_s, error))
        return false;
    report_renewal(cli, options, &renewal);
    return true;
}

static bool revoke_one(const Cli *cli, const CertOptions *options, GError **error)
{
    g_autofree char *path =
        options->serial ? NULL : path_of(cli->words[1], options->directory, false);
    g_autofree char *serial =
        path ? authority_serial_of(options->directory, path, error) : g_strdup(options->serial);
    if (!serial || !authority_revoke(options->directory, serial, error))
        return false;

    g_autofree char *list = g_build_filename(options->directory, "crl.pem", NULL);
    if (cli->json) {
        g_autoptr(json_t) reply = json_pack("{s[s*] ss}", "written", list, "serial", serial);
        output_json(reply);
        return true;
    }
    output_line("Revoked the certificate with serial %s%s%s.", serial, path ? ", from " : "",
                path ? path : "");
    output_line("Wrote %s. It takes effect once placerd has it as tls.crl and is reloaded.", list);
    return true;
}

static bool check_usage(const Cli *cli, CertAction action, const CertOptions *options,
                        GError **error)
{
    bool issues = action == CERT_ISSUE || action == CERT_QEMU || action == CERT_RENEW;
    bool nameless = action == CERT_CA || options->serial;
    if (!options->directory || !*options->directory)
        return cli_misuse(cli, error, "--dir must say where the authority's files are kept");
    if (options->serial && (action != CERT_REVOKE || cli->word_count > 1))
        return cli_misuse(cli, error, "--serial goes with cert revoke, in place of a name");
    if (options->qemu && action != CERT_RENEW)
        return cli_misuse(cli, error, "--qemu goes with cert renew");
    if (cli->word_count != (nameless ? 1 : 2))
        return cli_misuse(cli, error, "cert %s takes %s name", cli->words[0],
                          nameless ? "no" : "a");
    if (!issues && (options->addresses || options->lifetime))
        return cli_misuse(cli, error,
                          "--address and --lifetime go with cert issue, qemu and renew");
    return true;
}

static bool run(Cli *cli, GError **error)
{
    static const char *const actions[] = {"ca", "issue", "qemu", "renew", "revoke", NULL};
    CertOptions given = {0};
    const GOptionEntry options[] = {
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &given.directory, "The authority's directory", "DIR"},
        {"address", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.addresses,
         "A name or IP address that others connect to; repeatable", "ADDRESS"},
        {"lifetime", 0, 0, G_OPTION_ARG_FILENAME, &given.lifetime,
         "How long the certificate lasts (default: 1825d)", "DURATION"},
        {"qemu", 0, 0, G_OPTION_ARG_NONE, &given.qemu, "Renew what `cert qemu` made", NULL},
        {"serial", 0, 0, G_OPTION_ARG_FILENAME, &given.serial, "Revoke by serial number", "HEX"},
        {0},
    };
    if (!cli_parse(cli, options, 1, 2, error))
        return false;

    int action = cli_choose("cert command", cli->words[0], actions, error);
    int64_t lifetime_ms = CERTIFICATE_LIFETIME_S * SECOND_MS;
    if (action < 0 || !check_usage(cli, (CertAction)action, &given, error) ||
        !cli_read_duration("--lifetime", given.lifetime, &lifetime_ms, error))
        return false;

    given.lifetime_s = lifetime_ms / SECOND_MS;
    if (given.lifetime_s <= 0)
        return cli_misuse(cli, error, "--lifetime must be at least 1s");
    if (action == CERT_ISSUE)
        return issue(cli, given.directory, given.addresses, given.lifetime_s, error);
    if (action == CERT_QEMU)
        return issue_for_qemu(cli, given.directory, given.addresses, given.lifetime_s, error);
    if (action == CERT_RENEW)
        return renew(cli, &given, error);
    if (action == CERT_REVOKE)
        return revoke_one(cli, &given, error);
    if (!authority_create(given.directory, error))
        return false;
    report_files(cli, given.directory, "ca.pem", "ca.key",
                 "Every machine needs ca.pem; none needs ca.key.");
    return true;
}

const CliCommand cert_command = {
    .name = "cert",
    .usage = "ca --dir DIR\n"
             "issue NAME --dir DIR [--address ADDRESS]... [--lifetime DURATION]\n"
             "qemu NAME --dir DIR [--address ADDRESS]... [--lifetime DURATION]\n"
             "renew NAME|FILE.pem --dir DIR [--qemu] [--address ADDRESS]... [--lifetime DURATION]\n"
             "revoke NAME|FILE.pem --dir DIR\n"
             "revoke --serial HEX --dir DIR",
    .summary = "Make a certificate authority, and issue, renew and revoke certificates",
    .details =
        "An agent's certificate carries its host's name as placerd.yaml has it. The daemon's\n"
        "also needs each address that agents use; with no --address it serves on loopback.\n"
        "`qemu` makes what a host's QEMU needs to encrypt migrations, from an authority of its "
        "own\n"
        "in DIR/qemu. NAME or an --address must be the host in its peer_uri.\n"
        "`renew` issues a certificate again with all its names, any that --address adds, and a\n"
        "new key. It moves the old files to DIR/replaced.\n"
        "No certificate or key is ever overwritten. Needs no daemon.",
    .examples =
        "placerctl cert ca --dir pki\n"
        "placerctl cert issue daemon --dir pki --address control.example --address 10.0.0.1\n"
        "placerctl cert issue h1 --dir pki\n"
        "placerctl cert qemu h1 --dir pki --address h1.example\n"
        "placerctl cert renew daemon --dir pki\n"
        "placerctl cert revoke h1 --dir pki",
    .run = run,
};
