/*
 * The redfish driver. It sends On (or ForceOn), GracefulShutdown, and ForceOff only to fence. It
 * never sends PushPowerButton, which toggles the power, so that a repeated request would undo the
 * first.
 */
#include "codec/json.h"
#include "daemon/power/https.h"

#define SYSTEMS "/redfish/v1/Systems"

enum {
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_CONFLICT = 409,
    HTTP_PRECONDITION_FAILED = 412,
    HTTP_PRECONDITION_REQUIRED = 428,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_INTERNAL_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
};

static bool accepted(const HttpsReply *reply)
{
    return reply->status / 100 == 2;
}

/* Some BMCs refuse On, with 400 or 409, for a while after the host has gone off. */
static BmcFault fault_of(const HttpsReply *reply)
{
    if (reply->status == HTTP_UNAVAILABLE || reply->status == HTTP_TOO_MANY_REQUESTS)
        return BMC_FAULT_BUSY;
    if (reply->status == HTTP_BAD_REQUEST || reply->status == HTTP_CONFLICT ||
        reply->status >= HTTP_INTERNAL_ERROR)
        return BMC_FAULT_UNCLEAR;
    return BMC_FAULT_LASTING;
}

static bool fail_refused(PowerCall *call, const HttpsReply *reply, const char *what, GError **error)
{
    call->fault = fault_of(reply);
    call->retry_after_ms = reply->retry_after_ms;
    if (reply->status == HTTP_UNAUTHORIZED)
        return error_set(error, ERROR_FAILED, "the user or the password is wrong (HTTP 401)");
    const json_t *fault = json_object_get(reply->body, "error");
    const char *message = json_get_text(
        json_array_get(json_object_get(fault, "@Message.ExtendedInfo"), 0), "Message");
    if (!message)
        message = json_get_text(fault, "message");
    g_autofree char *quoted = power_call_quote(call, message);
    return error_set(error, ERROR_FAILED, "%s was answered with HTTP %ld%s%s", what, reply->status,
                     *quoted ? ": " : "", quoted);
}

static bool fetch(HttpsReply *reply, PowerCall *call, const char *link, GError **error)
{
    if (!https_request(reply, call, link, NULL, NULL, error))
        return false;
    g_autofree char *quoted = power_call_quote(call, link);
    if (!accepted(reply))
        return fail_refused(call, reply, quoted, error);
    return json_is_object(reply->body) ||
           error_set(error, ERROR_FAILED, "%s is not a JSON object", quoted);
}

/* The link to the configured system, or to the only one. */
static char *find_system(PowerCall *call, GError **error)
{
    g_auto(HttpsReply) systems = {0};
    if (!fetch(&systems, call, SYSTEMS, error))
        return NULL;

    const char *wanted = call->config->system;
    const json_t *members = json_object_get(systems.body, "Members");
    g_autoptr(GString) ids = g_string_new(NULL);
    JSON_EACH (member, members) {
        const char *link = json_get_text(member, "@odata.id");
        if (!link)
            continue;
        g_autofree char *id = g_path_get_basename(link);
        if (wanted ? g_str_equal(id, wanted) || g_str_equal(link, wanted)
                   : json_array_size(members) == 1)
            return g_strdup(link);
        g_string_append_printf(ids, "%s%s", ids->len ? ", " : "", id);
    }
    g_autofree char *quoted = power_call_quote(call, ids->str);
    if (ids->len)
        error_set(error, ERROR_FAILED, "set `system` to one of its systems: %s", quoted);
    else
        error_set(error, ERROR_FAILED, "it lists no system");
    return NULL;
}

static bool state_is(const HttpsReply *system, const char *state)
{
    const char *actual = json_get_text(system->body, "PowerState");
    return actual && g_ascii_strcasecmp(actual, state) == 0;
}

static bool is_or_will_be(const HttpsReply *system, PowerReading goal)
{
    return goal == POWER_READING_ON ? state_is(system, "On") || state_is(system, "PoweringOn")
                                    : state_is(system, "Off") || state_is(system, "PoweringOff");
}

static const json_t *reset_action(const HttpsReply *system)
{
    return json_object_get(json_object_get(system->body, "Actions"), "#ComputerSystem.Reset");
}

/* Returns a new reference to the allowed reset types, or NULL if the BMC does not list them. */
static json_t *allowed_types(PowerCall *call, const json_t *action)
{
    json_t *listed = json_object_get(action, "ResetType@Redfish.AllowableValues");
    const char *link = json_get_text(action, "@Redfish.ActionInfo");
    g_auto(HttpsReply) info = {0};
    if (listed || !link || !https_request(&info, call, link, NULL, NULL, NULL))
        return json_incref(listed);

    JSON_EACH (parameter, json_object_get(info.body, "Parameters")) {
        if (json_has_text(parameter, "Name", "ResetType"))
            return json_incref(json_object_get(parameter, "AllowableValues"));
    }
    return NULL;
}

static bool allows(const json_t *allowed, const char *type)
{
    JSON_EACH (each, allowed) {
        if (g_strcmp0(json_string_value(each), type) == 0)
            return true;
    }
    return json_array_size(allowed) == 0;
}

