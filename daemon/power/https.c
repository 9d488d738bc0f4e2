#include "daemon/power/https.h"

#include "base/units.h"
#include "daemon/power/fingerprint.h"

#include <curl/curl.h>
#include <string.h>

#define REPLY_MAX_BYTES MIB
#define REDIRECTS_MAX 3
#define CERTIFICATE_FIELD "Cert:"

typedef struct curl_slist HeaderList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeaderList, curl_slist_free_all)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLM, curl_multi_cleanup)

void https_reply_clear(HttpsReply *reply)
{
    json_decref(reply->body);
    g_free(reply->etag);
    *reply = (HttpsReply){0};
}

static bool same_origin(const char *one, const char *other)
{
    g_autoptr(GUri) a = g_uri_parse(one, G_URI_FLAGS_SCHEME_NORMALIZE, NULL);
    g_autoptr(GUri) b = g_uri_parse(other, G_URI_FLAGS_SCHEME_NORMALIZE, NULL);
    return a && b && g_str_equal(g_uri_get_scheme(a), g_uri_get_scheme(b)) && g_uri_get_host(b) &&
           g_ascii_strcasecmp(g_uri_get_host(a), g_uri_get_host(b)) == 0 &&
           g_uri_get_port(a) == g_uri_get_port(b) && !g_uri_get_userinfo(b);
}

static char *resolve(const PowerCall *call, const char *link, GError **error)
{
    g_autofree char *origin = power_redfish_origin(call->config->address, error);
    if (!origin)
        return NULL;
    g_autofree char *url = g_uri_resolve_relative(origin, link, G_URI_FLAGS_ENCODED, NULL);
    if (url && same_origin(origin, url))
        return g_steal_pointer(&url);
    g_autofree char *quoted = power_call_quote(call, link);
    error_set(error, ERROR_FAILED, "not following a link that leads elsewhere: %s", quoted);
    return NULL;
}

static size_t receive(char *data, size_t size G_GNUC_UNUSED, size_t count, void *user_data)
{
    GString *text = user_data;
    if (text->len + count > REPLY_MAX_BYTES)
        return 0;
    g_string_append_len(text, data, (gssize)count);
    return count;
}

static HeaderList *headers_for(const char *body, const char *if_match)
{
    HeaderList *headers = curl_slist_append(NULL, "Accept: application/json");
    headers = curl_slist_append(headers, "OData-Version: 4.0");
    if (body)
        headers = curl_slist_append(headers, "Content-Type: application/json");
    if (if_match && !strpbrk(if_match, "\r\n")) {
        g_autofree char *line = g_strconcat("If-Match: ", if_match, NULL);
        headers = curl_slist_append(headers, line);
    }
    return headers;
}

static CURL *handle_new(const char *url, GError **error)
{
    CURL *curl = curl_easy_init();
    if (!curl) {
        error_set(error, ERROR_FAILED, "cannot initialise libcurl");
        return NULL;
    }
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L); /* do not wait for a stuck name lookup */
#endif
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    return curl;
}

/* libcurl would still load the system's authorities, which is slow. */
static void accept_any_certificate(CURL *curl)
{
    curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
}

/* If libcurl cannot pin a key, the certificate is left to be verified as usual. */
static void set_trust(CURL *curl, const PowerCall *call)
{
    if (call->pinned_key &&
        curl_easy_setopt(curl, CURLOPT_PINNEDPUBLICKEY, call->pinned_key) == CURLE_OK)
        accept_any_certificate(curl);
    if (call->config->ca) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, call->config->ca);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

static BmcFault fault_of(CURLcode result)
{
    switch (result) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_PINNEDPUBKEYNOTMATCH:
        return BMC_FAULT_UNTRUSTED;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
        return BMC_FAULT_UNCLEAR;
    default:
        return BMC_FAULT_LASTING;
    }
}

