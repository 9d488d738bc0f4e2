/* The limit on every error and log message, which may therefore quote input of any length. */
#pragma once

#define MESSAGE_MAX_BYTES 2000

/*
 * Replaces the middle of a longer message with "...", in place, and returns `message`. Its two ends
 * say what is wrong and what to do.
 */
char *message_shorten(char *message);
