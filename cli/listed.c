#include "cli/listed.h"

#include "cli/client.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

static char *list_path(const Cli *cli)
{
    g_autofree char *socket = g_canonicalize_filename(client_socket_path(cli), NULL);
    g_autofree char *key = g_strconcat(socket, "\n", ttyname(STDIN_FILENO), NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);

    return g_strdup_printf("%s/placerctl/proposals-%.16s.json", g_get_user_runtime_dir(), digest);
}

void listed_save(const Cli *cli, const json_t *proposals)
{
    g_autofree char *path = list_path(cli);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *text = json_to_text(proposals, false);

    g_unlink(path);
    if (json_array_size(proposals) > 0 &&
        (g_mkdir_with_parents(folder, 0700) < 0 || !g_file_set_contents(path, text, -1, NULL)))
        output_note("cannot write in %s, so approve by id and not with --all: %s", folder,
                    g_strerror(errno));
}

json_t *listed_take(const Cli *cli)
{
    g_autofree char *path = list_path(cli);
    json_t *listed = json_load_file(path, 0, NULL);

    g_unlink(path);
    return listed ? listed : json_array();
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

bool listed_has(const json_t *listed, const json_t *operation)
{
    JSON_EACH (seen, listed) {
        if (agree(seen, operation, "id") && agree(seen, operation, "created"))
            return true;
    }
    return false;
}
