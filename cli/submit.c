/* placerctl submit: queues a new VM for placerd to start. */
#include "base/file.h"
#include "cli/client.h"
#include "cli/show.h"
#include "cli/watch.h"
#include "virt/domain_xml.h"

/* The daemon makes the same checks, but its message could not name the file. */
static char *read_domain(const char *path, VmSpec **spec, GError **error)
{
    g_autoptr(GString) xml =
        file_read(g_str_equal(path, "-") ? "/dev/stdin" : path, DOMAIN_XML_MAX_BYTES, error);

    if (!xml)
        return NULL;

    if (!g_utf8_validate_len(xml->str, xml->len, NULL))
        error_set(error, ERROR_INVALID, "the file is not in UTF-8");
    else if ((*spec = domain_xml_parse(xml->str, xml->len, error)))
        return g_strdup(xml->str);
    g_prefix_error(error, "%s: ", path);
    return NULL;
}

static bool check_outcome(const Cli *cli, const json_t *request, GError **error)
{
    const char *vm = show_text(request, "vm");

    if (json_has_text(request, "state", "started"))
        cli_progress(cli, "%s was started on %s.", vm, show_text(request, "host"));
    else if (json_has_text(request, "state", "cancelled"))
        return error_set(error, ERROR_FAILED, "the request for %s was cancelled", vm);
    else if (json_has_text(request, "state", "failed"))
        return error_set(error, ERROR_FAILED, "%s was not started: %s", vm,
                         show_text(request, "detail"));
    return true;
}

static bool announce(Watch *watch, const json_t *request, GError **error)
{
    cli_progress(watch->cli, "%s is queued as request %s.", show_text(request, "vm"),
                 show_id(request, "id").text);

    g_autoptr(json_t) status = watch_get(watch, "/v1/status", NULL, error);
    g_autofree char *blocker = status ? show_blocker(status) : NULL;
    if (watch->wait && json_has_text(status, "mode", "dry-run"))
        return error_set(error, ERROR_REFUSED, "%s", blocker);
    watch_note(watch, blocker);
    return status;
}

/* Keeps `request` up to date until it ends. */
static bool follow(Watch *watch, json_t *request, GError **error)
{
    while (watch->wait && !json_get_text(request, "ended")) {
        watch_note(watch, json_get_text(request, "detail"));
        if (!watch_pause(watch, error))
            return false;

        g_autoptr(json_t) queue = watch_get(
            watch, "/v1/queue", json_pack("{s:O}", "id", json_object_get(request, "id")), error);
        if (!queue)
            return false;
        json_object_update(request, json_array_get(json_object_get(queue, "requests"), 0));
    }
    return true;
}

static const json_t *find_listed(const json_t *answer, const char *list, const char *key,
                                 const char *text)
{
    JSON_EACH (item, json_object_get(answer, list)) {
        if (text && json_has_text(item, key, text))
            return item;
    }
    return NULL;
}

/*
 * Waits for the next report of the VM's host. Sets `pending` if the answer may still change after
 * that. `request` is NULL if the answer was a refusal, which stands if no reporting host has a VM
 * of that name.
 */
static bool await_report(Watch *watch, const json_t *request, const char *name, int64_t since_us,
                         bool *pending, GError **error)
{
    do {
        g_autoptr(json_t) vms = watch_get(watch, "/v1/vms", NULL, error);
        double elapsed_s = (double)(g_get_monotonic_time() - since_us) / G_USEC_PER_SEC;
        g_autoptr(json_t) status = vms ? watch_get(watch, "/v1/status", NULL, error) : NULL;
        const json_t *vm = request ? find_listed(vms, "vms", "uuid", json_get_text(request, "uuid"))
                                   : find_listed(vms, "vms", "name", name);
        const json_t *host = find_listed(status, "hosts", "name", json_get_text(vm, "host"));
        const json_t *age_s = json_object_get(host, "report_age_s");
        bool reporting = json_is_number(age_s) && !json_has_text(host, "state", "unknown") &&
                         !json_has_text(host, "state", "off");

        *pending = !reporting && request;
        if (!reporting || json_number_value(age_s) < elapsed_s)
            return status;
        watch_note(watch, "waiting for a report on whether that VM still exists");
    } while (watch_pause(watch, error));
    return false;
}

