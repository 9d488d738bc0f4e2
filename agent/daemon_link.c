#include "agent/daemon_link.h"

#include "agent/timing.h"
#include "base/log.h"
#include "net/address.h"
#include "net/certificate.h"

#include <errno.h>
#include <unistd.h>

/* Reference counted, since a name look-up cannot be cancelled. */
struct DaemonLink {
    const AgentConfig *config; /* NULL once closed */
    const char *address;
    char *host;
    int port;
    Dispatcher *dispatcher;
    WelcomeCallback callback;
    void *data;

    uv_timer_t retry;
    uv_getaddrinfo_t lookup;
    bool looking_up;
    unsigned address_index; /* which of the resolved addresses to try */
    int failures;
    char *last_error; /* the last error logged */

    /* These belong to one connection. */
    Channel *channel;
    bool secured;
    bool welcomed;
    GStrv shared_storage;
    unsigned request;
    int64_t clock_offset_ms; /* a lower bound on the daemon's clock minus ours */
    Sample *sent;
    int64_t stale_sent_ms; /* 0 unless the last message was a Stale */
};

static void reconnect(uv_timer_t *timer);

static void disconnect(DaemonLink *link)
{
    g_clear_pointer(&link->channel, channel_close);
    g_clear_pointer(&link->sent, sample_unref);
    g_clear_pointer(&link->shared_storage, g_strfreev);
    link->secured = link->welcomed = false;
    link->stale_sent_ms = 0;
}

static void on_ended(void *data, const GError *error)
{
    DaemonLink *link = data;
    if (g_strcmp0(link->last_error, error->message) != 0) {
        log_warning("%s placerd at %s: %s", link->welcomed ? "lost" : "cannot report to",
                    link->address, error->message);
        g_free(link->last_error);
        link->last_error = g_strdup(error->message);
    }
    if (!link->secured)
        link->address_index++;
    disconnect(link);
    int64_t wait_ms = timing_backoff_ms(link->failures++, link->config->interval_ms);
    uv_timer_start(&link->retry, reconnect, (uint64_t)wait_ms, 0);
}

static bool names_daemon(gnutls_x509_crt_t certificate, const char *name)
{
    return gnutls_x509_crt_check_hostname(certificate, name) ||
           certificate_names_host(certificate, name) ||
           (g_str_equal(name, "localhost") &&
            gnutls_x509_crt_check_hostname(certificate, "127.0.0.1"));
}

/* Every host has a certificate from the same authority, and none may pose as the daemon. */
static bool check_daemon(const DaemonLink *link, GError **error)
{
    const char *name = link->config->daemon_name ? link->config->daemon_name : link->host;
    g_auto(CertificateList) chain = {0};
    if (!certificate_list_of_peer(channel_session(link->channel), &chain, error))
        return false;
    if (names_daemon(chain.items[0], name))
        return true;
    g_autofree char *names = certificate_describe(chain.items[0]);
    return error_set(error, ERROR_REFUSED,
                     "its certificate is for %s, not %s; add that with `placerctl cert "
                     "renew NAME --address %s`, or set daemon_name to a name that it has",
                     names, name, name);
}

static bool on_secured(void *data, GError **error)
{
    DaemonLink *link = data;
    if (!check_daemon(link, error))
        return false;
    link->secured = true;

    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.protocol = WIRE_PROTOCOL;
    hello.host = link->config->name;
    hello.version = (char *)PLACERD_VERSION;
    hello.interval_ms = link->config->interval_ms;
    Wire__FromAgent message = WIRE__FROM_AGENT__INIT;
    message.body_case = WIRE__FROM_AGENT__BODY_HELLO;
    message.hello = &hello;
    channel_set_limit(link->channel, WIRE_MAX_FRAME_BYTES);
    channel_send(link->channel, &message.base);
    return true;
}

static void handle_welcome(DaemonLink *link, const Wire__Welcome *welcome)
{
    link->welcomed = true;
    g_strfreev(link->shared_storage);
    link->shared_storage = wire_strings(welcome->shared_storage, welcome->n_shared_storage);
    link->request = link->callback(link->data);
}

/* Success counts only once a sample is acknowledged, so that a refused agent still backs off. */
static void handle_ack(DaemonLink *link)
{
    if (link->failures > 0)
        log_info("reporting to placerd at %s as %s", link->address, link->config->name);
    link->failures = 0;
    g_clear_pointer(&link->last_error, g_free);
}

static bool on_message(void *data, const uint8_t *bytes, size_t length, GError **error)
{
    DaemonLink *link = data;
    g_autoptr(Wire__FromDaemon) message =
        wire_unpack(&wire__from_daemon__descriptor, bytes, length, error);
    if (!message)
        return false;
    if (message->refusal)
        return error_set(error, ERROR_REFUSED, "it refused this agent: %s", message->refusal);
    if (message->clock_ms < 0 || message->clock_ms > INT64_MAX / 2)
        return error_set(error, ERROR_INVALID, "its clock is out of range");

    /* Subtract one, since both clocks are rounded down. */
    link->clock_offset_ms = message->clock_ms - timing_now_ms() - 1;
    channel_set_deadline(link->channel, wire_heartbeat_timeout_ms(link->config->interval_ms));
    if (message->welcome)
        handle_welcome(link, message->welcome);
    else
        handle_ack(link);
    return true;
}

