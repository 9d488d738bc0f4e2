/*
 * placerd's element in a domain's <metadata>, which holds a VmSpec's tags, movable, template_name,
 * network_bytes_per_s and rules. docs/agent.md gives the format. Any thread may call.
 */
#pragma once

#include "model/rule.h"
#include "model/vm.h"
#include "virt/connection.h"
#include "virt/xml.h"

#define METADATA_NAMESPACE "urn:placerd:vm:1"
#define METADATA_PREFIX "placerd"
#define METADATA_PATH "metadata/*[namespace-uri()='" METADATA_NAMESPACE "']" /* from <domain> */

#define METADATA_MAX_ITEMS 1024 /* elements inside it */
#define METADATA_MAX_TEXT_BYTES 255

/* Sets those members of `spec`, which must be empty; or none of them, and ERROR_INVALID. */
bool metadata_read(xmlNode *element, VmSpec *spec, GError **error);

/* Whether the element could say `rule`. A cluster file can hold every such rule. */
bool metadata_check_rule(const Rule *rule, GError **error);

/* The element with no namespace, as libvirt takes it; NULL if there is nothing to say. */
char *metadata_format(const VmSpec *spec);

/*
 * These block. `which` is VIR_DOMAIN_AFFECT_LIVE or VIR_DOMAIN_AFFECT_CONFIG, as libvirt keeps
 * two copies. What could not be read back is not stored.
 */
bool metadata_load(virDomain *domain, unsigned which, VmSpec *spec, GError **error);
bool metadata_store(virDomain *domain, unsigned which, const VmSpec *spec, GError **error);
