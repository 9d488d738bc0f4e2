#include "daemon/api/stream.h"

#include <errno.h>
#include <unistd.h>

#define BLOCK_BYTES (64 << 10)

typedef struct {
    uv_poll_t poll; /* First, so that closing it frees the struct. */
    int fd;         /* -1 once it is aborted */
    Connection *connection;
    GQueue *streams;
    GList link;
} Stream;

static void on_readable(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    const Stream *stream = poll->data;

    uv_poll_stop(poll);
    connection_resume(stream->connection);
}

static ssize_t read_block(void *data, uint64_t position, char *block, size_t room)
{
    Stream *stream = data;

    if (stream->fd < 0 || connection_is_dropped(stream->connection))
        return MHD_CONTENT_READER_END_WITH_ERROR;

    ssize_t count = read(stream->fd, block, room);
    if (count > 0) {
        connection_note_streamed(stream->connection, (size_t)count);
        return count;
    }
    /* No reply is empty, so a pipe that ends at once had no writer: no thread could be started. */
    if (count == 0 && position > 0)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (count == 0 || errno != EAGAIN)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (!uv_is_active((uv_handle_t *)&stream->poll)) {
        connection_suspend(stream->connection);
        uv_poll_start(&stream->poll, UV_READABLE, on_readable);
    }
    return 0;
}

static void close_pipe(Stream *stream)
{
    if (stream->fd < 0)
        return;
    uv_poll_stop(&stream->poll);
    close(stream->fd);
    stream->fd = -1;
}

static void stream_free(void *data)
{
    Stream *stream = data;

    g_queue_unlink(stream->streams, &stream->link);
    close_pipe(stream);
    uv_close((uv_handle_t *)&stream->poll, (uv_close_cb)g_free);
}

struct MHD_Response *stream_respond(uv_loop_t *loop, GQueue *streams, Connection *connection,
                                    int fd)
{
    Stream *stream = g_new(Stream, 1);

    *stream = (Stream){.fd = fd, .connection = connection, .streams = streams, .link.data = stream};
    uv_poll_init(loop, &stream->poll, fd); /* This also makes `fd` non-blocking. */
    stream->poll.data = stream;
    g_queue_push_tail_link(streams, &stream->link);
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_block, stream,
                                             stream_free);
}

void stream_abort_all(GQueue *streams)
{
    for (const GList *link = streams->head; link; link = link->next) {
        Stream *stream = link->data;

        close_pipe(stream);
        connection_resume(stream->connection);
        connection_drop(stream->connection, NULL);
    }
}