/* Unlike curl_easy_perform, this wakes as soon as the call is cancelled. */
static bool perform(CURL *curl, PowerCall *call, GError **error)
{
    char detail[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    g_autoptr(CURLM) multi = curl_multi_init();
    curl_multi_add_handle(multi, curl);
    struct curl_waitfd cancel = {.fd = call->cancel_fd, .events = CURL_WAIT_POLLIN};
    const CURLMsg *done = NULL;
    while (!done && power_call_check(call, "the BMC", error)) {
        curl_multi_perform(multi, &(int){0});
        done = curl_multi_info_read(multi, &(int){0});
        if (!done)
            curl_multi_poll(multi, &cancel, 1, power_call_left_ms(call), NULL);
    }
    CURLcode result = done ? done->data.result : CURLE_OK;
    curl_multi_remove_handle(multi, curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);

    call->fault = fault_of(result);
    if (result == CURLE_WRITE_ERROR)
        return error_set(error, ERROR_FAILED, "the reply is longer than %s",
                         units_size(REPLY_MAX_BYTES).text);
    if (result != CURLE_OK)
        return error_set(error, ERROR_FAILED, "%s", *detail ? detail : curl_easy_strerror(result));
    return done != NULL;
}

/* The value of the first header with that name in `head`, or NULL. */
static char *find_header(const GString *head, const char *name)
{
    g_auto(GStrv) lines = g_strsplit(head->str, "\n", -1);
    size_t length = strlen(name);
    for (char **line = lines; *line; line++) {
        if (g_ascii_strncasecmp(*line, name, length) == 0 && (*line)[length] == ':')
            return g_strstrip(g_strdup(*line + length + 1));
    }
    return NULL;
}

/* The statuses that ask for the same request at another address; 303 does not. */
static bool is_redirect(long status)
{
    return status == 301 || status == 302 || status == 307 || status == 308;
}

static bool exchange(HttpsReply *reply, char **redirect, PowerCall *call, const char *url,
                     const char *body, const char *if_match, GError **error)
{
    g_autoptr(GString) head = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(HeaderList) headers = headers_for(body, if_match);
    g_autoptr(CURL) curl = handle_new(url, error);
    if (!curl)
        return false;
    set_trust(curl, call);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "placerd/" PLACERD_VERSION);
    curl_easy_setopt(curl, CURLOPT_USERNAME, call->config->user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, call->password);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, text);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, head);
    if (body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    if (!perform(curl, call, error))
        return false;

    https_reply_clear(reply);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
    reply->body = json_loadb(text->str, text->len, JSON_DECODE_INT_AS_REAL, NULL);
    reply->etag = find_header(head, "ETag");
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after_s);
    reply->retry_after_ms = CLAMP(retry_after_s, 0, DAY_MS / SECOND_MS) * SECOND_MS;
    /* Not CURLINFO_REDIRECT_URL, into which libcurl writes the password. */
    g_autofree char *location = is_redirect(reply->status) ? find_header(head, "Location") : NULL;
    if (location)
        *redirect = g_uri_resolve_relative(url, location, G_URI_FLAGS_ENCODED, NULL);
    return true;
}

/* The BMC's own certificate, in PEM form. The handle owns it. */
static const char *first_certificate(CURL *curl)
{
    struct curl_certinfo *chain = NULL;
    if (curl_easy_getinfo(curl, CURLINFO_CERTINFO, &chain) != CURLE_OK || !chain ||
        chain->num_of_certs < 1)
        return NULL;
    for (const HeaderList *field = chain->certinfo[0]; field; field = field->next) {
        if (g_str_has_prefix(field->data, CERTIFICATE_FIELD))
            return field->data + strlen(CERTIFICATE_FIELD);
    }
    return NULL;
}

/* Makes a TLS handshake and no more, on a handle that is never given the password. */
static bool read_certificate(PowerCall *call, CertificateDigests *digests, GError **error)
{
    g_autofree char *origin = power_redfish_origin(call->config->address, error);
    g_autoptr(CURL) curl = origin ? handle_new(origin, error) : NULL;
    if (!curl)
        return false;
    accept_any_certificate(curl);
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(curl, CURLOPT_CERTINFO, 1L);
    return perform(curl, call, error) &&
           fingerprint_digest(first_certificate(curl), digests, error);
}

char *https_read_fingerprint(PowerCall *call, GError **error)
{
    g_auto(CertificateDigests) digests = {0};
    return read_certificate(call, &digests, error) ? g_steal_pointer(&digests.fingerprint) : NULL;
}

/*
 * People know a certificate by its fingerprint, but libcurl pins only keys. So the certificate is
 * checked first, and each request's own connection must then prove that it has the same key.
 */
static bool check_pin(PowerCall *call, GError **error)
{
    const char *pinned = call->config->fingerprint;
    g_auto(CertificateDigests) digests = {0};
    if (!pinned || call->pinned_key)
        return true;
    if (!read_certificate(call, &digests, error))
        return false;
    if (!g_str_equal(digests.fingerprint, pinned)) {
        call->fault = BMC_FAULT_UNTRUSTED;
        return error_set(error, ERROR_FAILED,
                         "its certificate is not the one that `fingerprint` pins");
    }
    call->pinned_key = g_strconcat("sha256//", digests.key_base64, NULL);
    return true;
}

bool https_request(HttpsReply *reply, PowerCall *call, const char *link, const char *body,
                   const char *if_match, GError **error)
{
    if (!check_pin(call, error))
        return false;

    g_autofree char *next = g_strdup(link);
    for (int redirects = 0; next; redirects++) {
        if (redirects > REDIRECTS_MAX)
            return error_set(error, ERROR_FAILED, "too many redirects");
        g_autofree char *url = resolve(call, next, error);
        g_clear_pointer(&next, g_free);
        if (!url || !exchange(reply, &next, call, url, body, if_match, error))
            return false;
    }
    return true;
}