static bool connect_to(DaemonLink *link, const struct addrinfo *found, GError **error)
{
    static const ChannelCallbacks callbacks = {on_secured, on_message, on_ended};
    const struct addrinfo *address = found;
    for (unsigned i = 0; address && i < link->address_index; i++)
        address = address->ai_next;
    if (!address) {
        address = found;
        link->address_index = 0;
    }

    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return error_set(error, ERROR_FAILED, "%s", g_strerror(errno));
    if (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS) {
        error_set(error, ERROR_FAILED, "%s", g_strerror(errno));
        close(fd);
        return false;
    }
    link->channel = channel_new(link->dispatcher, fd, CHANNEL_CLIENT, link->config->credentials,
                                &callbacks, link, error);
    return link->channel != NULL;
}

static void clear_link(void *data)
{
    DaemonLink *link = data;
    g_free(link->host);
    g_free(link->last_error);
}

static void on_resolved(uv_getaddrinfo_t *lookup, int status, struct addrinfo *found)
{
    DaemonLink *link = lookup->data;
    g_autoptr(GError) error = NULL;
    link->looking_up = false;
    if (status < 0)
        error_set(&error, ERROR_FAILED, "cannot look up %s: %s", link->host, uv_strerror(status));
    if (link->config && (status < 0 || !connect_to(link, found, &error)))
        on_ended(link, error);
    uv_freeaddrinfo(found);
    g_rc_box_release_full(link, clear_link);
}

static void reconnect(uv_timer_t *timer)
{
    DaemonLink *link = timer->data;
    if (link->looking_up)
        return;
    link->looking_up = true;
    link->lookup.data = g_rc_box_acquire(link);
    g_autofree char *service = g_strdup_printf("%d", link->port);
    int status = uv_getaddrinfo(timer->loop, &link->lookup, on_resolved, link->host, service,
                                &(struct addrinfo){.ai_socktype = SOCK_STREAM});
    if (status < 0)
        on_resolved(&link->lookup, status, NULL);
}

DaemonLink *daemon_link_open(uv_loop_t *loop, Dispatcher *dispatcher, const AgentConfig *config,
                             const char *address, WelcomeCallback callback, void *data)
{
    DaemonLink *link = g_rc_box_new0(DaemonLink);
    link->config = config;
    link->address = address;
    address_parse(address, AGENT_PORT, &link->host, &link->port, NULL);
    link->dispatcher = dispatcher;
    link->callback = callback;
    link->data = data;
    uv_timer_init(loop, &link->retry);
    link->retry.data = link;
    daemon_link_reset(link);
    return link;
}

static void on_closed(uv_handle_t *handle)
{
    g_rc_box_release_full(handle->data, clear_link);
}

void daemon_link_close(DaemonLink *link)
{
    disconnect(link);
    link->config = NULL;
    uv_close((uv_handle_t *)&link->retry, on_closed);
}

void daemon_link_reset(DaemonLink *link)
{
    disconnect(link);
    link->failures = 1; /* so that success is logged */
    uv_timer_start(&link->retry, reconnect, 0, 0);
}

bool daemon_link_is_up(const DaemonLink *link)
{
    return link->welcomed;
}

const char *const *daemon_link_shared_storage(const DaemonLink *link)
{
    return (const char *const *)link->shared_storage;
}

static bool can_send(const DaemonLink *link)
{
    return link->welcomed && !channel_is_backed_up(link->channel);
}

void daemon_link_send_sample(DaemonLink *link, Sample *sample)
{
    /* A sample taken early for another daemon would give this one a noisy rate. */
    bool early =
        link->sent && sample->began_ms - link->sent->began_ms < link->config->interval_ms / 2;
    if (!can_send(link) || early || sample->request < link->request)
        return;

    g_auto(SampleMessage) body = sample_message(sample, link->sent, link->clock_offset_ms);
    Wire__FromAgent message = WIRE__FROM_AGENT__INIT;
    message.body_case = WIRE__FROM_AGENT__BODY_SAMPLE;
    message.sample = &body.wire;
    channel_send(link->channel, &message.base);
    g_clear_pointer(&link->sent, sample_unref);
    link->sent = sample_ref(sample);
    link->stale_sent_ms = 0;
}

void daemon_link_send_stale(DaemonLink *link, const char *reason)
{
    bool early =
        link->stale_sent_ms && timing_now_ms() - link->stale_sent_ms < link->config->interval_ms;
    if (!can_send(link) || early)
        return;

    g_autofree char *text =
        g_utf8_make_valid(reason, (gssize)strnlen(reason, WIRE_MAX_TEXT_BYTES / 4));
    Wire__Stale stale = WIRE__STALE__INIT;
    stale.reason = text;
    Wire__FromAgent message = WIRE__FROM_AGENT__INIT;
    message.body_case = WIRE__FROM_AGENT__BODY_STALE;
    message.stale = &stale;
    channel_send(link->channel, &message.base);
    link->stale_sent_ms = timing_now_ms();
}
