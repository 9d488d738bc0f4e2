/* placerctl init: surveys the hosts, and writes a first configuration. */
#include "cli/init/site.h"
#include "net/address.h"
#include "virt/transport.h"

#define DEFAULT_DIRECTORY "placerd-site"

static json_t *describe(const Site *site, const char *directory)
{
    json_t *hosts = json_array();

    for (unsigned i = 0; i < site->hosts->len; i++) {
        const SiteHost *host = site->hosts->pdata[i];
        json_array_append_new(hosts, json_pack("{s:o, s:o}", "name", json_from_text(host->name),
                                               "uri", json_from_text(host->uri)));
    }

    json_t *answer = json_pack("{s:o, s:o, s:o}", "directory", json_from_text(directory), "address",
                               json_from_text(site->address), "hosts", hosts);
    json_set_texts(answer, "shared_storage", site->shared_storage);
    json_set_texts(answer, "other_storage", site->other_storage);
    return answer;
}

/* Quotes a word, if needed, for a command that the operator will paste. */
static char *for_shell(const char *word)
{
    return g_regex_match_simple("^\\w[\\w./@-]*$|^[./][\\w./-]*$", word, G_REGEX_DOLLAR_ENDONLY, 0)
               ? g_strdup(word)
               : g_shell_quote(word);
}

static char *login_of(const SiteHost *host)
{
    g_autofree char *login = g_strconcat("root@", host->uri_host, NULL);

    return for_shell(login);
}

static void print_copy_step(const SiteHost *host, const char *directory)
{
    g_autofree char *login = login_of(host);
    g_autofree char *name = for_shell(host->name);

    if (host->uri_host)
        output_line("     scp -r %s/agents/%s/* %s:/etc", directory, name, login);
    else
        output_line("     sudo cp -r %s/agents/%s/* /etc", directory, name);
}

/* The command leaves any existing QEMU certificates alone. The agent's first report has them. */
static void print_start_step(const SiteHost *host)
{
    g_autofree char *login = login_of(host);
    const char *sudo = host->uri_host ? "" : "sudo ";
    g_autofree char *command =
        g_strdup_printf("test -e " QEMU_CERT_DIR " || %sinstall -D -g %d -m 640 -t " QEMU_CERT_DIR
                        " /etc/placerd/pki/qemu/* && %ssystemctl enable --now placer-agent",
                        sudo, host->survey.qemu_gid, sudo);

    if (host->uri_host)
        output_line("     ssh %s '%s'", login, command);
    else
        output_line("     %s", command);
}

static void print_next_steps(const Site *site, const char *typed)
{
    g_autofree char *directory = for_shell(typed);

    output_line("%s", "");
    output_line("Wrote %s. Agents will connect to %s. Next:", typed, site->address);
    output_line("1. Read %s/placerd.yaml.%s", directory,
                site->other_storage ? " Guests have disks that may or may not be shared: say which "
                                      "under shared_storage."
                                    : "");
    output_line("2. Start placerd, which is in dry-run:");
    output_line("     sudo cp -r %s/placerd* /etc && sudo systemctl enable --now placerd",
                directory);
    output_line("3. Copy each host's files:");
    for (unsigned i = 0; i < site->hosts->len; i++)
        print_copy_step(site->hosts->pdata[i], directory);
    output_line("4. Give QEMU its certificates for encrypted migration, and start the agents:");
    for (unsigned i = 0; i < site->hosts->len; i++)
        print_start_step(site->hosts->pdata[i]);
    output_line("5. Let the user placerd log in to each host's libvirt. The commands are under "
                "\"Giving placerd access to libvirt\" in the manual's install.md.");
    output_line("6. Run `sudo placerctl doctor`, and keep %s/authority safe.", directory);
}

static bool run(Cli *cli, GError **error)
{
    char *typed = NULL;
    char *address = NULL;
    const GOptionEntry options[] = {
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &typed,
         "Where to write (default: " DEFAULT_DIRECTORY ")", "DIR"},
        {"address", 0, 0, G_OPTION_ARG_FILENAME, &address,
         "Where agents reach placerd (default: this machine's name)", "HOST[:PORT]"},
        {0},
    };
    if (!cli_parse(cli, options, 1, CLI_ANY, error))
        return false;

    const char *directory = typed ? typed : DEFAULT_DIRECTORY;
    g_auto(Site) site = {.address = address ? address : g_get_host_name()};
    if (!*directory)
        return cli_misuse(cli, error, "--dir must name a directory");
    if (!address_parse(site.address, AGENT_PORT, &site.address_host, &site.port, error)) {
        g_prefix_error(error, "--address: ");
        return false;
    }
    if (!site_check_directory(directory, error) || !site_survey(&site, cli, cli->words, error) ||
        !site_write(&site, directory, error))
        return false;

    g_autoptr(json_t) answer = describe(&site, directory);
    if (cli->json)
        output_json(answer);
    else
        print_next_steps(&site, directory);
    return true;
}

const CliCommand init_command = {
    .name = "init",
    .usage = "[NAME=]URI... [--dir DIR] [--address HOST[:PORT]]",
    .summary = "Ask the hosts about themselves, and write a first configuration",
    .details =
        "Writes placerd.yaml, a certificate authority, and for each host its agent's file and\n"
        "the certificates of its agent and its QEMU, laid out to be copied into /etc. It only "
        "reads\n"
        "from the hosts, overwrites nothing, and needs no daemon. A host is named after its URI\n"
        "unless NAME is given.",
    .examples = "placerctl init qemu+tls://h1/system qemu+tls://h2/system qemu+tls://h3/system\n"
                "placerctl init --address 10.0.0.1 h1=qemu:///system h2=qemu+ssh://10.0.0.2/system",
    .run = run,
};
