/*
 * placerd's element in a domain's <metadata>, which holds a VmSpec's tags, movable, template_name,
 * network_bytes_per_s, priority, reservations and rules. docs/rules.md gives the format.
 * Thread-safe.
 */
#pragma once

#include "model/vm.h"
#include "virt/connection.h"
#include "virt/xml.h"

#define METADATA_NAMESPACE "urn:placerd:vm:1"
#define METADATA_PREFIX "placerd"
#define METADATA_PATH "metadata/*[namespace-uri()='" METADATA_NAMESPACE "']" /* from <domain> */

#define METADATA_MAX_ITEMS 1024 /* elements inside it */
#define METADATA_MAX_TEXT_BYTES 255

/* Sets those members of `spec`, which must be empty. On ERROR_INVALID it sets none of them. */
bool metadata_read(xmlNode *element, VmSpec *spec, GError **error);

/* Sets the member for the attribute network, priority, reserved_cpu or reserved_memory. */
bool metadata_parse_number(const char *attribute, const char *text, VmSpec *spec, GError **error);

/* The element without a namespace, as libvirt takes it; NULL if it would be empty. */
char *metadata_format(const VmSpec *spec);

/*
 * These block. `which` is VIR_DOMAIN_AFFECT_LIVE or VIR_DOMAIN_AFFECT_CONFIG, because libvirt keeps
 * two copies. metadata_store() refuses an element that would not parse.
 */
bool metadata_load(virDomain *domain, unsigned which, VmSpec *spec, GError **error);
bool metadata_store(virDomain *domain, unsigned which, const VmSpec *spec, GError **error);