static const char *choose_type(PowerCall *call, const HttpsReply *system, const char *type,
                               GError **error)
{
    json_auto_t *allowed = allowed_types(call, reset_action(system));
    if (allows(allowed, type))
        return type;
    if (g_str_equal(type, "On") && allows(allowed, "ForceOn"))
        return "ForceOn";
    error_set(error, ERROR_REFUSED, "it does not offer %s, and no other reset is safe", type);
    return NULL;
}

/* Some BMCs refuse If-Match on an action and others demand it, so it is sent only on demand. */
static bool post_reset(HttpsReply *reply, PowerCall *call, const HttpsReply *system,
                       const char *type, GError **error)
{
    const char *target = json_get_text(reset_action(system), "target");
    if (!target)
        return error_set(error, ERROR_FAILED, "its system has no reset action");
    g_autofree char *body = g_strdup_printf("{\"ResetType\":\"%s\"}", type);
    if (!https_request(reply, call, target, body, NULL, error))
        return false;

    const char *etag = system->etag ? system->etag : json_get_text(system->body, "@odata.etag");
    bool demanded =
        reply->status == HTTP_PRECONDITION_REQUIRED || reply->status == HTTP_PRECONDITION_FAILED;
    return !demanded || !etag || https_request(reply, call, target, body, etag, error);
}

/* A shutdown that is under way may hang, so it does not replace a ForceOff. */
static bool is_needless(const HttpsReply *system, const char *type)
{
    if (g_str_equal(type, "ForceOff"))
        return state_is(system, "Off");
    return is_or_will_be(system, g_str_equal(type, "On") ? POWER_READING_ON : POWER_READING_OFF);
}

static bool reset(PowerCall *call, const char *wanted, GError **error)
{
    g_autofree char *link = find_system(call, error);
    g_auto(HttpsReply) system = {0};
    if (!link || !fetch(&system, call, link, error))
        return false;
    if (is_needless(&system, wanted))
        return true;
    const char *type = choose_type(call, &system, wanted, error);
    if (!type)
        return false;

    g_auto(HttpsReply) reply = {0};
    if (!post_reset(&reply, call, &system, type, error))
        return false;

    /* The BMC may have refused because the host is already in the requested state. */
    return accepted(&reply) ||
           (fault_of(&reply) == BMC_FAULT_UNCLEAR && fetch(&system, call, link, NULL) &&
            is_needless(&system, wanted)) ||
           fail_refused(call, &reply, type, error);
}

static bool prefix_bmc_address(const PowerCall *call, GError **error)
{
    g_prefix_error(error, "BMC %s: ", call->config->address);
    return false;
}

static bool redfish_off(PowerCall *call, GError **error)
{
    return reset(call, "GracefulShutdown", error) || prefix_bmc_address(call, error);
}

static bool redfish_cut(PowerCall *call, GError **error)
{
    return reset(call, "ForceOff", error) || prefix_bmc_address(call, error);
}

static bool redfish_on(PowerCall *call, GError **error)
{
    return reset(call, "On", error) || prefix_bmc_address(call, error);
}

static bool fetch_system(HttpsReply *system, PowerCall *call, GError **error)
{
    g_autofree char *link = find_system(call, error);
    return (link && fetch(system, call, link, error)) || prefix_bmc_address(call, error);
}

static bool redfish_read(PowerCall *call, PowerReading *reading, GError **error)
{
    g_auto(HttpsReply) system = {0};
    if (!fetch_system(&system, call, error))
        return false;
    if (state_is(&system, "On"))
        *reading = POWER_READING_ON;
    else if (state_is(&system, "Off"))
        *reading = POWER_READING_OFF;
    return true;
}

static bool redfish_read_uuid(PowerCall *call, char **uuid, GError **error)
{
    g_auto(HttpsReply) system = {0};
    if (!fetch_system(&system, call, error))
        return false;
    *uuid = power_call_quote(call, json_get_text(system.body, "UUID"));
    return true;
}

/* A host that is off may be offered only the resets that would power it on. */
static bool redfish_survey(PowerCall *call, BmcSurvey *survey, GError **error)
{
    g_auto(HttpsReply) system = {0};
    if (!survey->fingerprint && !(survey->fingerprint = https_read_fingerprint(call, error)))
        return prefix_bmc_address(call, error);
    if (!fetch_system(&system, call, error)) {
        survey->untrusted = call->fault == BMC_FAULT_UNTRUSTED;
        return false;
    }
    survey->lacks_shutdown = !json_get_text(reset_action(&system), "target") ||
                             (!is_or_will_be(&system, POWER_READING_OFF) &&
                              !choose_type(call, &system, "GracefulShutdown", NULL));
    return true;
}

const PowerDriver power_driver_redfish = {.off = redfish_off,
                                          .cut = redfish_cut,
                                          .on = redfish_on,
                                          .read = redfish_read,
                                          .read_uuid = redfish_read_uuid,
                                          .survey = redfish_survey};
