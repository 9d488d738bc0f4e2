#include "daemon/power/identity.h"

#include "virt/host_facts.h"

#include <string.h>

#define UUID_BYTES 16

typedef struct {
    uint8_t bytes[UUID_BYTES];
} Uuid;

/* Firmware disagrees on how the fields of a UUID are laid out, and BMCs pass on any of these. */
static const uint8_t byte_orders[][UUID_BYTES] = {
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, /* RFC 4122 */
    {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15}, /* SMBIOS 2.6 and later */
    {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0}, /* IPMI */
    {15, 14, 13, 12, 11, 10, 9, 8, 6, 7, 4, 5, 0, 1, 2, 3}, /* IPMI, of the SMBIOS order */
    {12, 13, 14, 15, 10, 11, 8, 9, 7, 6, 5, 4, 3, 2, 1, 0}, /* the inverse of that */
};

/* Boards that were never given a UUID have one of these, or one byte sixteen times. */
static const char *const placeholders[] = {
    "03000200-0400-0500-0006-000700080009",
    "12345678-1234-5678-90ab-cddeefaabbcc",
    "01234567-89ab-cdef-0123-456789abcdef",
};

static bool parse(const char *text, Uuid *uuid)
{
    int digits = 0;

    *uuid = (Uuid){0};
    for (; text && *text; text++) {
        if (*text == '-' || *text == ' ')
            continue;
        if (!g_ascii_isxdigit(*text) || digits == 2 * UUID_BYTES)
            return false;
        uuid->bytes[digits / 2] |= (uint8_t)(g_ascii_xdigit_value(*text) << (digits % 2 ? 0 : 4));
        digits++;
    }
    return digits == 2 * UUID_BYTES;
}

static bool equal_in_some_order(const Uuid *one, const Uuid *other)
{
    for (size_t order = 0; order < G_N_ELEMENTS(byte_orders); order++) {
        int i = 0;

        while (i < UUID_BYTES && one->bytes[byte_orders[order][i]] == other->bytes[i])
            i++;
        if (i == UUID_BYTES)
            return true;
    }
    return false;
}

/* False for a malformed or placeholder UUID. */
static bool parse_unique(const char *text, Uuid *uuid)
{
    if (!parse(text, uuid) || memcmp(uuid->bytes, uuid->bytes + 1, UUID_BYTES - 1) == 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(placeholders); i++) {
        Uuid placeholder;

        if (parse(placeholders[i], &placeholder) && equal_in_some_order(uuid, &placeholder))
            return false;
    }
    return true;
}

UuidMatch power_match_uuids(const char *one, const char *other)
{
    Uuid a, b;

    if (!parse_unique(one, &a) || !parse_unique(other, &b))
        return UUIDS_UNKNOWN;
    return equal_in_some_order(&a, &b) ? UUIDS_SAME : UUIDS_DIFFERENT;
}

/* Formats a UUID as the `system_uuid` key expects it. */
static char *format_uuid(const char *text)
{
    GString *formatted = g_string_new(NULL);
    Uuid uuid;

    parse(text, &uuid);
    for (int i = 0; i < UUID_BYTES; i++) {
        bool starts_field = i == 4 || i == 6 || i == 8 || i == 10;

        g_string_append_printf(formatted, "%s%02x", starts_field ? "-" : "", uuid.bytes[i]);
    }
    return g_string_free(formatted, false);
}

static bool refuse_mismatch(const PowerConfig *config, const char *given, const char *expected,
                            GError **error)
{
    g_autofree char *formatted = format_uuid(given);

    return error_set(
        error, ERROR_REFUSED,
        "BMC %s gives the system UUID %s, but %s is %s, so it may be another "
        "machine's BMC; correct `address`, or set `system_uuid` if it is the right one",
        config->address, formatted, config->system_uuid ? "`system_uuid`" : "the host's", expected);
}

bool power_check_identity(const PowerConfig *config, virConnect *host, bool must_identify,
                          PowerCancel *cancel, GError **error)
{
    /*
     * The suspend driver acts through the host's own libvirt, so it cannot reach another machine.
     */
    if (config->driver == POWER_DRIVER_SUSPEND)
        return true;

    g_autofree char *given = NULL;
    g_autofree char *smbios = NULL;
    g_autofree char *libvirt = NULL;

    if (!power_read_uuid(config, cancel, &given, error) ||
        (given && !host_facts_read_uuids(host, &smbios, &libvirt, error)))
        return false;

    const char *own = smbios ? smbios : libvirt;
    const char *expected = config->system_uuid ? config->system_uuid : own;

    if (power_match_uuids(given, expected) == UUIDS_DIFFERENT)
        return refuse_mismatch(config, given, expected, error);

    /*
     * Only libvirt's UUID is known to be unique, since VMs could not migrate otherwise. People
     * set `host_uuid` because boards share an SMBIOS UUID, and may copy `system_uuid` from the
     * wrong BMC.
     */
    return !must_identify || power_match_uuids(given, libvirt) == UUIDS_SAME ||
           error_set(error, ERROR_REFUSED,
                     "no unique system UUID shows that its `%s` leads to this host, and not to "
                     "another that has guests; check it, and then run `placerctl power test` with "
                     "--force",
                     config->address ? "address" : "off_command");
}
