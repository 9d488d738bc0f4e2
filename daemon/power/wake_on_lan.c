#include "daemon/power/wake_on_lan.h"

#include "base/error.h"
#include "net/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define MAC_BYTES 6
#define MAC_REPEATS 16
#define DISCARD_PORT 9

/* Accepts colons (Linux), hyphens (Windows), dots (network switches) or no separators. */
static bool parse_mac(const char *text, uint8_t mac[MAC_BYTES], GError **error)
{
    if (!g_regex_match_simple(
            "^(([[:xdigit:]]{2}[:-]){5}[[:xdigit:]]{2}|([[:xdigit:]]{4}\\.?){2}[[:xdigit:]]{4})$",
            text, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0))
        return error_set(error, ERROR_INVALID,
                         "expected a MAC address such as 3c:ec:ef:12:34:56, not \"%s\"", text);
    for (size_t i = 0; i < MAC_BYTES; i++, text += 2) {
        text += strspn(text, ":-.");
        mac[i] = (uint8_t)(g_ascii_xdigit_value(text[0]) * 16 + g_ascii_xdigit_value(text[1]));
    }
    return true;
}

static bool parse_address(const char *text, struct sockaddr_in *address, GError **error)
{
    g_autofree char *host = NULL;
    int port = 0;
    if (!address_parse(text, DISCARD_PORT, &host, &port, NULL) || port == 0 ||
        inet_pton(AF_INET, host, &address->sin_addr) != 1)
        return error_set(error, ERROR_INVALID,
                         "expected the broadcast address of the host's subnet, such as 10.0.0.255 "
                         "or 10.0.0.255:9, not \"%s\"",
                         text);
    address->sin_family = AF_INET;
    address->sin_port = htons((uint16_t)port);
    return true;
}

static bool check_target(const YamlFile *file, const YamlNode *node, void *value, GError **error)
{
    const WakeOnLan *target = value;
    if (!parse_mac(target->mac, (uint8_t[MAC_BYTES]){0}, error))
        return yaml_locate(file, yaml_at(node, "mac"), error);
    return parse_address(target->address, &(struct sockaddr_in){0}, error) ||
           yaml_locate(file, yaml_at(node, "address"), error);
}

/* The address has no default: 255.255.255.255 leaves by one interface, often the wrong one. */
const YamlTable wake_on_lan_table = {
    YAML_FIELDS({YAML_KEY("mac", yaml_string, WakeOnLan, mac), .required = true},
                {YAML_KEY("address", yaml_string, WakeOnLan, address), .required = true}),
    .check = check_target,
};

bool wake_on_lan_send(const WakeOnLan *target, GError **error)
{
    uint8_t packet[1 + MAC_REPEATS][MAC_BYTES];
    struct sockaddr_in address = {0};
    if (!parse_mac(target->mac, packet[1], error) ||
        !parse_address(target->address, &address, error))
        return false;
    memset(packet[0], 0xff, MAC_BYTES);
    for (size_t i = 2; i <= MAC_REPEATS; i++)
        memcpy(packet[i], packet[1], MAC_BYTES);

    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool sent =
        fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &(int){1}, sizeof(int)) == 0 &&
        sendto(fd, packet, sizeof packet, 0, (struct sockaddr *)&address, sizeof address) > 0;
    if (!sent)
        error_set(error, ERROR_FAILED, "cannot send Wake-on-LAN to %s: %s", target->address,
                  g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return sent;
}
