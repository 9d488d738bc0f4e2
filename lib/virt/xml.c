#include "virt/xml.h"

#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlParserCtxt, xmlFreeParserCtxt)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathContext, xmlXPathFreeContext)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathObject, xmlXPathFreeObject)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlBuffer, xmlBufferFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlChar, xmlFree)

/* Later errors are only consequences of the first. */
static void keep_first_error(void *data, const xmlError *fault)
{
    GError **first = ((xmlParserCtxt *)data)->_private;
    if (*first || fault->level < XML_ERR_ERROR || !fault->message)
        return;
    g_autofree char *message = g_strndup(fault->message, strcspn(fault->message, "\n"));
    error_set(first, ERROR_INVALID, "line %d: not well-formed XML: %s", fault->line, message);
}

/* With no DOCTYPE there are no entities, to expand or to fetch. */
static void refuse_doctype(void *data, const xmlChar *name G_GNUC_UNUSED,
                           const xmlChar *public_id G_GNUC_UNUSED,
                           const xmlChar *system_id G_GNUC_UNUSED)
{
    xmlParserCtxt *parser = data;
    GError **first = parser->_private;
    if (!*first)
        error_set(first, ERROR_INVALID, "line %d: a DOCTYPE is not allowed", parser->input->line);
    xmlStopParser(parser);
}

xmlDoc *xml_parse(const char *text, size_t length, const char *root, GError **error)
{
    GError *first = NULL;
    g_autoptr(xmlParserCtxt) parser = xmlNewParserCtxt();
    parser->_private = &first;
    parser->sax->serror = (xmlStructuredErrorFunc)keep_first_error;
    parser->sax->internalSubset = refuse_doctype;
    g_autoptr(xmlDoc) document = xmlCtxtReadMemory(parser, text, (int)MIN(length, G_MAXINT), NULL,
                                                   NULL, XML_PARSE_NONET | XML_PARSE_BIG_LINES);
    if (first) {
        g_propagate_error(error, first);
        return NULL;
    }
    const xmlNode *top = xmlDocGetRootElement(document);
    if (!top) {
        error_set(error, ERROR_INVALID, "expected XML that begins with <%s>, not nothing", root);
        return NULL;
    }
    if (!xmlStrEqual(top->name, (const xmlChar *)root)) {
        xml_fail(top, error, "expected <%s>, not <%s>", root, (const char *)top->name);
        return NULL;
    }
    return g_steal_pointer(&document);
}

GPtrArray *xml_nodes(xmlNode *node, const char *path)
{
    g_autoptr(xmlXPathContext) context = xmlXPathNewContext(node->doc);
    g_autoptr(xmlXPathObject) found = xmlXPathNodeEval(node, (const xmlChar *)path, context);
    GPtrArray *nodes = g_ptr_array_new();
    for (int i = 0; found && found->nodesetval && i < found->nodesetval->nodeNr; i++)
        g_ptr_array_add(nodes, found->nodesetval->nodeTab[i]);
    return nodes;
}

xmlNode *xml_node(xmlNode *node, const char *path)
{
    g_autoptr(GPtrArray) nodes = xml_nodes(node, path);
    return nodes->len > 0 ? nodes->pdata[0] : NULL;
}

static char *trimmed_content(const xmlNode *node)
{
    g_autoptr(xmlChar) content = node ? xmlNodeGetContent(node) : NULL;
    const char *text = content ? g_strstrip((char *)content) : "";
    return *text ? g_strdup(text) : NULL;
}

char *xml_text(xmlNode *node, const char *path)
{
    return trimmed_content(xml_node(node, path));
}

GStrv xml_texts(xmlNode *node, const char *path)
{
    g_autoptr(GPtrArray) nodes = xml_nodes(node, path);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    for (unsigned i = 0; i < nodes->len; i++) {
        char *text = trimmed_content(nodes->pdata[i]);
        if (text && g_hash_table_add(seen, text))
            g_strv_builder_add(texts, text);
    }
    return g_hash_table_size(seen) > 0 ? g_strv_builder_end(texts) : NULL;
}

bool xml_fail(const xmlNode *node, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, ERROR_INVALID, "line %ld: %s", xmlGetLineNo(node), message);
}

char *xml_format(xmlNode *node)
{
    g_autoptr(xmlBuffer) buffer = xmlBufferCreate();
    xmlNodeDump(buffer, node->doc, node, 0, 0);
    return g_strdup((const char *)xmlBufferContent(buffer));
}
