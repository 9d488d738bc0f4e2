#include "daemon/agents/server.h"

#include "base/log.h"
#include "base/strings.h"
#include "daemon/agents/handshakes.h"
#include "daemon/agents/refusal_log.h"
#include "daemon/agents/report_decoder.h"
#include "net/certificate.h"
#include "net/channel.h"
#include "net/listener.h"

#include <sys/resource.h>
#include <time.h>

#define MAX_HANDSHAKES_DUE 32 /* Limits TLS handshakes, so that each ends in time. */
#define MAX_UNIDENTIFIED 512
#define HELLO_GRACE_MS (3 * SECOND_MS) /* At that limit, the oldest is dropped after this. */

typedef struct Peer Peer;

/* A configured host whose agent has connected at least once. */
typedef struct {
    char *name;
    Peer *peer; /* NULL while disconnected */
    ReportDecoder *decoder;
    char *version;
    char *address;
    char *problem;
    int64_t expiry_s;
    bool dropped; /* The daemon ended its last connection, for a fault of the agent's. */
} AgentHost;

struct Peer {
    Agents *agents;
    Channel *channel;
    char *address;
    AgentHost *host; /* NULL until its hello is accepted */
    char *claimed;   /* the host that its hello named, or NULL */
    GList link;      /* in Agents.unidentified */
    int64_t last_message_ms;
    int64_t interval_ms;
    unsigned generation; /* of the credentials that last verified it */
    bool secured;
    bool stale;
};

struct Agents {
    uv_timer_t daily; /* First, so that closing it frees the struct. */
    uv_loop_t *loop;
    Listener *listener;
    Dispatcher *dispatcher;
    AgentsCallbacks callbacks;

    Credentials *credentials;
    unsigned generation;
    GStrv shared_storage;

    GQueue unidentified; /* of Peer with no accepted hello, oldest first */
    GHashTable *hosts;   /* of AgentHost, by name */
    Handshakes *handshakes;
    AgentsCounts counts;
    RefusalLog refusals;
};

static int64_t now_ms(const Agents *agents)
{
    return (int64_t)uv_now(agents->loop);
}

static void peer_send(Peer *peer, Wire__Welcome *welcome, char *refusal)
{
    Wire__FromDaemon message = WIRE__FROM_DAEMON__INIT;
    message.clock_ms = now_ms(peer->agents);
    message.welcome = welcome;
    message.refusal = refusal;
    channel_send(peer->channel, &message.base);
}

static void peer_welcome(Peer *peer)
{
    Wire__Welcome welcome = WIRE__WELCOME__INIT;
    WIRE_LEND_STRINGS(welcome, shared_storage, peer->agents->shared_storage);
    peer_send(peer, &welcome, NULL);
}

static void peer_free(Peer *peer)
{
    if (peer->host) {
        peer->host->peer = NULL;
        peer->agents->counts.connected--;
    } else {
        g_queue_unlink(&peer->agents->unidentified, &peer->link);
    }
    g_clear_pointer(&peer->channel, channel_close);
    g_free(peer->address);
    g_free(peer->claimed);
    g_free(peer);
}

static void host_free(void *data)
{
    AgentHost *host = data;
    if (host->peer)
        peer_free(host->peer);
    report_decoder_free(host->decoder);
    g_free(host->name);
    g_free(host->version);
    g_free(host->address);
    g_free(host->problem);
    g_free(host);
}

static void warn_of_expiry(const AgentHost *host)
{
    if (!certificate_expires_soon(host->expiry_s))
        return;
    g_autofree char *end = certificate_describe_expiry(host->expiry_s);
    log_about(LEVEL_WARNING, host->name, NULL, "the certificate of %s %s", host->name, end);
}

/* The configured host that a peer's hello or certificate names, trusted or not; or NULL. */
static char *claimed_host(const Peer *peer)
{
    const AgentsCallbacks *callbacks = &peer->agents->callbacks;
    if (peer->claimed && callbacks->is_host(callbacks->data, peer->claimed))
        return g_strdup(peer->claimed);

    g_auto(CertificateList) chain = {0};
    if (!peer->channel || !certificate_list_of_peer(channel_session(peer->channel), &chain, NULL))
        return NULL;
    g_auto(GStrv) names = certificate_names(chain.items[0]);
    for (char **name = names; *name; name++) {
        if (callbacks->is_host(callbacks->data, *name))
            return g_strdup(*name);
    }
    return NULL;
}

