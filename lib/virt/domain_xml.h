/*
 * Reads a VmSpec from a libvirt domain's XML. The XML may come from a user, so nothing is fetched
 * and no entity is expanded. Any thread may call.
 */
#pragma once

#include "base/error.h"
#include "model/vm.h"
#include "virt/connection.h"
#include "virt/xml.h"

#define DOMAIN_XML_MAX_BYTES (4 << 20)
#define DOMAIN_XML_MAX_ELEMENTS 10000
#define DOMAIN_XML_MAX_DISKS 512      /* backing images included */
#define DOMAIN_XML_MAX_ATTRIBUTES 256 /* of one element */

/* XPath from <domain> to the file or device that holds its UEFI variables. */
#define DOMAIN_XML_NVRAM_PATH "os/nvram[not(source)] | os/nvram/source/@file | os/nvram/source/@dev"

/* Returns the parsed result of virDomainGetXMLDesc(). Blocks. */
xmlDoc *domain_xml_fetch(virDomain *domain, unsigned flags, GError **error);

/*
 * Returns a new, unshared spec, whose `uuid` is NULL if the XML gives none. Bad XML, or a mistake
 * in placerd's metadata, is ERROR_INVALID, with the line number if there is one.
 */
VmSpec *domain_xml_parse(const char *xml, size_t length, GError **error);

/*
 * Like domain_xml_parse(), for an existing domain; the connection may be read-only. Adds blockers
 * that the XML does not show, such as saved memory, and the devices in a running domain's
 * persistent definition. A mistake in placerd's metadata becomes a blocker, so that the VM still
 * counts as load but is not moved. Fails with ERROR_NOT_FOUND if the domain has gone. Blocks.
 */
VmSpec *domain_xml_inspect(virDomain *domain, GError **error);

/*
 * Returns a spec with only the domain's name and size, and `why` as a blocker. A VM whose XML is
 * unusable then still takes up capacity, and is not moved. Blocks.
 */
VmSpec *domain_xml_placeholder(virDomain *domain, const char *why, GError **error);

/*
 * Returns a copy of `xml` with `uuid` set and `template_name` added to placerd's metadata. Either
 * may be NULL to leave it unchanged. An interface with no MAC address is given one.
 */
char *domain_xml_amend(const char *xml, const char *uuid, const char *template_name,
                       GError **error);
