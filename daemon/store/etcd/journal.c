#include "daemon/store/etcd/journal.h"

#include "base/strings.h"
#include "base/units.h"
#include "daemon/store/etcd/entry.h"
#include "daemon/store/etcd/identity.h"
#include "daemon/store/etcd/lineage.h"

#include <inttypes.h>

#define PIECE_BYTES ((size_t)256 * 1024)
#define PIECES_PER_READ 15 /* etcd before 3.4.17 refuses a reply of over 4 MiB. */

/* The journal is compacted once later entries outweigh the first. Each also counts this much. */
#define ENTRY_OVERHEAD_BYTES 1024
#define MIN_LATER_BYTES ((size_t)256 * 1024)

#define MAX_ENTRY INT64_C(999999999999999)
#define BEYOND_JOURNAL "journal0"

typedef struct {
    int64_t revision;      /* etcd's revision when the head was read */
    int64_t head_revision; /* 0 if there is no state, and then the rest is unset */
    int version;
    char *id;
    int64_t first, last;
    char *identity, *lineage; /* Both are empty in version 1. */
} Head;

static void head_clear(Head *head)
{
    g_free(head->id);
    g_free(head->identity);
    g_free(head->lineage);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Head, head_clear)

typedef struct {
    char text[48];
} PieceKey;

static PieceKey piece_key(int64_t entry, int piece)
{
    PieceKey key;
    g_snprintf(key.text, sizeof key.text, "journal/%015" PRId64 "/%06d", entry, piece);
    return key;
}

static const char *prefix_of(const Journal *journal)
{
    return journal->election->config->prefix;
}

static bool damaged(const Journal *journal, const char *part, const char *how, GError **error)
{
    return error_set(error, ERROR_INVALID, "the state in etcd is damaged: %s%s: %s",
                     prefix_of(journal), part, how);
}

static bool parse_version(const Journal *journal, const char *text, Head *head, GError **error)
{
    int known = entry_version(entry_upgrades);
    gint64 version = 0;
    if (!g_ascii_string_to_signed(text, 10, 1, INT_MAX, &version, NULL))
        return damaged(journal, "schema", "expected a version", error);
    head->version = (int)version;
    return version <= known ||
           error_set(error, ERROR_REFUSED,
                     "the state under %s in etcd is from a newer placerd: its schema is version "
                     "%d, and this one knows up to %d",
                     prefix_of(journal), head->version, known);
}

static bool parse_head(const Journal *journal, const char *text, Head *head, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, " ", 4);
    if (g_strv_length(words) != 3 || !g_uuid_string_is_valid(words[0]) ||
        !g_ascii_string_to_signed(words[1], 10, 1, MAX_ENTRY, &head->first, NULL) ||
        !g_ascii_string_to_signed(words[2], 10, head->first, MAX_ENTRY, &head->last, NULL))
        return damaged(journal, "head", "expected a UUID and two numbers", error);
    head->id = g_strdup(words[0]);
    return true;
}

static bool read_head(const Journal *journal, Head *head, GError **error)
{
    Etcd *etcd = journal->election->etcd;
    g_autoptr(json_t) reply = etcd_call(
        etcd, "kv/txn",
        json_pack("{s:[o, o, o, o]}", "success", etcd_get(etcd, "schema"), etcd_get(etcd, "head"),
                  etcd_get(etcd, "cluster"), etcd_get(etcd, "lineage")),
        error);
    if (!reply)
        return false;
    const json_t *schema = etcd_got(reply, 0), *pair = etcd_got(reply, 1);
    g_autofree char *version = etcd_read_text(schema, "value");
    g_autofree char *text = etcd_read_text(pair, "value");
    head->revision = etcd_read_number(json_object_get(reply, "header"), "revision");
    head->head_revision = etcd_read_number(pair, "mod_revision");
    head->identity = etcd_read_text(etcd_got(reply, 2), "value");
    head->lineage = etcd_read_text(etcd_got(reply, 3), "value");
    return (!schema && !pair) ||
           (parse_version(journal, version, head, error) && parse_head(journal, text, head, error));
}

/*
 * A daemon that already follows this state may have had its authority replaced. Only the one that
 * wrote the last entry may have had its hosts replaced: another's state.db may be a copy.
 */
static bool check_cluster(const Journal *journal, const Head *head, GError **error)
{
    bool follows = g_strcmp0(head->id, journal->replica->id) == 0;
    bool wrote_last = follows && journal->replica->wrote && journal->replica->entry == head->last;
    bool authority = identity_shares_authority(head->identity, journal->identity);
    bool host = identity_shares_host(head->identity, journal->identity);
    if (!head->id || (host && (authority || follows)) || (authority && wrote_last))
        return true;
    return error_set(error, ERROR_REFUSED,
                     "the state under %s in etcd belongs to another cluster: %s; give each cluster "
                     "its own store.prefix. If it is this cluster's, use the leader's "
                     "placerd.yaml. To discard it, stop every placerd that uses it and run "
                     "\"etcdctl del --prefix %s\"",
                     prefix_of(journal),
                     host ? "its agents have another authority than tls.ca"
                          : "none of its hosts has the name and uri of one here",
                     prefix_of(journal));
}

