/* Tests of XML on which libxml2 would take far too long. */
#include "tests/unit/suite.h"
#include "virt/xml.h"

static void assert_refused(const char *xml, size_t length, const char *message)
{
    g_autoptr(GError) error = NULL;

    ck_assert_ptr_null(xml_parse(xml, length, "domain", &error));
    assert_contains(error->message, message);
}

/* To report each of its million errors would take hours, and so fail as a hang does. */
START_TEST(parsing_stops_at_the_first_error)
{
    g_autoptr(GString) xml = g_string_new("<domain>\n<!--");

    for (int i = 0; i < 1300000; i++)
        g_string_append(xml, "-- ");
    g_string_append(xml, "--></domain>");
    assert_refused(xml->str, xml->len, "line 2: not well-formed XML: Double hyphen");
}
END_TEST

START_TEST(only_namespaces_in_scope_are_limited)
{
    g_autoptr(GString) xml = g_string_new("<domain>");

    for (int i = 0; i < 100; i++)
        g_string_append(xml, "<a xmlns='urn:a'/>");

    g_autofree char *siblings = g_strconcat(xml->str, "</domain>", NULL);
    g_autoptr(xmlDoc) document = xml_parse(siblings, strlen(siblings), "domain", NULL);
    ck_assert_ptr_nonnull(document);

    for (int i = 0; i < 65; i++)
        g_string_append_printf(xml, "<a xmlns:p%d='urn:a'>", i);
    assert_refused(xml->str, xml->len, "more namespaces in scope than the limit of 64");
}
END_TEST

/* Another encoding would hide elements and attributes from the limits on them. */
START_TEST(the_text_is_utf8_whatever_it_declares)
{
    static const char utf7[] = "<?xml version='1.0' encoding='UTF-7'?><domain>+ADw-a/></domain>";
    static const char utf16[] = "\xff\xfe<\0d\0o\0m\0a\0i\0n\0/\0>\0";
    g_autoptr(xmlDoc) document = xml_parse(utf7, strlen(utf7), "domain", NULL);

    ck_assert_ptr_null(xml_node(xmlDocGetRootElement(document), "a"));
    assert_refused(utf16, sizeof utf16 - 1, "not well-formed XML");
}
END_TEST

/* libxml2 keeps what it allocates to initialise itself, which two threads must not do at once. */
START_TEST(the_first_parse_finds_libxml2_initialised)
{
    static const char xml[] = "<domain/>";

    xmlMemSetup(xmlMemFree, xmlMemMalloc, xmlMemRealloc, xmlMemoryStrdup);
    xmlFreeDoc(xml_parse(xml, sizeof xml - 1, "domain", NULL));
    ck_assert_int_eq(xmlMemBlocks(), 0);
    xmlMemSetup(free, malloc, realloc, strdup);
}
END_TEST

SUITE(virt_xml, the_first_parse_finds_libxml2_initialised, parsing_stops_at_the_first_error,
      only_namespaces_in_scope_are_limited, the_text_is_utf8_whatever_it_declares)