/* An agent checks the daemon's name only after the handshake, and then hangs up without a word. */
static void note_failed_handshake(const Peer *peer, const GError *error)
{
    Agents *agents = peer->agents;
    g_autofree char *host = claimed_host(peer);
    g_autofree char *reason =
        error->code != ERROR_FAILED
            ? g_strdup(error->message)
            : g_strdup_printf("it left after seeing placerd's certificate, which is for %s and "
                              "may lack the name or address that the agent connects to",
                              credentials_addresses(agents->credentials));
    if (!host || !agents_info(agents, host).connected)
        handshakes_note_failure(agents->handshakes, host, peer->address, reason, now_ms(agents));
}

static void on_ended(void *data, const GError *error)
{
    Peer *peer = data;
    Agents *agents = peer->agents;
    AgentHost *host = peer->host;
    bool at_fault = error->code != ERROR_FAILED;
    if (at_fault) {
        agents->counts.refusals++;
        refusal_log_add(&agents->refusals, host ? host->name : NULL, peer->address, error->message,
                        now_ms(agents));
    } else if (host) {
        log_about(LEVEL_WARNING, host->name, NULL, "lost the agent of %s: %s", host->name,
                  error->message);
    } else {
        log_debug("a peer at %s went away: %s", peer->address, error->message);
    }
    if (!host && (at_fault || peer->secured))
        note_failed_handshake(peer, error);
    peer_free(peer);
    if (host) {
        host->dropped = at_fault;
        g_free(host->problem);
        host->problem = g_strdup_printf("its agent %s: %s", at_fault ? "was dropped" : "is gone",
                                        error->message);
    }
}

static void peer_end(Peer *peer, ErrorCode code, const char *reason)
{
    g_autoptr(GError) error = g_error_new_literal(PLACER_ERROR, (int)code, reason);
    on_ended(peer, error);
}

static bool check_hello(const Agents *agents, const Wire__Hello *hello,
                        gnutls_x509_crt_t certificate, GError **error)
{
    if (!certificate_names_host(certificate, hello->host)) {
        g_autofree char *names = certificate_describe(certificate);
        return error_set(error, ERROR_REFUSED,
                         "it claims to be %.255s, but its certificate is for %s", hello->host,
                         names);
    }
    if (!agents->callbacks.is_host(agents->callbacks.data, hello->host))
        return error_set(error, ERROR_REFUSED, "%s is not among the daemon's hosts", hello->host);
    if (hello->protocol != WIRE_PROTOCOL)
        return error_set(error, ERROR_REFUSED,
                         "the agent of %s speaks protocol %u and the daemon %d; upgrade the older",
                         hello->host, hello->protocol, WIRE_PROTOCOL);
    if (hello->interval_ms < WIRE_MIN_INTERVAL_MS || hello->interval_ms > WIRE_MAX_INTERVAL_MS)
        return error_set(error, ERROR_INVALID, "the interval of %s is not between %s and %s",
                         hello->host, units_duration(WIRE_MIN_INTERVAL_MS).text,
                         units_duration(WIRE_MAX_INTERVAL_MS).text);

    /* Two machines that share a certificate must not alternate in reporting for the host. */
    const AgentHost *host = g_hash_table_lookup(agents->hosts, hello->host);
    if (host && host->peer &&
        now_ms(agents) - host->peer->last_message_ms < 3 * host->peer->interval_ms)
        return error_set(error, ERROR_REFUSED, "another agent, at %s, is reporting for %s",
                         host->address, host->name);
    return true;
}

static AgentHost *claim_host(Agents *agents, const char *name)
{
    AgentHost *host = g_hash_table_lookup(agents->hosts, name);
    if (!host) {
        host = g_new0(AgentHost, 1);
        host->name = g_strdup(name);
        host->decoder = report_decoder_new();
        g_hash_table_insert(agents->hosts, host->name, host);
    }
    if (host->peer)
        peer_end(host->peer, ERROR_FAILED, "it has reconnected");
    return host;
}

static bool handle_hello(Peer *peer, const Wire__Hello *hello, GError **error)
{
    Agents *agents = peer->agents;
    g_auto(CertificateList) chain = {0};
    peer->claimed = g_strdup(hello->host);
    if (!certificate_list_of_peer(channel_session(peer->channel), &chain, error) ||
        !check_hello(agents, hello, chain.items[0], error))
        return false;

    AgentHost *host = claim_host(agents, hello->host);
    g_queue_unlink(&agents->unidentified, &peer->link);
    handshakes_note_success(agents->handshakes, host->name, peer->address);
    agents->counts.connected++;
    peer->host = host;
    peer->interval_ms = hello->interval_ms;
    host->peer = peer;
    replace_text(&host->version, hello->version);
    replace_text(&host->address, peer->address);
    replace_text(&host->problem, NULL);
    log_about(host->dropped ? LEVEL_DEBUG : LEVEL_INFO, host->name, NULL,
              "the agent of %s connected from %s (version %.40s)", host->name, host->address,
              host->version);

    int64_t known_expiry_s = host->expiry_s;
    host->expiry_s = gnutls_x509_crt_get_expiration_time(chain.items[0]);
    if (host->expiry_s != known_expiry_s)
        warn_of_expiry(host);
    channel_set_limit(peer->channel, WIRE_MAX_FRAME_BYTES);
    peer_welcome(peer);
    return true;
}

