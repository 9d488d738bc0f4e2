/*
 * The shared state as etcd holds it, under the configured prefix:
 *
 *     schema               the version of everything here
 *     head                 "ID FIRST LAST": which state this is, and which entries make it up
 *     journal/ENTRY/PIECE  the text of an entry; see entry.h
 *     daemon/...           no part of the state; see peers.h
 *
 * Entry FIRST is the whole state, and each later one is a commit. etcd limits a transaction to 128
 * keys and 1.5 MiB, which a commit can pass, so an entry is put piece by piece and counts only once
 * `head` includes it. A term's first entry is a whole one, which is also what upgrades the schema.
 *
 * Calls block, as those of etcd.h do.
 */
#pragma once

#include "daemon/store/etcd/election.h"
#include "daemon/store/etcd/replica.h"

typedef struct {
    Election *election;
    Replica *replica;
    int64_t head_revision; /* these two as last read or written; 0 before that */
    int64_t first;
    bool whole; /* the next entry is to be */

    size_t whole_bytes; /* of entry FIRST, and of those since */
    size_t later_bytes;
} Journal;

/*
 * Brings the replica up to date, or leaves it alone. Fails as ERROR_INVALID on damage, and as
 * ERROR_REFUSED if the state is from a newer placerd or is not the one that the replica follows.
 */
bool journal_read(Journal *journal, GError **error);

/*
 * For the leader, which has read since it won. Stores the changes, all or none, and applies them to
 * the replica. Fails as ERROR_REFUSED if it no longer leads. After any other failure they may or
 * may not be stored: for the rest of the term, call only with the same changes until that succeeds.
 */
bool journal_append(Journal *journal, const WriteBatch *batch, GError **error);
