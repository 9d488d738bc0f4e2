/* Checks the manual's tables of keys, and the examples in etc/, against the parsers. */
#include "agent/config.h"
#include "base/file.h"
#include "base/units.h"
#include "codec/tables.h"
#include "tests/unit/daemon_site.h"
#include "tests/unit/suite.h"

#define DAEMON_MANUAL "docs/configuration.md"
#define AGENT_MANUAL "docs/agent.md"
#define TLS "tls: {ca: ca.pem, cert: daemon.pem, key: daemon.key}\n"

/* Keys are written in full, with dots, except under these headings. */
static const char *const sections[][2] = {
    {"Hosts", "hosts."},   {"A host's power driver", "hosts.power."},
    {"Groups", "groups."}, {"Templates", "templates."},
    {"Rules", "rules."},   {"Quiet hours", "quiet_hours."},
};

static char *contents(const char *path)
{
    GString *text = file_read(path, MIB, NULL);

    ck_assert_msg(text, "cannot read %s", path);
    return g_string_free(text, false);
}

static char *replace(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);

    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

static const char *prefix_under(const char *heading)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        if (g_str_equal(heading + strspn(heading, "# "), sections[i][0]))
            return sections[i][1];
    return "";
}

/* A row such as "`tls.ca`, `.cert`" has one default for all its keys, or one for each. */
static void add_row(GHashTable *defaults, const char *prefix, const char *names, const char *cell)
{
    g_auto(GStrv) keys = g_strsplit(names, ", ", 0);
    g_auto(GStrv) values = g_strsplit(*cell ? cell : "none", ", ", (int)g_strv_length(keys));
    g_autofree char *parent = replace(keys[0], "\\.[^.]*$", "");

    for (unsigned i = 0; keys[i]; i++) {
        char *key = g_strconcat(prefix, keys[i][0] == '.' ? parent : "", keys[i], NULL);
        const char *value = values[g_strv_length(values) == g_strv_length(keys) ? i : 0];

        ck_assert_msg(!g_hash_table_contains(defaults, key), "the manual has %s twice", key);
        g_hash_table_insert(defaults, key, g_strdup(value));
    }
}

/* Maps each key in a table headed "Key" to its default, which is the last cell but one. */
static GHashTable *read_manual(const char *path)
{
    GHashTable *defaults = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *marked = contents(path);
    g_autofree char *text = replace(marked, "`", "");
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    const char *prefix = "";
    unsigned column = 0;

    for (GStrv line = lines; *line; line++) {
        g_auto(GStrv) cells = g_regex_split_simple(" *(?<!\\\\)\\| *", *line, 0, 0);

        if (g_str_has_prefix(*line, "##"))
            prefix = prefix_under(*line);
        else if (**line != '|')
            column = 0;
        else if (g_regex_match_simple("^\\| Key\\b.*\\| Default \\| Meaning \\|$", *line, 0, 0))
            column = g_strv_length(cells) - 3;
        else if (column && cells[1][0] != '-')
            add_row(defaults, prefix, cells[1], cells[column]);
    }
    return defaults;
}

static void assert_described(GHashTable *defaults, const YamlTable *table, const char *prefix)
{
    for (const YamlField *field = table->fields; field->type; field++) {
        if (!field->key) {
            assert_described(defaults, field->table, prefix);
            continue;
        }
        g_autofree char *key = g_strconcat(prefix, field->key, NULL);
        g_autofree char *inner = g_strconcat(key, ".", NULL);
        const char *standard = g_hash_table_lookup(defaults, key);

        ck_assert_msg(standard || field->table, "the manual has no row for %s", key);
        if (field->table && g_strcmp0(standard, "inherited") != 0)
            assert_described(defaults, field->table, inner);
    }
}

static void assert_same_keys(const char *manual, const YamlTable *table)
{
    g_autoptr(GHashTable) defaults = read_manual(manual);
    g_autoptr(GPtrArray) known = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GList) described = g_hash_table_get_keys(defaults);

    assert_described(defaults, table, "");
    yaml_table_keys(table, "", known);
    for (GList *key = described; key; key = key->next)
        ck_assert_msg(g_ptr_array_find_with_equal_func(known, key->data, g_str_equal, NULL),
                      "%s describes %s, which the parser refuses", manual, (char *)key->data);
}

START_TEST(the_manual_has_the_keys_of_the_parsers_and_no_others)
{
    assert_same_keys(DAEMON_MANUAL, &daemon_config_table);
    assert_same_keys(AGENT_MANUAL, &agent_config_table);
}
END_TEST

static char *save(const Site *site, const char *text)
{
    char *path = g_build_filename(site, "example.yaml", NULL);

    ck_assert(g_file_set_contents(path, text, -1, NULL));
    return path;
}

/* Loads a configuration and returns it as text, for comparison. */
typedef char *Digest(const Site *site, const char *text);