static bool handle_sample(Peer *peer, const Wire__Sample *sample, GError **error)
{
    Agents *agents = peer->agents;
    AgentHost *host = peer->host;
    Report *report =
        report_decoder_feed(host->decoder, sample, peer->interval_ms, now_ms(agents), error);
    if (!report)
        return false;
    if (peer->stale)
        log_about(LEVEL_INFO, host->name, NULL, "%s is reporting again", host->name);
    peer->stale = false;
    replace_text(&host->problem, NULL);
    agents->counts.reports++;
    agents->callbacks.report(agents->callbacks.data, host->name, report);
    return true;
}

static void handle_stale(Peer *peer, const char *reason)
{
    AgentHost *host = peer->host;
    if (!peer->stale)
        log_about(LEVEL_WARNING, host->name, NULL, "the data of %s is stale: %s", host->name,
                  reason);
    peer->stale = true;
    replace_text(&host->problem, reason);
    if (peer->agents->callbacks.stale)
        peer->agents->callbacks.stale(peer->agents->callbacks.data, host->name);
}

/* Rechecks the certificate on each message, which spreads a reload's cost over an interval. */
static bool still_trusted(Peer *peer, GError **error)
{
    Agents *agents = peer->agents;
    if (peer->generation == agents->generation &&
        (!peer->host || time(NULL) <= peer->host->expiry_s))
        return true;
    peer->generation = agents->generation;
    return credentials_verify_peer(agents->credentials, channel_session(peer->channel), error);
}

static bool handle_message(Peer *peer, const uint8_t *bytes, size_t length, GError **error)
{
    if (!still_trusted(peer, error))
        return false;
    g_autoptr(Wire__FromAgent) message =
        wire_unpack(&wire__from_agent__descriptor, bytes, length, error);
    if (!message)
        return false;

    bool is_hello = message->body_case == WIRE__FROM_AGENT__BODY_HELLO;
    if (is_hello != !peer->host)
        return error_set(error, ERROR_INVALID, "a hello must come first, and only once");
    if (is_hello)
        return handle_hello(peer, message->hello, error);
    if (message->body_case == WIRE__FROM_AGENT__BODY_STALE)
        handle_stale(peer, message->stale->reason);
    if (message->body_case == WIRE__FROM_AGENT__BODY_SAMPLE &&
        !handle_sample(peer, message->sample, error))
        return false;
    peer_send(peer, NULL, NULL);
    return true;
}

static bool on_message(void *data, const uint8_t *bytes, size_t length, GError **error)
{
    Peer *peer = data;
    if (!handle_message(peer, bytes, length, error)) {
        peer_send(peer, NULL, (*error)->message);
        return false;
    }
    peer->last_message_ms = now_ms(peer->agents);
    channel_set_deadline(peer->channel, wire_heartbeat_timeout_ms(peer->interval_ms));
    return true;
}

static bool on_secured(void *data, GError **error G_GNUC_UNUSED)
{
    Peer *peer = data;
    peer->secured = true;
    return true; /* The peer's identity is checked when its hello arrives. */
}

/* Whether to accept a connection. Evicts idle peers, so that they cannot keep agents out. */
static bool make_room(void *data)
{
    Agents *agents = data;
    if (dispatcher_handshakes_due(agents->dispatcher) >= MAX_HANDSHAKES_DUE)
        return false;
    if (agents->unidentified.length < MAX_UNIDENTIFIED)
        return true;
    Peer *oldest = g_queue_peek_head(&agents->unidentified);
    if (now_ms(agents) - oldest->last_message_ms < HELLO_GRACE_MS)
        return false;
    peer_end(oldest, ERROR_REFUSED, "it has sent no hello, and too many other peers are waiting");
    return true;
}

