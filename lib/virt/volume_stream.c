/*
 * libvirt's streams have no flow control: whoever is behind a slow disk or network buffers all that
 * arrives. So a file is downloaded in short ranges, and an upload is finished, which waits for its
 * data to be written, after a bounded amount. That is larger, since each end refreshes the pool.
 */
#include "virt/volume_stream.h"

#include "base/units.h"

#include <string.h>

#define BUFFER_BYTES (256 * KIB)
#define DOWNLOAD_BYTES (32 * MIB)
#define UPLOAD_BYTES (256 * MIB)
#define RECEIVED_HOLE (-3)

#define MAX_EMPTY_BYTES (64 * KIB) /* that a file system may spend on a file with no data */
#define QCOW2_CLUSTER_BYTES (64 * KIB)
#define QCOW2_EMPTY_CLUSTERS 4 /* the header, two for reference counts, and the first of L1 */
#define QCOW2_BYTES_PER_L1_CLUSTER (4 * TIB)

typedef struct {
    virStorageVol *volume;
    int64_t end;
    int64_t offset; /* of what has been received */
    virStream *stream;
    int64_t stream_end;
    char *buffer;

    /* What has been received and not used. Both are 0 at the end of the file. */
    const char *data; /* NULL for a hole */
    int64_t length;
} VolumeReader;

typedef struct {
    virStorageVol *volume;
    int64_t offset;
    virStream *stream;
    int64_t stream_bytes; /* the data that it has carried */
} VolumeWriter;

static void abort_stream(virStream *stream)
{
    virStreamAbort(stream);
    virStreamFree(stream);
}

static bool stream_error(virStorageVol *volume, const char *verb, GError **error)
{
    g_autofree char *message = g_strdup(virGetLastErrorMessage());
    return error_set(error, ERROR_FAILED, "cannot %s %s: %s", verb, virStorageVolGetName(volume),
                     message);
}

static bool finish_stream(virStream **stream, virStorageVol *volume, const char *verb,
                          GError **error)
{
    bool finished = !*stream || virStreamFinish(*stream) == 0 || stream_error(volume, verb, error);
    g_clear_pointer(stream, virStreamFree);
    return finished;
}

static VolumeReader reader_make(virStorageVol *volume, int64_t length)
{
    return (VolumeReader){volume, length, .buffer = g_malloc(BUFFER_BYTES)};
}

static void reader_clear(VolumeReader *reader)
{
    g_clear_pointer(&reader->stream, abort_stream);
    g_free(reader->buffer);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VolumeReader, reader_clear)

static bool begin_download(VolumeReader *reader, GError **error)
{
    int64_t length = MIN(reader->end - reader->offset, DOWNLOAD_BYTES);
    reader->stream_end = reader->offset + length;
    reader->stream = virStreamNew(virStorageVolGetConnect(reader->volume), 0);
    return (reader->stream &&
            virStorageVolDownload(reader->volume, reader->stream, reader->offset, length,
                                  VIR_STORAGE_VOL_DOWNLOAD_SPARSE_STREAM) == 0) ||
           stream_error(reader->volume, "read", error);
}

static bool receive(VolumeReader *reader, GError **error)
{
    long long hole_bytes = 0;
    int count = virStreamRecvFlags(reader->stream, reader->buffer, BUFFER_BYTES,
                                   VIR_STREAM_RECV_STOP_AT_HOLE);
    if (count == RECEIVED_HOLE ? virStreamRecvHole(reader->stream, &hole_bytes, 0) < 0 : count < 0)
        return stream_error(reader->volume, "read", error);

    reader->data = count > 0 ? reader->buffer : NULL;
    reader->length = MIN(count > 0 ? count : hole_bytes, reader->stream_end - reader->offset);
    reader->offset += reader->length;
    if (count != 0)
        return true;
    if (reader->offset < reader->stream_end)
        reader->end = reader->offset;
    return finish_stream(&reader->stream, reader->volume, "read", error);
}

/* Drops the first `used` bytes of what has been received, and receives more if none are left. */
static bool reader_advance(VolumeReader *reader, int64_t used, GError **error)
{
    reader->length -= used;
    if (reader->data)
        reader->data += used;
    while (reader->length == 0 && (reader->stream || reader->offset < reader->end)) {
        if ((!reader->stream && !begin_download(reader, error)) || !receive(reader, error))
            return false;
    }
    return true;
}

static bool check_complete(const VolumeReader *reader, int64_t length, GError **error)
{
    return reader->offset == length || error_set(error, ERROR_FAILED, "%s shrank while it was read",
                                                 virStorageVolGetName(reader->volume));
}

