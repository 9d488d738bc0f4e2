#include "daemon/runtime/users.h"

#include <glib.h>
#include <pwd.h>

char *user_name(uid_t uid)
{
    char strings[16384];
    struct passwd account;
    struct passwd *found = NULL;

    getpwuid_r(uid, &account, strings, sizeof strings, &found);
    return found ? g_utf8_make_valid(found->pw_name, -1) : g_strdup_printf("%u", uid);
}
