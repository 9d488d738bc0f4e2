/* POST /v1/submit: turns a user's domain XML into a Submission for the controller. */
#include "base/units.h"
#include "daemon/api/encode.h"
#include "daemon/api/handlers.h"
#include "daemon/api/order.h"
#include "query/query.h"
#include "virt/domain_xml.h"

#define MAX_TOKEN_BYTES 256

static json_t *encode_submitted(const Controller *controller, int64_t id)
{
    g_autoptr(GPtrArray) requests = controller_requests(controller);

    for (guint i = 0; i < requests->len; i++) {
        const StartRequestInfo *request = requests->pdata[i];

        if (request->id == id)
            return encode_request(request);
    }
    return json_pack("{s:I}", "id", (json_int_t)id);
}

static void on_submitted(void *data, const Effects *effects, const GError *error)
{
    Call *call = data;
    json_t *answer = error ? NULL : encode_submitted(loop_controller(call->loop), effects->id);

    call_end(call, error ? reply_error(error)
                         : reply_json(order_add_changed(answer, effects->unchanged)));
}

static bool read_max_wait(const char *text, const Settings *settings, int64_t *ms, GError **error)
{
    *ms = text ? INT64_MAX : settings->max_wait_ms;
    if (!text || g_str_equal(text, "forever") || units_parse_duration(text, ms, error))
        return true;
    g_prefix_error(error, "max_wait: ");
    return false;
}

/* The default token is a hash of what the client sent, so a generated UUID does not change it. */
static char *read_token(const json_t *params, GError **error)
{
    const char *token = json_get_text(params, "token");

    if (token && (!*token || strlen(token) > MAX_TOKEN_BYTES)) {
        error_set(error, ERROR_INVALID, "token: expected 1 to %d bytes", MAX_TOKEN_BYTES);
        return NULL;
    }
    if (token)
        return g_strdup(token);

    g_autofree char *sent = g_strconcat(json_get_text(params, "xml"),
                                        json_get_flag(params, "autostart") ? "\nautostart\n" : "\n",
                                        json_get_text(params, "template"), NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, sent, -1);
}

/* Sets `spec` and `own_uuid`, and returns the XML from which to start the VM. */
static char *read_domain(const json_t *params, Submission *submission, GError **error)
{
    const char *given = json_get_text(params, "xml");
    g_autoptr(VmSpec) as_given = domain_xml_parse(given, strlen(given), error);

    if (!as_given)
        return NULL;

    g_autofree char *uuid = as_given->uuid ? NULL : g_uuid_string_random();
    g_autofree char *xml = domain_xml_amend(given, uuid, json_get_text(params, "template"), error);
    submission->own_uuid = as_given->uuid;
    submission->spec = xml ? domain_xml_parse(xml, strlen(xml), error) : NULL;
    return submission->spec ? g_steal_pointer(&xml) : NULL;
}

static bool apply_template(Submission *submission, const Settings *settings, GError **error)
{
    VmSpec *spec = submission->spec;

    if (!spec->template_name)
        return true;

    const Template *template = query_find_template(settings, spec->template_name, error);
    if (!template)
        return false;
    submission->cpu_used = MIN(template->cpu_used, spec->vcpus);
    if (spec->network_bytes_per_s == 0)
        spec->network_bytes_per_s = template->network_bytes_per_s;
    return true;
}

/* The XML is untrusted, so it is read on a thread. */
typedef struct {
    json_t *params;
    char *token;
    char *xml;
    Submission submission;
    GError *error;
} Intake;

static void read_submission(void *data)
{
    Intake *intake = data;

    intake->token = read_token(intake->params, &intake->error);
    if (intake->token)
        intake->xml = read_domain(intake->params, &intake->submission, &intake->error);
}

static void submit(Call *call, void *data)
{
    const Settings *settings = controller_config(loop_controller(call->loop))->settings;
    Intake *intake = data;
    Submission *submission = &intake->submission;

    call->params = json_incref(intake->params);
    submission->token = intake->token;
    submission->xml = intake->xml;
    submission->autostart = json_get_flag(intake->params, "autostart");
    if (intake->xml && apply_template(submission, settings, &intake->error) &&
        read_max_wait(json_get_text(intake->params, "max_wait"), settings, &submission->max_wait_ms,
                      &intake->error))
        call_order(call, &(Event){.type = EVENT_SUBMIT, .submission = submission}, on_submitted);
    else
        call_end(call, reply_error(intake->error));
}

static void intake_free(void *data)
{
    g_autofree Intake *intake = data;

    json_decref(intake->params);
    g_free(intake->token);
    g_free(intake->xml);
    vm_spec_unref(intake->submission.spec);
    g_clear_error(&intake->error);
}

void handle_submit(Call *call)
{
    static const CallTask task = {"domain XML", read_submission, submit, intake_free};
    Intake intake = {.params = g_steal_pointer(&call->params)};

    call_await(call, &task, g_memdup2(&intake, sizeof intake));
}