/* How etcd's state fails to continue the replica, or NULL if it does continue it. */
static const char *find_conflict(const Replica *replica, const Head *head)
{
    if (g_strcmp0(head->id, replica->id) != 0)
        return g_tree_nnodes(replica->records) > 0 ? "is not" : NULL;
    if (!lineage_agrees(head->lineage, replica->lineage, MIN(head->last, replica->entry)))
        return "has forked from";
    return head->last < replica->entry ? "is older than" : NULL;
}

/* Any other state would lose drains, running migrations and powered-off hosts. */
static bool check_lineage(const Journal *journal, const Head *head, GError **error)
{
    const Replica *replica = journal->replica;
    if (!head->id)
        return !replica->id || replica->wrote ||
               error_set(error, ERROR_REFUSED,
                         "the state under %s in etcd is gone; waiting for the placerd that led "
                         "last to put it back. To keep this one's instead, start it once with "
                         "--dry-run and without store, and then as before",
                         prefix_of(journal));
    const char *conflict = find_conflict(replica, head);
    return !conflict ||
           error_set(error, ERROR_REFUSED,
                     "the state under %s in etcd %s the one in state_dir, and neither is touched. "
                     "To keep etcd's, stop this placerd and move state.db* out of state_dir. To "
                     "keep this one's, stop every placerd, run \"etcdctl del --prefix %s\", and "
                     "start this one first",
                     prefix_of(journal), conflict, prefix_of(journal));
}

static bool is_piece(const Journal *journal, const json_t *pair, int64_t entry, int piece)
{
    g_autoptr(json_t) key = etcd_key(journal->election->etcd, piece_key(entry, piece).text);
    return json_equal(key, json_object_get(pair, "key"));
}

static void free_text(void *text)
{
    g_string_free(text, true);
}

/* Reads the text of each entry from `from` on, at the revision at which the head was read. */
static GPtrArray *read_texts(const Journal *journal, const Head *head, int64_t from, GError **error)
{
    Etcd *etcd = journal->election->etcd;
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(free_text);
    int64_t entry = from - 1;
    int piece = 0;
    bool in_order = true;

    for (bool more = from <= head->last; more && in_order;) {
        PieceKey next = texts->len ? piece_key(entry, piece + 1) : piece_key(from, 0);
        json_t *range = etcd_range(etcd, next.text, piece_key(head->last + 1, 0).text);
        json_object_set_new(range, "revision", etcd_number(head->revision));
        json_object_set_new(range, "limit", etcd_number(PIECES_PER_READ));
        g_autoptr(json_t) reply = etcd_call(etcd, "kv/range", range, error);
        if (!reply)
            return NULL;
        more = json_get_flag(reply, "more");
        JSON_EACH (pair, json_object_get(reply, "kvs")) {
            g_autofree char *text = etcd_read_text(pair, "value");
            if (is_piece(journal, pair, entry + 1, 0)) {
                g_ptr_array_add(texts, g_string_new(text));
                entry++;
                piece = 0;
            } else if (texts->len && is_piece(journal, pair, entry, piece + 1)) {
                g_string_append(texts->pdata[texts->len - 1], text);
                piece++;
            } else {
                in_order = false;
            }
        }
    }
    if (in_order && entry == head->last)
        return g_steal_pointer(&texts);
    damaged(journal, "journal", "a part of it is missing", error);
    return NULL;
}

static GPtrArray *read_entries(const Journal *journal, const Head *head, int64_t from,
                               GError **error)
{
    g_autoptr(GPtrArray) texts = read_texts(journal, head, from, error);
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func((GDestroyNotify)write_batch_free);
    for (unsigned i = 0; texts && i < texts->len; i++) {
        const GString *text = texts->pdata[i];
        g_autoptr(GError) failure = NULL;
        WriteBatch *batch = entry_parse(text->str, entry_upgrades + head->version - 1, &failure);
        if (!batch) {
            damaged(journal, piece_key(from + i, 0).text, failure->message, error);
            return NULL;
        }
        g_ptr_array_add(entries, batch);
    }
    return texts ? g_steal_pointer(&entries) : NULL;
}

bool journal_read(Journal *journal, GError **error)
{
    Replica *replica = journal->replica;
    g_auto(Head) head = {0};
    if (!read_head(journal, &head, error) || !check_cluster(journal, &head, error) ||
        !check_lineage(journal, &head, error))
        return false;
    journal->head_revision = head.head_revision;
    journal->whole = true;
    g_clear_pointer(&journal->lineage, g_free);
    if (!head.id) {
        replica->paged_id = 0;
        return true;
    }

    bool same = g_strcmp0(head.id, replica->id) == 0;
    int64_t from = same && head.first == journal->first ? replica->entry + 1 : head.first;
    g_autoptr(GPtrArray) entries = read_entries(journal, &head, from, error);
    if (!entries)
        return false;
    for (unsigned i = 0; i < entries->len; i++)
        replica_apply(replica, entries->pdata[i], from + i == head.first);
    replica->wrote &= same && replica->entry == head.last;
    replica->entry = head.last;
    replica->paged_id = same ? replica->paged_id : 0;
    replace_text(&replica->lineage, head.lineage);
    g_free(replica->id);
    replica->id = g_steal_pointer(&head.id);
    journal->first = head.first;
    return true;
}