static void on_accepted(void *data, int fd, const char *address)
{
    static const ChannelCallbacks callbacks = {on_secured, on_message, on_ended};
    Agents *agents = data;
    Peer *peer = g_new(Peer, 1);
    *peer = (Peer){
        .agents = agents,
        .address = g_strdup(address),
        .link.data = peer,
        .last_message_ms = now_ms(agents),
        .generation = agents->generation,
    };
    g_queue_push_tail_link(&agents->unidentified, &peer->link);

    g_autoptr(GError) error = NULL;
    peer->channel = channel_new(agents->dispatcher, fd, CHANNEL_SERVER, agents->credentials,
                                &callbacks, peer, &error);
    if (!peer->channel)
        peer_end(peer, ERROR_REFUSED, error->message);
}

static void on_day(uv_timer_t *timer)
{
    Agents *agents = timer->data;
    credentials_warn_of_expiry(agents->credentials);

    GHashTableIter iterator;
    void *host;
    g_hash_table_iter_init(&iterator, agents->hosts);
    while (g_hash_table_iter_next(&iterator, NULL, &host))
        warn_of_expiry(host);
}

static void raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

Agents *agents_listen(uv_loop_t *loop, const char *listen, Credentials *credentials,
                      const char *const *shared_storage, const AgentsCallbacks *callbacks,
                      GError **error)
{
    g_autofree Agents *agents = g_new0(Agents, 1);
    agents->listener = listener_new(loop, listen, WIRE_WELCOME_TIMEOUT_MS / 3,
                                    &(ListenerCallbacks){make_room, on_accepted, agents}, error);
    if (!agents->listener)
        return NULL;

    raise_file_limit();
    agents->loop = loop;
    agents->dispatcher = dispatcher_new(loop);
    agents->callbacks = *callbacks;
    agents->credentials = credentials_ref(credentials);
    agents->shared_storage = g_strdupv((char **)shared_storage);
    agents->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, host_free);
    agents->handshakes = handshakes_new();
    uv_timer_init(loop, &agents->daily);
    agents->daily.data = agents;
    uv_timer_start(&agents->daily, on_day, 0, DAY_MS);
    return g_steal_pointer(&agents);
}

void agents_reload(Agents *agents, Credentials *credentials, const char *const *shared_storage)
{
    g_autoptr(Credentials) old_credentials = agents->credentials;
    g_auto(GStrv) old_storage = agents->shared_storage;
    agents->credentials = credentials_ref(credentials);
    agents->generation++;
    agents->shared_storage = g_strdupv((char **)shared_storage);
    credentials_warn_of_expiry(credentials);
    refusal_log_clear(&agents->refusals);

    bool same_storage = old_storage && shared_storage
                            ? g_strv_equal((const char *const *)old_storage, shared_storage)
                            : !old_storage && !shared_storage;
    GHashTableIter iterator;
    void *value;
    g_hash_table_iter_init(&iterator, agents->hosts);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        AgentHost *host = value;
        if (!agents->callbacks.is_host(agents->callbacks.data, host->name))
            g_hash_table_iter_remove(&iterator);
        else if (host->peer && !same_storage)
            peer_welcome(host->peer);
    }
}

AgentInfo agents_info(const Agents *agents, const char *name)
{
    const AgentHost *host = g_hash_table_lookup(agents->hosts, name);
    AgentInfo info = {.problem = "its agent has not connected"};
    if (host)
        info = (AgentInfo){
            .connected = host->peer != NULL,
            .version = host->version,
            .certificate_expiry_s = host->expiry_s,
            .problem = host->problem,
        };
    if (info.connected)
        return info;

    const char *failure = handshakes_failure_of(agents->handshakes, name,
                                                host ? host->address : NULL, now_ms(agents));
    info.handshake_failed = failure != NULL;
    info.problem = failure ? failure : info.problem;
    return info;
}

GStrv agents_unnamed_failures(const Agents *agents)
{
    return handshakes_unnamed_failures(agents->handshakes, now_ms(agents));
}

AgentsCounts agents_counts(const Agents *agents)
{
    return agents->counts;
}

int agents_port(const Agents *agents)
{
    return listener_port(agents->listener);
}

void agents_close(Agents *agents)
{
    listener_close(agents->listener);
    while (agents->unidentified.length > 0)
        peer_free(g_queue_peek_head(&agents->unidentified));
    g_hash_table_unref(agents->hosts);
    refusal_log_clear(&agents->refusals);
    handshakes_free(agents->handshakes);
    dispatcher_close(agents->dispatcher);
    credentials_unref(agents->credentials);
    g_strfreev(agents->shared_storage);
    uv_close((uv_handle_t *)&agents->daily, (uv_close_cb)g_free);
}
