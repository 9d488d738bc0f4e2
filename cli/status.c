/* placerctl status: shows the mode, the hosts and the open operations. */
#include "cli/client.h"
#include "cli/listed.h"
#include "cli/show.h"
#include "model/resource.h"

/* With more hosts than this the mode scrolls off the screen, so it is printed again at the end. */
#define SCREEN_HOSTS 20

static void print_mode(const json_t *status)
{
    const char *reason = json_get_text(status, "pause_reason");
    const json_t *leadership = json_object_get(status, "leadership");
    const char *meaning = "";

    if (json_has_text(status, "mode", "dry-run"))
        meaning = " (proposes, and changes nothing)";
    else if (json_has_text(status, "mode", "approve"))
        meaning = " (acts only on approved proposals)";
    output_line("Mode: %s%s. Policy: %s.%s", show_text(status, "mode"), meaning,
                show_text(status, "policy"),
                json_get_flag(status, "quiet") ? " Quiet hours: only drains run." : "");
    if (json_get_flag(leadership, "shared") && json_get_flag(leadership, "leading"))
        output_line("This is %s, the leader.", show_text(leadership, "leader"));
    if (json_get_flag(leadership, "leading") && json_get_text(leadership, "problem"))
        output_line("*** ABOUT TO STEP DOWN: %s", json_get_text(leadership, "problem"));
    if (json_get_flag(status, "paused"))
        output_line("*** PAUSED until placerctl resume%s%s", reason ? ": " : "",
                    reason ? reason : "");
    if (json_get_text(status, "hold"))
        output_line("*** ON HOLD: %s", json_get_text(status, "hold"));
    JSON_EACH (alarm, json_object_get(status, "alarms"))
        output_line("*** ALARM: %s", json_string_value(alarm));
}

static char *notes_on(const json_t *host)
{
    GString *notes = g_string_new(NULL);
    int stopped = (int)json_get_integer(host, "stopped_vms");

    if (json_get_flag(host, "overloaded"))
        show_add_note(notes, "OVERLOADED");
    if (json_has_text(host, "state", "maintenance"))
        show_add_note(notes, json_get_integer(host, "active_vms") > 0 ? "draining" : "drained");
    else if (json_get_flag(host, "drained"))
        show_add_note(notes, "to be drained");
    if (json_get_text(host, "drain_reason"))
        g_string_append_printf(notes, " (%s)", json_get_text(host, "drain_reason"));
    if (json_get_flag(host, "fenced"))
        show_add_note(notes, "FENCED");
    if (json_get_flag(host, "suspect"))
        show_add_note(notes, "SUSPECT");
    if (json_has_text(host, "power", "stopping") || json_has_text(host, "power", "waking"))
        show_add_note(notes, "%s", json_get_text(host, "power"));
    else if (json_has_text(host, "state", "unknown"))
        show_add_note(notes, "%s",
                      json_get_text(host, "problem") ? json_get_text(host, "problem")
                                                     : "its agent is not reporting");
    else if (json_get_flag(host, "warming") && json_has_text(host, "state", "up"))
        show_add_note(notes, "filling its window");
    if (stopped > 0)
        show_add_note(notes, "%d stopped VM%s", stopped, show_plural(stopped));
    return g_string_free(notes, FALSE);
}

/* A column of one key of the hosts' "load". */
typedef struct {
    const char *key;
    bool as_bar;
} LoadColumn;

static bool any_host_has(const json_t *hosts, const char *key)
{
    JSON_EACH (host, hosts) {
        if (json_object_get(json_object_get(host, "load"), key))
            return true;
    }
    return false;
}

static LoadColumn add_column(Table *table, const char *key, bool as_bar)
{
    g_autofree char *title = g_ascii_strup(key, -1);

    table_add_column(table, title, !as_bar);
    return (LoadColumn){key, as_bar};
}

static void add_load(Table *table, const json_t *host, LoadColumn column)
{
    const json_t *share = json_object_get(json_object_get(host, "load"), column.key);

    if (!json_is_number(share))
        table_cell(table, "-");
    else if (column.as_bar)
        table_cell(table, "%s", table_bar(json_number_value(share)).text);
    else
        table_cell(table, "%s", units_share(json_number_value(share)).text);
}

static void print_hosts(const json_t *hosts)
{
    g_autoptr(Table) table = table_new("HOST", "STATE", ">VMS", NULL);
    LoadColumn columns[RESOURCE_COUNT + 1];
    int count = 0;

    for (int r = 0; r < RESOURCE_COUNT; r++) {
        if (!resources[r].optional || any_host_has(hosts, resources[r].key))
            columns[count++] = add_column(table, resources[r].key, !resources[r].optional);
        if (r == RESOURCE_MEMORY)
            columns[count++] = add_column(table, "allocated", false);
    }
    table_add_column(table, "REPORT", true);
    table_add_column(table, "NOTES", false);
    JSON_EACH (host, hosts) {
        g_autofree char *notes = notes_on(host);
        bool has_reported = json_is_number(json_object_get(host, "report_age_s"));

        table_cell(table, "%s", show_text(host, "name"));
        table_cell(table, "%s", show_text(host, "state"));
        if (has_reported)
            table_cell(table, "%d", (int)json_get_integer(host, "active_vms"));
        else
            table_cell(table, "-");
        for (int i = 0; i < count; i++)
            add_load(table, host, columns[i]);
        table_cell(table, "%s%s", has_reported ? show_duration(host, "report_age_s").text : "never",
                   has_reported ? " ago" : "");
        table_cell(table, "%s", notes);
    }
    output_line("%s", "");
    output_table(table);
}