/*
 * Runs `operations`, taking ownership, if this daemon still leads and `head` is unchanged. The
 * second condition keeps a timed-out request that arrives late from undoing a later one.
 */
static json_t *run_guarded(const Journal *journal, json_t *operations, GError **error)
{
    Etcd *etcd = journal->election->etcd;
    // clang-format off
    return etcd_call(etcd, "kv/txn", json_pack(
        "{s:[o, {s:o, s:s, s:o}], s:o, s:[o, o]}",
        "compare", election_guard(journal->election),
                   "key", etcd_key(etcd, "head"), "target", "MOD",
                   "mod_revision", etcd_number(journal->head_revision),
        "success", operations,
        "failure", etcd_get(etcd, "head"), etcd_get(etcd, "leader")), error);
    // clang-format on
}

/* Whether a transaction failed only because an earlier try, whose reply was lost, had succeeded. */
static bool was_done_before(const Journal *journal, const json_t *reply, const char *head)
{
    g_autofree char *found = etcd_read_text(etcd_got(reply, 0), "value");
    return g_str_equal(found, head) &&
           etcd_read_number(etcd_got(reply, 1), "lease") == journal->election->lease_id;
}

static void add_put(const Etcd *etcd, json_t *operations, const char *key, const char *text)
{
    json_array_append_new(operations, etcd_put(etcd, key, text, strlen(text), 0));
}

/* Moves `head`. Deletes an old leader's unfinished pieces, and what a whole entry replaces. */
static void add_ending(const Journal *journal, json_t *operations, int64_t entry, int pieces,
                       const char *head)
{
    const Etcd *etcd = journal->election->etcd;
    add_put(etcd, operations, "head", head);
    json_array_append_new(operations,
                          etcd_delete(etcd, piece_key(entry, pieces).text, BEYOND_JOURNAL));
    if (!journal->whole)
        return;
    g_autofree char *version = g_strdup_printf("%d", entry_version(entry_upgrades));
    add_put(etcd, operations, "schema", version);
    add_put(etcd, operations, "cluster", journal->identity);
    add_put(etcd, operations, "lineage", journal->lineage);
    json_array_append_new(operations, etcd_delete(etcd, "journal/", piece_key(entry, 0).text));
}

static bool put_entry(Journal *journal, int64_t entry, const char *text, GError **error)
{
    const Etcd *etcd = journal->election->etcd;
    g_autofree char *head = g_strdup_printf("%s %" PRId64 " %" PRId64, journal->replica->id,
                                            journal->whole ? entry : journal->first, entry);
    size_t left = strlen(text);
    for (int piece = 0;; piece++) {
        size_t size = MIN(left, PIECE_BYTES);
        json_t *operations =
            json_pack("[o]", etcd_put(etcd, piece_key(entry, piece).text, text, size, 0));
        text += size;
        left -= size;
        if (left == 0)
            add_ending(journal, operations, entry, piece + 1, head);

        g_autoptr(json_t) reply = run_guarded(journal, operations, error);
        if (!reply)
            return false;
        if (!json_get_flag(reply, "succeeded")) {
            journal->head_revision = etcd_read_number(etcd_got(reply, 0), "mod_revision");
            return was_done_before(journal, reply, head) ||
                   error_set(error, ERROR_REFUSED, "etcd refused its write");
        }
        if (left == 0) {
            journal->head_revision = etcd_read_number(json_object_get(reply, "header"), "revision");
            return true;
        }
    }
}

static char *print_whole(const Replica *replica, const WriteBatch *batch)
{
    g_autoptr(WriteBatch) whole = replica_copy(replica);
    write_batch_add(whole, batch->records, batch->history);
    return entry_print(whole);
}

bool journal_append(Journal *journal, const WriteBatch *batch, GError **error)
{
    Replica *replica = journal->replica;
    if (!replica->id) {
        replica->id = g_uuid_string_random();
        replica->wrote = true;
    }
    int64_t entry = replica->entry + 1;
    if (!journal->lineage)
        journal->lineage = lineage_extend(replica->lineage, entry);
    g_autofree char *text = journal->whole ? print_whole(replica, batch) : entry_print(batch);
    if (!put_entry(journal, entry, text, error))
        return false;

    replica_apply(replica, batch, false);
    replica->entry = entry;
    replica->wrote = true;
    if (journal->whole) {
        replace_text(&replica->lineage, journal->lineage);
        journal->first = entry;
        journal->whole_bytes = strlen(text);
        journal->later_bytes = 0;
    } else {
        journal->later_bytes += strlen(text) + ENTRY_OVERHEAD_BYTES;
    }
    journal->whole = journal->later_bytes > MAX(journal->whole_bytes, MIN_LATER_BYTES);
    return true;
}
