#include "daemon/agents/handshakes.h"

#include "base/strings.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_ADDRESSES 64
#define KEEP_MS (5 * MINUTE_MS) /* A running agent tries again well within this. */

typedef struct {
    char *text;
    int64_t at_ms;
} HandshakeFailure;

/* Both tables are of HandshakeFailure. */
struct Handshakes {
    GHashTable *by_host;
    GHashTable *by_address; /* for the peers that named no host */
};

static void failure_free(void *data)
{
    g_autofree HandshakeFailure *failure = data;
    g_free(failure->text);
}

Handshakes *handshakes_new(void)
{
    Handshakes *handshakes = g_new(Handshakes, 1);
    handshakes->by_host = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, failure_free);
    handshakes->by_address = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, failure_free);
    return handshakes;
}

void handshakes_free(Handshakes *handshakes)
{
    g_hash_table_unref(handshakes->by_host);
    g_hash_table_unref(handshakes->by_address);
    g_free(handshakes);
}

static const char *recent_text(const HandshakeFailure *failure, int64_t now_ms)
{
    return failure && now_ms - failure->at_ms < KEEP_MS ? failure->text : NULL;
}

static gboolean is_old(void *key G_GNUC_UNUSED, void *failure, void *now_ms)
{
    return !recent_text(failure, *(const int64_t *)now_ms);
}

void handshakes_note_failure(Handshakes *handshakes, const char *host, const char *address,
                             const char *reason, int64_t now_ms)
{
    GHashTable *table = host ? handshakes->by_host : handshakes->by_address;
    if (!host) {
        g_hash_table_foreach_remove(table, is_old, &now_ms);
        if (g_hash_table_size(table) == MAX_ADDRESSES && !g_hash_table_contains(table, address))
            return;
    }

    g_autofree char *printable = text_printable(reason);
    HandshakeFailure failure = {
        g_strdup_printf("the handshake with a peer at %s failed: %s", address, printable), now_ms};
    g_hash_table_replace(table, g_strdup(host ? host : address),
                         g_memdup2(&failure, sizeof failure));
}

void handshakes_note_success(Handshakes *handshakes, const char *host, const char *address)
{
    g_hash_table_remove(handshakes->by_host, host);
    g_hash_table_remove(handshakes->by_address, address);
}

const char *handshakes_failure_of(const Handshakes *handshakes, const char *host,
                                  const char *address, int64_t now_ms)
{
    const char *text = recent_text(g_hash_table_lookup(handshakes->by_host, host), now_ms);
    if (text || !address)
        return text;
    return recent_text(g_hash_table_lookup(handshakes->by_address, address), now_ms);
}

GStrv handshakes_unnamed_failures(const Handshakes *handshakes, int64_t now_ms)
{
    GStrv texts = NULL;
    GHashTableIter iterator;
    void *failure;
    g_hash_table_iter_init(&iterator, handshakes->by_address);
    while (g_hash_table_iter_next(&iterator, NULL, &failure)) {
        if (recent_text(failure, now_ms))
            strings_add(&texts, recent_text(failure, now_ms));
    }
    strings_sort(texts);
    return texts;
}