static bool is_zero(const char *data, int64_t length)
{
    return !data || (data[0] == 0 && memcmp(data, data + 1, length - 1) == 0);
}

bool volume_read_start(virStorageVol *volume, void *buffer, int64_t length, GError **error)
{
    g_auto(VolumeReader) reader = reader_make(volume, length);
    memset(buffer, 0, length);
    while (reader_advance(&reader, reader.length, error)) {
        if (reader.length == 0)
            return true;
        if (reader.data)
            memcpy((char *)buffer + reader.offset - reader.length, reader.data, reader.length);
    }
    return false;
}

/* The first data in a qcow2 file takes two more clusters: its own, and that of its L2 table. */
bool volume_is_empty(virStorageVol *volume, const VolumeInfo *info, bool *empty, GError **error)
{
    int64_t clusters = QCOW2_EMPTY_CLUSTERS + info->virtual_bytes / QCOW2_BYTES_PER_L1_CLUSTER;
    if (info->is_qcow2) {
        *empty = !info->backing && info->file_bytes <= clusters * QCOW2_CLUSTER_BYTES;
        return true;
    }
    *empty = !info->is_special && info->data_bytes <= MAX_EMPTY_BYTES;
    if (!*empty || info->data_bytes == 0)
        return true;

    g_auto(VolumeReader) reader = reader_make(volume, info->file_bytes);
    while (reader_advance(&reader, reader.length, error)) {
        *empty = reader.length == 0;
        if (*empty || !is_zero(reader.data, reader.length))
            return true;
    }
    return false;
}

bool volume_compare(virStorageVol *one, virStorageVol *other, int64_t length,
                    const StreamWatch *watch, bool *same, GError **error)
{
    g_auto(VolumeReader) a = reader_make(one, length);
    g_auto(VolumeReader) b = reader_make(other, length);
    for (int64_t used = 0; reader_advance(&a, used, error) && reader_advance(&b, used, error);) {
        used = MIN(a.length, b.length);
        if (used == 0) {
            *same = true;
            return check_complete(a.length == 0 ? &a : &b, length, error);
        }
        *same = a.data && b.data ? memcmp(a.data, b.data, used) == 0
                                 : is_zero(a.data, used) && is_zero(b.data, used);
        if (!*same)
            return true;
        if (watch && !watch->advance(watch->data, a.data ? used : 0, error))
            return false;
    }
    return false;
}

static void writer_clear(VolumeWriter *writer)
{
    g_clear_pointer(&writer->stream, abort_stream);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VolumeWriter, writer_clear)

static bool begin_upload(VolumeWriter *writer, GError **error)
{
    writer->stream_bytes = 0;
    writer->stream = virStreamNew(virStorageVolGetConnect(writer->volume), 0);
    return (writer->stream && virStorageVolUpload(writer->volume, writer->stream, writer->offset, 0,
                                                  VIR_STORAGE_VOL_UPLOAD_SPARSE_STREAM) == 0) ||
           stream_error(writer->volume, "write", error);
}

/* `data` is NULL for a hole. */
static bool writer_send(VolumeWriter *writer, const char *data, int64_t length, GError **error)
{
    if (!writer->stream && !begin_upload(writer, error))
        return false;
    if (!data && virStreamSendHole(writer->stream, length, 0) < 0)
        return stream_error(writer->volume, "write", error);
    for (int64_t sent = 0; data && sent < length;) {
        int count = virStreamSend(writer->stream, data + sent, length - sent);
        if (count < 0)
            return stream_error(writer->volume, "write", error);
        sent += count;
        writer->stream_bytes += count;
    }
    writer->offset += length;
    return writer->stream_bytes < UPLOAD_BYTES ||
           finish_stream(&writer->stream, writer->volume, "write", error);
}

bool volume_copy(virStorageVol *from, virStorageVol *to, int64_t length, const StreamWatch *watch,
                 GError **error)
{
    g_auto(VolumeReader) reader = reader_make(from, length);
    g_auto(VolumeWriter) writer = {.volume = to};
    while (reader_advance(&reader, reader.length, error)) {
        if (reader.length == 0)
            return check_complete(&reader, length, error) &&
                   finish_stream(&writer.stream, to, "write", error);
        if (!watch->advance(watch->data, reader.data ? reader.length : 0, error) ||
            !writer_send(&writer, reader.data, reader.length, error))
            return false;
    }
    return false;
}