static char *digest_daemon(const Site *site, const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = save(site, text);
    g_autoptr(DaemonConfig) config = daemon_config_load(path, false, &error);
    ck_assert_msg(config, "%s", error ? error->message : "");

    const HostConfig *host = &g_array_index(config->control->hosts, HostConfig, 0);
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%d %s %s %s %" G_GINT64_FORMAT " %d %d %d %d\n", config->control->mode,
                    config->listen, config->control_socket, config->state_dir,
                    config->keep_history_ms, config->keep_plans, host->state, host->count_host_load,
                    host->nested);
    yaml_write(&(YamlWriter){.out = out}, &settings_table, config->control->settings, NULL);
    yaml_write(&(YamlWriter){.out = out}, &host_spec_table, host->spec, NULL);
    return g_string_free(out, false);
}

static char *digest_agent(const Site *site, const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = save(site, text);
    g_autoptr(AgentConfig) config = agent_config_load(path, &error);
    ck_assert_msg(config, "%s", error ? error->message : "");

    GString *out = g_string_new(NULL);
    yaml_write(&(YamlWriter){.out = out}, &agent_config_table, config, NULL);
    return g_string_free(out, false);
}

static void assert_alike(Digest *digest, const Site *site, const char *text, const char *other,
                         const char *what)
{
    g_autofree char *expected = digest(site, text);
    g_autofree char *found = digest(site, other);

    ck_assert_msg(g_str_equal(found, expected), "%s: that is not the default", what);
}

/* Returns "a: {b: 1}" for a.b, or NULL if the manual gives the default in words. */
static char *spell_out(const char *key, const char *value)
{
    if (g_regex_match_simple("^(none|required|detected|inherited)$|[a-z],? [a-z]", value, 0, 0))
        return NULL;

    g_autofree char *opening = replace(key, "\\.", ": {");
    g_autofree char *dots = replace(key, "[^.]", "");
    return g_strdup_printf("%s: %s%s", opening, value, g_strdelimit(dots, ".", '}'));
}

/* Checks the default of each key that matches `keys`, by writing it in place of HERE in `least`. */
static int check_defaults(const char *manual, const char *keys, Digest *digest, const char *least)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(GHashTable) defaults = read_manual(manual);
    g_autoptr(GList) described = g_hash_table_get_keys(defaults);
    g_autofree char *plain = replace(least, "HERE", "");
    int checked = 0;

    for (GList *key = described; key; key = key->next) {
        g_autofree char *local = replace(key->data, "^hosts\\.", "");
        g_autofree char *line = spell_out(local, g_hash_table_lookup(defaults, key->data));

        if (line && g_regex_match_simple(keys, key->data, 0, 0)) {
            g_autofree char *spelled = replace(least, "HERE", line);
            assert_alike(digest, site, plain, spelled, line);
            checked++;
        }
    }
    return checked;
}

/* Covers top-level, planning and host keys. Other mappings are not valid with only one key. */
START_TEST(the_manuals_defaults_are_the_parsers)
{
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(g_free);
    yaml_table_keys(&settings_table, "", settings);
    g_ptr_array_add(settings, NULL);
    g_autofree char *any = g_strjoinv("|", (char **)settings->pdata);
    g_autofree char *top = g_strdup_printf("^(?!groups|templates)(\\w+|%s)$", any);

    ck_assert_int_ge(check_defaults(DAEMON_MANUAL, top, digest_daemon, TLS ONE_HOST "HERE"), 40);
    /* The default watts are not stored in the host, but supplied where they are used. */
    ck_assert_int_ge(check_defaults(DAEMON_MANUAL, "^hosts\\.(?!watts)\\w+$", digest_daemon,
                                    TLS "hosts: [{name: h1, uri: 'qemu:///system', HERE}]"),
                     5);
    ck_assert_int_ge(check_defaults(AGENT_MANUAL, "", digest_agent, TLS "daemon: d\nHERE"), 2);
}
END_TEST

/* "#key" is a commented-out default, except from "# Example" to the next blank line. */
static void check_example(const char *path, Digest *digest)
{
    static const char commented[] = "^( *)#(?=\\w|-|  )";
    g_autoptr(Site) site = site_new();
    g_autofree char *shipped = contents(path);
    g_autofree char *local = replace(shipped, "/etc/placerd/pki/", "");
    g_autofree char *text = replace(local, " agent\\.(pem|key)", " daemon.\\1");
    g_autofree char *everything = replace(text, commented, "\\1");
    g_autofree char *no_examples = replace(text, "^ *# Example.*\n( *#.*\n)+", "");
    g_autofree char *with_defaults = replace(no_examples, commented, "\\1");

    ck_assert_str_ne(with_defaults, no_examples);
    assert_alike(digest, site, text, with_defaults, path);
    g_free(digest(site, everything));
}

START_TEST(the_examples_load_and_their_comments_show_the_defaults)
{
    check_example("etc/placerd.yaml", digest_daemon);
    check_example("etc/placer-agent.yaml", digest_agent);
}
END_TEST

SUITE(reference, the_manual_has_the_keys_of_the_parsers_and_no_others,
      the_manuals_defaults_are_the_parsers, the_examples_load_and_their_comments_show_the_defaults)
