#include "base/message.h"

#include <glib.h>
#include <string.h>

static char *start_of_character(char *byte)
{
    for (int i = 0; i < 3 && (*byte & 0xc0) == 0x80; i++)
        byte--;
    return byte;
}

char *message_shorten(char *message)
{
    size_t length = strlen(message);
    size_t kept = MESSAGE_MAX_BYTES / 2 - sizeof "...";

    if (length > MESSAGE_MAX_BYTES) {
        const char *tail = start_of_character(message + length - kept);

        memmove(g_stpcpy(start_of_character(message + kept), "..."), tail, strlen(tail) + 1);
    }
    return message;
}
