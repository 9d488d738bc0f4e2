#include "daemon/store/etcd/etcd.h"

#include "base/text.h"
#include "base/units.h"

#include <curl/curl.h>
#include <inttypes.h>

#define REPLY_MAX_BYTES (32 * MIB)
#define QUOTE_MAX_BYTES 200
#define GRPC_NOT_FOUND 5
#define GRPC_UNAVAILABLE 14

/* The timeout is short enough to renew the etcd lease through another member if one hangs. */
#define TIMEOUTS_PER_LEASE 4

struct Etcd {
    const StandbyConfig *config;
    CURL *curl;       /* keeps its connections between calls */
    unsigned member;  /* the one that last answered */
    CURLcode result;  /* of the last request */
    bool client_port; /* Its reply had the CORS headers, which etcd's peer port does not send. */
    GString *reply;
    char detail[CURL_ERROR_SIZE];
};

static size_t receive(char *data, size_t size G_GNUC_UNUSED, size_t count, void *user_data)
{
    GString *reply = user_data;
    if (reply->len + count > REPLY_MAX_BYTES)
        return 0;
    g_string_append_len(reply, data, (gssize)count);
    return count;
}

static size_t receive_header(char *line, size_t size G_GNUC_UNUSED, size_t count, void *user_data)
{
    static const char cors[] = "Access-Control-Allow-";
    Etcd *etcd = user_data;
    etcd->client_port |= count >= sizeof cors && g_ascii_strncasecmp(line, cors, strlen(cors)) == 0;
    return count;
}

Etcd *etcd_new(const StandbyConfig *config)
{
    Etcd *etcd = g_new(Etcd, 1);
    CURL *curl = curl_easy_init();
    *etcd = (Etcd){.config = config, .curl = curl, .reply = g_string_new(NULL)};
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L); /* do not wait for a stuck name lookup */
#endif
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(config->lease_ms / TIMEOUTS_PER_LEASE));
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, etcd->detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, etcd->reply);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, receive_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, etcd);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, config->tls.cert);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, config->tls.key);
    if (config->tls.ca) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, config->tls.ca);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    return etcd;
}

void etcd_free(Etcd *etcd)
{
    curl_easy_cleanup(etcd->curl);
    g_string_free(etcd->reply, true);
    g_free(etcd);
}

static bool post(Etcd *etcd, const char *url, const char *body, GError **error)
{
    g_string_truncate(etcd->reply, 0);
    etcd->client_port = false;
    curl_easy_setopt(etcd->curl, CURLOPT_URL, url);
    curl_easy_setopt(etcd->curl, CURLOPT_POSTFIELDS, body);
    CURLcode result = etcd->result = curl_easy_perform(etcd->curl);
    /* These errors' details include a duration, so a lasting failure would be logged each time. */
    bool timed = result == CURLE_COULDNT_CONNECT || result == CURLE_OPERATION_TIMEDOUT;
    return result == CURLE_OK ||
           error_set(error, ERROR_FAILED, "%s",
                     timed || !*etcd->detail ? curl_easy_strerror(result) : etcd->detail);
}

static json_t *read_reply(const Etcd *etcd, GError **error)
{
    long status = 0;
    curl_easy_getinfo(etcd->curl, CURLINFO_RESPONSE_CODE, &status);
    g_autoptr(json_t) reply = json_loadb(etcd->reply->str, etcd->reply->len, 0, NULL);
    json_t *result = json_object_get(reply, "result"); /* Streaming methods wrap their reply. */
    if (status == 200 && json_object_get(result ? result : reply, "header"))
        return json_incref(result ? result : reply);

    const char *message = json_get_text(reply, "message");
    g_autofree char *start = g_strndup(message ? message : etcd->reply->str, QUOTE_MAX_BYTES);
    g_autofree char *quoted = text_printable(g_strstrip(start));
    error_set(error,
              json_get_integer(reply, "code") == GRPC_NOT_FOUND ? ERROR_NOT_FOUND : ERROR_FAILED,
              "HTTP %ld, \"%s\"", status, quoted);
    return NULL;
}

/* The cause of the last request's failure, where etcd's own words do not give it; or NULL. */
static const char *find_cause(const Etcd *etcd, const char *endpoint)
{
    /* A gRPC server begins with an HTTP/2 frame, or hangs up. */
    if (etcd->result == CURLE_UNSUPPORTED_PROTOCOL || etcd->result == CURLE_WEIRD_SERVER_REPLY ||
        etcd->result == CURLE_GOT_NOTHING)
        return "if etcd has --listen-client-http-urls, its JSON gateway is on that port, and "
               "store.etcd must name it";
    if (etcd->result != CURLE_OK)
        return NULL;

    long status = 0;
    curl_easy_getinfo(etcd->curl, CURLINFO_RESPONSE_CODE, &status);
    g_autoptr(json_t) reply = json_loadb(etcd->reply->str, etcd->reply->len, 0, NULL);
    if (status == 404 && !reply)
        return etcd->client_port ? "its JSON gateway is off; give etcd --enable-grpc-gateway=true"
                                 : "its JSON gateway is on another port; give store.etcd a client "
                                   "URL, and not a peer or metrics URL";
    if (strstr(etcd->reply->str, "database space exceeded"))
        return "etcd is full; run etcdctl compaction, defrag and alarm disarm, and give etcd "
               "--auto-compaction-retention";

    /* An error without this prefix is the gateway's own: it could not connect to its member. */
    if (json_get_integer(reply, "code") == GRPC_UNAVAILABLE &&
        !strstr(etcd->reply->str, "etcdserver:") && g_str_has_prefix(endpoint, "https:"))
        return "its JSON gateway connects to etcd with the member's own certificate, so that must "
               "allow client authentication (clientAuth) and come from its --trusted-ca-file";
    return NULL;
}

