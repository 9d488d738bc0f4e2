/*
 * The shared state as etcd holds it, under the configured prefix:
 *
 *     schema               the version of everything here
 *     head                 "ID FIRST LAST": which state this is, and which entries make it up
 *     cluster              which cluster it belongs to; see identity.h
 *     lineage              the terms in which its entries were written; see lineage.h
 *     journal/ENTRY/PIECE  the text of an entry; see entry.h
 *     history/...          older history; see history_pages.h
 *     daemon/...           not part of the state; see peers.h
 *
 * Entry FIRST is the whole state, and each later one is a commit. A commit can exceed etcd's limit
 * of 128 keys and 1.5 MiB for a transaction, so an entry is put in pieces and counts only once
 * `head` includes it. A term's first entry is a whole one, which also upgrades the schema and
 * extends the lineage.
 *
 * Calls block, as those of etcd.h do.
 */
#pragma once

#include "daemon/store/etcd/election.h"
#include "daemon/store/etcd/replica.h"

typedef struct {
    Election *election;
    Replica *replica;
    char *identity;        /* of this daemon's cluster. A whole entry stores it. */
    char *lineage;         /* with the current term, or NULL before that term's first write */
    int64_t head_revision; /* This and `first` are as last read or written; initially 0. */
    int64_t first;
    bool whole; /* The next entry must hold the whole state. */

    size_t whole_bytes; /* the size of entry FIRST, and of the later ones together */
    size_t later_bytes;
} Journal;

/*
 * Updates the replica, or on failure leaves it unchanged. Fails as ERROR_INVALID on damage, and as
 * ERROR_REFUSED if the state is from a newer placerd, is another cluster's, or does not continue
 * the replica.
 */
bool journal_read(Journal *journal, GError **error);

/*
 * For the leader, after a journal_read() in this term. Stores `batch` atomically, and applies it to
 * the replica. Fails as ERROR_REFUSED if this daemon no longer leads. After any other failure the
 * outcome is unknown: for the rest of the term, retry only that batch until it succeeds.
 */
bool journal_append(Journal *journal, const WriteBatch *batch, GError **error);