static void print_omitted(const json_t *status, const char *key, const char *command)
{
    int omitted = (int)json_get_integer(json_object_get(status, "counts"), key) -
                  (int)json_array_size(json_object_get(status, key));

    if (omitted > 0)
        output_line("  and %d more; see placerctl %s", omitted, command);
}

static void print_operations(const json_t *status)
{
    g_autoptr(Table) table = table_new(">ID", "ACTION", "CAUSE", "STAGE", NULL);

    JSON_EACH (operation, json_object_get(status, "operations")) {
        g_autofree char *action = show_action(operation);
        g_autofree char *stage = show_stage(operation);

        table_cell(table, "%s", show_id(operation, "id").text);
        table_cell(table, "%s", action);
        table_cell(table, "%s", show_text(operation, "cause"));
        table_cell(table, "%s", stage);
    }
    output_section("In progress:", table);
    print_omitted(status, "operations", "plan");
}

static void print_unresolved(const json_t *status)
{
    output_line("%s", "");
    output_line("Unresolved:");
    JSON_EACH (item, json_object_get(status, "unresolved"))
        output_line("  %s (%s): %s", show_text(item, "subject"), show_text(item, "kind"),
                    show_text(item, "reason"));
    print_omitted(status, "unresolved", "plan");
}

static void print_recovery(const json_t *recovery)
{
    int protected = (int)json_get_integer(recovery, "protected_vms");
    int unprotected = (int)json_get_integer(recovery, "unprotected_vms");
    int shown = 0;

    if (!recovery || json_has_text(recovery, "mode", "off"))
        return;
    output_line("%s", "");
    output_line("Recovery: %s. Protected: %d of %d VM%s.%s", show_text(recovery, "mode"), protected,
                protected + unprotected, show_plural(protected + unprotected),
                unprotected > 0 ? " Not protected:" : "");
    JSON_EACH (vm, json_object_get(recovery, "unprotected")) {
        if (shown++ < SCREEN_HOSTS)
            output_line("  %s on %s: %s", show_text(vm, "vm"), show_text(vm, "host"),
                        show_text(vm, "reason"));
    }
    if (unprotected > SCREEN_HOSTS)
        output_line("  and %d more; see placerctl doctor", unprotected - SCREEN_HOSTS);
}

static void print_maintenance(const json_t *maintenance)
{
    const json_t *hosts = json_object_get(maintenance, "hosts");
    const char *user = json_get_text(maintenance, "user");
    const char *detail = json_get_text(maintenance, "detail");
    bool runs = json_has_text(maintenance, "state", "running");
    size_t done = 0;

    if (!hosts || json_get_text(maintenance, "ended"))
        return;
    JSON_EACH (host, hosts)
        done += json_has_text(host, "stage", "done");
    output_line("%s", "");
    output_line("Rolling maintenance %s%s%s: %s, %zu of %zu hosts done.",
                show_id(maintenance, "id").text, user ? " by " : "", user ? user : "",
                show_text(maintenance, "state"), done, json_array_size(hosts));
    JSON_EACH (host, hosts) {
        const char *why = json_get_text(host, "detail");

        if (json_get_flag(host, "failed"))
            output_line("  %s: FAILED: %s", show_text(host, "name"), why);
        else if (!json_has_text(host, "stage", "pending") && !json_has_text(host, "stage", "done"))
            output_line("  %s: %s%s%s%s", show_text(host, "name"), runs ? "" : "was ",
                        show_maintain_stage(host), why ? "; " : "", why ? why : "");
    }
    if (runs && detail)
        output_line("  No further host is taken yet: %s", detail);
    if (!runs)
        output_line("  Go on with placerctl maintain --resume, or give it up with --cancel.");
}

static void print_footer(const json_t *status)
{
    int waiting = (int)json_get_integer(json_object_get(status, "counts"), "waiting_vms");
    const json_t *reload = json_object_get(status, "reload_refused");

    output_line("%s", "");
    if (json_is_object(reload))
        output_line("Warning: the reload of %s was refused, and the old settings stay: %s",
                    show_time(reload, "time").text, show_text(reload, "message"));
    JSON_EACH (warning, json_object_get(status, "warnings"))
        output_line("Warning: %s", json_string_value(warning));
    if (waiting > 0)
        output_line("%d VM%s waiting to start; see placerctl queue.", waiting,
                    waiting == 1 ? " is" : "s are");
    show_energy(status);
}

static void print(const json_t *status)
{
    const json_t *counts = json_object_get(status, "counts");
    const json_t *hosts = json_object_get(status, "hosts");

    print_mode(status);
    print_hosts(hosts);
    if (json_get_integer(counts, "operations") > 0)
        print_operations(status);
    if (json_get_integer(counts, "proposals") > 0) {
        show_proposals(json_object_get(status, "proposals"));
        print_omitted(status, "proposals", "proposals");
    }
    if (json_get_integer(counts, "unresolved") > 0)
        print_unresolved(status);
    print_maintenance(json_object_get(status, "maintenance"));
    print_recovery(json_object_get(status, "recovery"));
    print_footer(status);
    if (json_array_size(hosts) > SCREEN_HOSTS)
        print_mode(status);
}

static bool run(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 0, error))
        return false;

    g_autoptr(json_t) status = client_get(cli, "/v1/status", NULL, error);
    if (status && !cli->json)
        listed_save(cli, json_object_get(status, "proposals"));
    return cli_print(cli, status, print);
}

const CliCommand status_command = {
    .name = "status",
    .usage = "",
    .summary = "Show the hosts, their load, and what placerd is doing",
    .details = "CPU and MEMORY are the window's means. ALLOCATED is the memory given to VMs, as a\n"
               "share of the most that may be allocated.",
    .examples = "placerctl status\n"
                "placerctl status --json | jq -r '.hosts[] | select(.state == \"up\") | .uri'",
    .run = run,
};
