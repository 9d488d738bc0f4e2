#include "virt/xml.h"

#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlParserCtxt, xmlFreeParserCtxt)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathContext, xmlXPathFreeContext)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathObject, xmlXPathFreeObject)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlBuffer, xmlBufferFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlChar, xmlFree)

/* libxml2 searches all of them for every element and attribute. */
#define MAX_NAMESPACES 64

/* Records why the text is refused, unless that is known already. */
static void refuse(xmlParserCtxt *parser, int line, const char *what, const char *detail)
{
    GError **first = parser->_private;
    if (!*first)
        error_set(first, ERROR_INVALID, "line %d: %s%.*s", line, what, (int)strcspn(detail, "\n"),
                  detail);
}

/*
 * libxml2 would go on to report every later error, each at a cost that grows with the text before
 * it. This stops it as it stops itself when memory runs out. xmlStopParser() is not safe here,
 * because it frees the text that the caller of this function is still reading.
 */
static void stop_at_error(void *data, const xmlError *fault)
{
    xmlParserCtxt *parser = data;
    if (fault->level < XML_ERR_ERROR)
        return;
    refuse(parser, fault->line, "not well-formed XML: ", fault->message ? fault->message : "");
    parser->instate = XML_PARSER_EOF;
    parser->disableSAX = 1;
}

/* With no DOCTYPE there are no entities, to expand or to fetch. */
static void refuse_doctype(void *data, const xmlChar *name G_GNUC_UNUSED,
                           const xmlChar *public_id G_GNUC_UNUSED,
                           const xmlChar *system_id G_GNUC_UNUSED)
{
    xmlParserCtxt *parser = data;
    refuse(parser, parser->input->line, "a DOCTYPE is not allowed", "");
    xmlStopParser(parser);
}

static void start_element(void *data, const xmlChar *name, const xmlChar *prefix,
                          const xmlChar *uri, int namespace_count, const xmlChar **namespaces,
                          int attribute_count, int default_count, const xmlChar **attributes)
{
    xmlParserCtxt *parser = data;
    if (parser->nsNr / 2 <= MAX_NAMESPACES) {
        xmlSAX2StartElementNs(parser, name, prefix, uri, namespace_count, namespaces,
                              attribute_count, default_count, attributes);
        return;
    }
    refuse(parser, parser->input->line,
           "more namespaces in scope than the limit of " G_STRINGIFY(MAX_NAMESPACES), "");
    xmlStopParser(parser);
}

xmlDoc *xml_parse(const char *text, size_t length, const char *root, GError **error)
{
    GError *first = NULL;
    g_autoptr(xmlParserCtxt) parser = xmlNewParserCtxt();
    parser->_private = &first;
    parser->sax->serror = (xmlStructuredErrorFunc)stop_at_error;
    parser->sax->startElementNs = start_element;
    parser->sax->internalSubset = refuse_doctype;
    g_autoptr(xmlDoc) document =
        xmlCtxtReadMemory(parser, text, (int)MIN(length, G_MAXINT), NULL, "UTF-8",
                          XML_PARSE_NONET | XML_PARSE_BIG_LINES | XML_PARSE_IGNORE_ENC);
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

xmlNode *xml_child_or_new(xmlNode *parent, const char *name)
{
    xmlNode *child = xml_node(parent, name);
    return child ? child : xmlNewChild(parent, NULL, BAD_CAST name, NULL);
}
