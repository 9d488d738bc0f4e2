#include "net/wire.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ALLOCATION_OVERHEAD_BYTES 32

int64_t wire_heartbeat_timeout_ms(int64_t interval_ms)
{
    return MAX(4 * interval_ms, 30 * SECOND_MS);
}

GBytes *wire_pack(const ProtobufCMessage *message)
{
    size_t length = protobuf_c_message_get_packed_size(message);
    uint8_t *bytes = g_malloc(length);
    protobuf_c_message_pack(message, bytes);
    return g_bytes_new_take(bytes, length);
}

ProtobufCBinaryData wire_lend_bytes(GBytes *bytes)
{
    return (ProtobufCBinaryData){g_bytes_get_size(bytes), (uint8_t *)g_bytes_get_data(bytes, NULL)};
}

/* Allocates within a budget, since a frame of empty submessages unpacks to 50 times its size. */
static void *allocate(void *data, size_t size)
{
    int64_t *left_bytes = data;
    *left_bytes -= (int64_t)MIN(size, (size_t)WIRE_MAX_DECODED_BYTES) + ALLOCATION_OVERHEAD_BYTES;
    return *left_bytes < 0 ? NULL : malloc(size);
}

static void release(void *data G_GNUC_UNUSED, void *pointer)
{
    free(pointer);
}

static bool check_message(const ProtobufCMessage *message, GError **error);

static bool check_text(const char *text, const char *name, GError **error)
{
    if (text && strlen(text) > WIRE_MAX_TEXT_BYTES)
        return error_set(error, ERROR_INVALID, "%s is longer than %d bytes", name,
                         WIRE_MAX_TEXT_BYTES);
    if (text && !g_utf8_validate(text, -1, NULL))
        return error_set(error, ERROR_INVALID, "%s is not UTF-8", name);
    return true;
}

static bool check_value(const ProtobufCFieldDescriptor *field, const void *values, size_t index,
                        GError **error)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        return check_text(((char *const *)values)[index], field->name, error);
    case PROTOBUF_C_TYPE_MESSAGE:
        return check_message(((ProtobufCMessage *const *)values)[index], error);
    case PROTOBUF_C_TYPE_DOUBLE:
        return isfinite(((const double *)values)[index]) ||
               error_set(error, ERROR_INVALID, "%s is not a finite number", field->name);
    case PROTOBUF_C_TYPE_ENUM:
        return protobuf_c_enum_descriptor_get_value(field->descriptor,
                                                    ((const int *)values)[index]) ||
               error_set(error, ERROR_INVALID, "%s has an unknown value", field->name);
    default:
        return true;
    }
}

static bool check_field(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                        GError **error)
{
    const void *values = G_STRUCT_MEMBER_P(message, field->offset);
    size_t count = 1;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        values = *(void *const *)values;
        count = G_STRUCT_MEMBER(size_t, message, field->quantifier_offset);
    } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
        count = G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) == field->id;
    }
    if (count > WIRE_MAX_ITEMS)
        return error_set(error, ERROR_INVALID, "%zu %s are more than the limit of %d", count,
                         field->name, WIRE_MAX_ITEMS);
    for (size_t i = 0; i < count; i++) {
        if (!check_value(field, values, i, error))
            return false;
    }
    return true;
}

static bool check_message(const ProtobufCMessage *message, GError **error)
{
    for (unsigned i = 0; message && i < message->descriptor->n_fields; i++) {
        if (!check_field(message, &message->descriptor->fields[i], error))
            return false;
    }
    return true;
}

void *wire_unpack(const ProtobufCMessageDescriptor *descriptor, const uint8_t *bytes, size_t length,
                  GError **error)
{
    int64_t left_bytes = WIRE_MAX_DECODED_BYTES;
    ProtobufCAllocator allocator = {allocate, release, &left_bytes};
    ProtobufCMessage *message = protobuf_c_message_unpack(descriptor, &allocator, length, bytes);
    if (!message && left_bytes < 0)
        error_set(error, ERROR_INVALID, "a message unpacks to more than the limit of %s",
                  units_size(WIRE_MAX_DECODED_BYTES).text);
    else if (!message)
        error_set(error, ERROR_INVALID, "a message is not a valid %s", descriptor->short_name);
    else if (!check_message(message, error))
        g_clear_pointer(&message, wire_free);
    return message;
}

void wire_free(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

GStrv wire_strings(char *const *items, size_t count)
{
    if (count == 0)
        return NULL;
    GStrv strings = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        strings[i] = g_strdup(items[i]);
    return strings;
}
