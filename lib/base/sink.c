#include "base/sink.h"

#include <errno.h>
#include <unistd.h>

#define PIECE_BYTES (64 << 10)

static void send_start(Sink *sink, GString *text, size_t length)
{
    for (size_t sent = 0; sent < length && !sink->failed;) {
        ssize_t count = write(sink->fd, text->str + sent, length - sent);

        if (count >= 0)
            sent += (size_t)count;
        else
            sink->failed = errno != EINTR;
    }
    g_string_erase(text, 0, (gssize)length);
}

void sink_drain(Sink *sink, GString *text)
{
    if (sink && text->len > PIECE_BYTES)
        send_start(sink, text, text->len - 1);
}

void sink_finish(Sink *sink, GString *text)
{
    send_start(sink, text, text->len);
}
