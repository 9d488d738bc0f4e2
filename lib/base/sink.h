/*
 * Lets a writer that appends to a string send its text to a file descriptor as it goes, so that a
 * long text is never in memory whole. The calls block. A Sink belongs to one thread.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    int fd;
    bool failed; /* Nothing more is sent, so the writer may stop. */
} Sink;

/*
 * Sends and removes the start of `text`, once there is enough of it. The last byte stays, because
 * writers look at it to place their commas. Does nothing if `sink` is NULL.
 */
void sink_drain(Sink *sink, GString *text);

/* Sends the rest of `text`. */
void sink_finish(Sink *sink, GString *text);

static inline bool sink_has_failed(const Sink *sink)
{
    return sink && sink->failed;
}