/*
 * The daemon answers from the last reports, and a VM may have been destroyed since. So "already
 * started" and "already exists" are believed only once the VM's host has reported again.
 */
static json_t *post(Watch *watch, json_t *params, const char *name, GError **error)
{
    int64_t began_us = g_get_monotonic_time();
    bool pending = true;

    json_set_text(params, "reason", watch->cli->reason);
    for (;;) {
        g_autoptr(GError) failure = NULL;
        g_autoptr(json_t) request =
            client_post(watch->cli, "/v1/submit", json_incref(params), &failure);

        if (!pending || !(json_has_text(request, "state", "started") ||
                          g_error_matches(failure, PLACER_ERROR, ERROR_REFUSED))) {
            if (failure)
                g_propagate_error(error, g_steal_pointer(&failure));
            return g_steal_pointer(&request);
        }
        if (!await_report(watch, request, name, began_us, &pending, error))
            return NULL;
        if (pending && !watch_pause(watch, error))
            return NULL;
    }
}

static bool submit(Watch *watch, json_t *params, const char *name, GError **error)
{
    g_autoptr(json_t) request = post(watch, params, name, error);

    if (!request)
        return false;
    client_show_unchanged(watch->cli, request);

    bool done = (json_get_text(request, "ended") || announce(watch, request, error)) &&
                follow(watch, request, error) && check_outcome(watch->cli, request, error);
    if (watch->cli->json)
        output_json(request);
    return done;
}

static bool run(Cli *cli, GError **error)
{
    g_auto(Watch) watch = {0};
    char *template = NULL;
    char *max_wait = NULL;
    char *token = NULL;
    gboolean autostart = FALSE;
    const GOptionEntry options[] = {
        {"template", 0, 0, G_OPTION_ARG_STRING, &template, "The load to expect of it", "NAME"},
        {"max-wait", 0, 0, G_OPTION_ARG_STRING, &max_wait,
         "How long it may wait for room, or \"forever\"", "DURATION"},
        {"token", 0, 0, G_OPTION_ARG_STRING, &token, "Identifies a retry of this request", "TEXT"},
        {"autostart", 0, 0, G_OPTION_ARG_NONE, &autostart, "Start it whenever its host boots",
         NULL},
        WATCH_OPTIONS(watch),
        {0},
    };

    if (!cli_parse(cli, options, 1, 1, error) || !watch_begin(&watch, cli, error))
        return false;

    g_autoptr(VmSpec) spec = NULL;
    g_autofree char *xml = read_domain(cli->words[0], &spec, error);
    if (!xml)
        return false;

    g_autoptr(json_t) params = json_object();
    json_set_text(params, "xml", xml);
    json_set_text(params, "template", template);
    json_set_text(params, "max_wait", max_wait);
    json_set_text(params, "token", token);
    json_set_flag(params, "autostart", autostart);
    return submit(&watch, params, spec->name, error);
}

const CliCommand submit_command = {
    .name = "submit",
    .usage = "DOMAIN.xml [--template NAME] [--max-wait DURATION] [--autostart] [--wait]",
    .summary = "Queue a new VM, for placerd to place, define and start",
    .details = "The file is libvirt domain XML; - reads standard input. Submitting the same again\n"
               "is a retry, and never starts a second copy.",
    .examples = "placerctl submit web7.xml --max-wait 1h --wait\n"
                "virt-install --print-xml ... | placerctl submit - --template mixed-small",
    .is_order = true,
    .run = run,
};
