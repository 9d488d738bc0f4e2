#include "cli/client.h"

#include "base/paths.h"

#include <curl/curl.h>
#include <errno.h>

#define CONNECT_TIMEOUT_S 10L
#define REPLY_TIMEOUT_S 300L
#define BUSY_RETRIES 20
#define BUSY_PAUSE_US (G_USEC_PER_SEC / 4)

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_NOT_FOUND = 404,
    HTTP_CONFLICT = 409,
    HTTP_TOO_LARGE = 413,
    HTTP_URI_TOO_LONG = 414,
    HTTP_UNAVAILABLE = 503,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

static const char *const error_code_names[] = {[ERROR_FAILED] = "failed",
                                               [ERROR_INVALID] = "invalid",
                                               [ERROR_NOT_FOUND] = "not_found",
                                               [ERROR_REFUSED] = "refused"};

static GQuark unanswered_quark(void)
{
    return g_quark_from_static_string("placerctl-unanswered");
}

bool client_unanswered(const GError *error)
{
    return error->domain == unanswered_quark();
}

const char *client_error_code(const GError *error)
{
    if (client_unanswered(error))
        return "unreachable";
    return error_code_names[error->domain == PLACER_ERROR ? error->code : ERROR_FAILED];
}

const char *client_socket_path(const Cli *cli)
{
    const char *from_environment = g_getenv("PLACERD_SOCKET");

    if (cli->socket)
        return cli->socket;
    return from_environment && *from_environment ? from_environment : DEFAULT_CONTROL_SOCKET;
}

static bool fail_unanswered(CURL *curl, const char *detail, const char *path, GError **error)
{
    long cause = 0;

    curl_easy_getinfo(curl, CURLINFO_OS_ERRNO, &cause);
    const char *advice = "";
    if (cause == EACCES)
        advice = "; run as root, or join the socket's group";
    else if (cause == ENOENT || cause == ECONNREFUSED)
        advice = "; is it running?";
    g_set_error(error, unanswered_quark(), 0, "no answer from placerd at %s: %s%s", path,
                cause ? g_strerror((int)cause) : detail, advice);
    return false;
}

static bool fail_refused(long status, const GString *reply, GError **error)
{
    g_autoptr(json_t) body = json_loadb(reply->str, reply->len, 0, NULL);
    const char *message = json_get_text(json_object_get(body, "error"), "message");
    ErrorCode code = ERROR_FAILED;

    if (status == HTTP_BAD_REQUEST || status == HTTP_TOO_LARGE || status == HTTP_URI_TOO_LONG)
        code = ERROR_INVALID;
    else if (status == HTTP_NOT_FOUND)
        code = ERROR_NOT_FOUND;
    else if (status == HTTP_CONFLICT)
        code = ERROR_REFUSED;
    if (message)
        return error_set(error, code, "%s", message);
    return error_set(error, code, "placerd answered with HTTP status %ld", status);
}

static size_t collect(char *piece, size_t size, size_t count, void *reply)
{
    g_string_append_len(reply, piece, (gssize)(size * count));
    return size * count;
}

/* POSTs if there is a body. A busy daemon has not acted on the request, so it is retried. */
static GString *exchange(const Cli *cli, const char *target, const char *body, GError **error)
{
    char detail[CURL_ERROR_SIZE] = "";
    g_autoptr(CURL) curl = curl_easy_init();
    g_autoptr(GString) reply = g_string_new(NULL);
    g_autofree char *url = g_strconcat("http://localhost", target, NULL);
    long status = 0;

    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, client_socket_path(cli));
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, REPLY_TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    if (body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    for (int retries = 0;; retries++) {
        CURLcode code = curl_easy_perform(curl);

        if (code != CURLE_OK) {
            fail_unanswered(curl, *detail ? detail : curl_easy_strerror(code),
                            client_socket_path(cli), error);
            return NULL;
        }
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
        if (status != HTTP_UNAVAILABLE || retries == BUSY_RETRIES)
            break;
        g_string_truncate(reply, 0);
        g_usleep(BUSY_PAUSE_US);
    }
    return status == HTTP_OK || fail_refused(status, reply, error) ? g_steal_pointer(&reply) : NULL;
}

static void append_pair(GString *target, const char *key, const json_t *value)
{
    g_string_append_printf(target, "%c%s=", strchr(target->str, '?') ? '&' : '?', key);
    if (json_is_string(value))
        g_string_append_uri_escaped(target, json_string_value(value), NULL, FALSE);
    else if (json_is_integer(value))
        g_string_append_printf(target, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else
        g_string_append(target, json_is_true(value) ? "true" : "false");
}

GString *client_get_text(const Cli *cli, const char *path, json_t *params, GError **error)
{
    g_autoptr(GString) target = g_string_new(path);

    for (void *at = json_object_iter(params); at; at = json_object_iter_next(params, at)) {
        const json_t *value = json_object_iter_value(at);

        if (!json_is_array(value))
            append_pair(target, json_object_iter_key(at), value);
        for (size_t i = 0; i < json_array_size(value); i++)
            append_pair(target, json_object_iter_key(at), json_array_get(value, i));
    }
    json_decref(params);
    return exchange(cli, target->str, NULL, error);
}

static json_t *decode(const GString *reply, GError **error)
{
    json_error_t json_error;
    json_t *value = json_loadb(reply->str, reply->len, 0, &json_error);

    if (!value)
        error_set(error, ERROR_FAILED, "placerd's answer is not JSON: %s", json_error.text);
    return value;
}

json_t *client_get(const Cli *cli, const char *path, json_t *params, GError **error)
{
    g_autoptr(GString) reply = client_get_text(cli, path, params, error);

    return reply ? decode(reply, error) : NULL;
}

json_t *client_post(const Cli *cli, const char *path, json_t *params, GError **error)
{
    g_autofree char *body = params ? json_to_text(params, false) : g_strdup("{}");
    g_autoptr(GString) reply = exchange(cli, path, body, error);

    json_decref(params);
    return reply ? decode(reply, error) : NULL;
}

void client_show_unchanged(const Cli *cli, const json_t *answer)
{
    if (json_get_text(answer, "message"))
        cli_progress(cli, "Nothing changed: %s.", json_get_text(answer, "message"));
}

json_t *client_order(const Cli *cli, const char *path, json_t *params, GError **error)
{
    json_t *whole = params ? json_copy(params) : json_object();

    json_decref(params);
    json_set_text(whole, "reason", cli->reason);

    json_t *answer = client_post(cli, path, whole, error);
    client_show_unchanged(cli, answer);
    return answer;
}

GString *client_post_for_bytes(const Cli *cli, const char *path, GError **error)
{
    return exchange(cli, path, "{}", error);
}
