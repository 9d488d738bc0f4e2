/* Safe parsing and XPath helpers over libxml2. A document belongs to one thread. */
#pragma once

#include "base/error.h"
#include "base/strings.h"

#include <libxml/tree.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)

/*
 * Fails with ERROR_INVALID unless the XML is well formed, has no DOCTYPE and has that root. It is
 * read as UTF-8 whatever it declares, so that no encoding hides anything from a caller's limits.
 */
xmlDoc *xml_parse(const char *text, size_t length, const char *root, GError **error);

/* These take an XPath that starts at `node`. The array is of xmlNode, and never NULL. */
GPtrArray *xml_nodes(xmlNode *node, const char *path);
xmlNode *xml_node(xmlNode *node, const char *path);

xmlNode *xml_child_or_new(xmlNode *parent, const char *name);

/* Text is trimmed, and NULL if it is then empty. A list has no repeats, and is NULL if empty. */
char *xml_text(xmlNode *node, const char *path);
GStrv xml_texts(xmlNode *node, const char *path);

/* Sets ERROR_INVALID with the line of `node`, and returns false. */
bool xml_fail(const xmlNode *node, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

char *xml_format(xmlNode *node);
