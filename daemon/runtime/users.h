/* The accounts that give orders. */
#pragma once

#include <sys/types.h>

/* The account's name, or its number if it has none. It may block, as on a directory server. */
char *user_name(uid_t uid);