json_t *etcd_call(Etcd *etcd, const char *method, json_t *request, GError **error)
{
    g_autofree char *body = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    g_autoptr(GString) failures = g_string_new(NULL);
    unsigned count = g_strv_length(etcd->config->endpoints);

    for (unsigned tried = 0; tried < count; tried++, etcd->member = (etcd->member + 1) % count) {
        const char *endpoint = etcd->config->endpoints[etcd->member];
        g_autofree char *url = g_strconcat(endpoint, "/v3/", method, NULL);
        g_autoptr(GError) failure = NULL;
        json_t *reply = post(etcd, url, body, &failure) ? read_reply(etcd, &failure) : NULL;
        if (reply)
            return reply;
        if (g_error_matches(failure, PLACER_ERROR, ERROR_NOT_FOUND)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        g_string_append_printf(failures, "%s%s: %s", tried ? "; " : "", endpoint, failure->message);
        const char *cause = find_cause(etcd, endpoint);
        if (cause)
            g_string_append_printf(failures, ": %s", cause);
    }
    error_set(error, ERROR_FAILED, "cannot use etcd at %s", failures->str);
    return NULL;
}

EtcdAdmission etcd_try_as(const StandbyConfig *config, const char *endpoint, const char *cert,
                          const char *key)
{
    Etcd *etcd = etcd_new(config);
    curl_easy_setopt(etcd->curl, CURLOPT_SSLCERT, cert);
    curl_easy_setopt(etcd->curl, CURLOPT_SSLKEY, key);

    /* A serializable read is answered even without a quorum. */
    g_autoptr(json_t) request =
        json_pack("{s:o, s:b}", "key", etcd_key(etcd, "schema"), "serializable", true);
    g_autofree char *body = json_dumps(request, JSON_COMPACT);
    g_autofree char *url = g_strconcat(endpoint, "/v3/kv/range", NULL);
    g_autoptr(json_t) reply = post(etcd, url, body, NULL) ? read_reply(etcd, NULL) : NULL;
    bool timed_out = etcd->result == CURLE_OPERATION_TIMEDOUT;
    etcd_free(etcd);
    return reply ? ETCD_ADMITS : timed_out ? ETCD_HANGS : ETCD_REFUSES;
}

static json_t *encode_bytes(const char *bytes, size_t length)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes, length);
    return json_string_nocheck(encoded);
}

json_t *etcd_key(const Etcd *etcd, const char *key)
{
    g_autofree char *whole = g_strconcat(etcd->config->prefix, key, NULL);
    return encode_bytes(whole, strlen(whole));
}

json_t *etcd_number(int64_t number)
{
    return json_sprintf("%" PRId64, number);
}

json_t *etcd_range(const Etcd *etcd, const char *first, const char *beyond)
{
    return json_pack("{s:o, s:o*}", "key", etcd_key(etcd, first), "range_end",
                     beyond ? etcd_key(etcd, beyond) : NULL);
}

json_t *etcd_get(const Etcd *etcd, const char *key)
{
    return json_pack("{s:o}", "request_range", etcd_range(etcd, key, NULL));
}

json_t *etcd_put(const Etcd *etcd, const char *key, const char *bytes, size_t length,
                 int64_t lease_id)
{
    return json_pack("{s:{s:o, s:o, s:o}}", "request_put", "key", etcd_key(etcd, key), "value",
                     encode_bytes(bytes, length), "lease", etcd_number(lease_id));
}

json_t *etcd_delete(const Etcd *etcd, const char *first, const char *beyond)
{
    return json_pack("{s:o}", "request_delete_range", etcd_range(etcd, first, beyond));
}

const json_t *etcd_got(const json_t *reply, size_t index)
{
    const json_t *response = json_array_get(json_object_get(reply, "responses"), index);
    return json_array_get(json_object_get(json_object_get(response, "response_range"), "kvs"), 0);
}

int64_t etcd_read_number(const json_t *object, const char *member)
{
    const char *digits = json_get_text(object, member);
    return digits ? g_ascii_strtoll(digits, NULL, 10) : 0;
}

char *etcd_read_text(const json_t *object, const char *member)
{
    const char *encoded = json_get_text(object, member);
    size_t length = 0;
    g_autofree guchar *bytes = g_base64_decode(encoded ? encoded : "", &length);
    return g_strndup(length ? (const char *)bytes : "", length);
}
