/*
 * What a libvirt domain's XML says about where it can run. The XML may come from a user: nothing is
 * fetched and no entity is expanded. Any thread may call.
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

/* From <domain>: the file or device that holds its UEFI variables. */
#define DOMAIN_XML_NVRAM_PATH "os/nvram[not(source)] | os/nvram/source/@file | os/nvram/source/@dev"

/* As virDomainGetXMLDesc(), parsed. Blocks. */
xmlDoc *domain_xml_fetch(virDomain *domain, unsigned flags, GError **error);

/*
 * A new, unshared spec, whose `uuid` is NULL if the XML gives none; or ERROR_INVALID, with the line
 * where there is one. A mistake in placerd's own metadata is such an error too.
 */
VmSpec *domain_xml_parse(const char *xml, size_t length, GError **error);

/*
 * The same for a domain that libvirt has, through a connection that may be read-only, adding the
 * blockers that the XML does not show, such as snapshots, and the devices of a running domain's
 * saved definition. Here a mistake in placerd's
 * metadata is one more blocker, so that the guest still counts as load and stays where it is.
 * ERROR_NOT_FOUND if the domain has gone. Blocks.
 */
VmSpec *domain_xml_inspect(virDomain *domain, GError **error);

/*
 * For a domain that cannot be described, for the reason `why`: its name and size, and a blocker.
 * It then holds its room and stays where it is. Blocks.
 */
VmSpec *domain_xml_stand_in(virDomain *domain, const char *why, GError **error);

/*
 * A copy of `xml` that has `uuid`, and `template_name` in placerd's metadata beside whatever is
 * there. Either may be NULL to leave that alone. An interface with no MAC address is given one.
 */
char *domain_xml_amend(const char *xml, const char *uuid, const char *template_name,
                       GError **error);
