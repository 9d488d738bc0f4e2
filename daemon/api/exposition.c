#include "daemon/api/exposition.h"

#define PREFIX "placerd_"

static void begin_family(Exposition *out, const char *name, const char *type, const char *help)
{
    out->family = name;
    g_string_append_printf(out->text, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", name,
                           help, name, type);
}

void expose_gauges(Exposition *out, const char *name, const char *help)
{
    begin_family(out, name, "gauge", help);
}

void expose_counters(Exposition *out, const char *name, const char *help)
{
    begin_family(out, name, "counter", help);
}

void expose_histograms(Exposition *out, const char *name, const char *help)
{
    begin_family(out, name, "histogram", help);
}

static void add_label(GString *text, bool first, const char *name, const char *value)
{
    g_string_append_c(text, first ? '{' : ',');
    g_string_append(text, name);
    g_string_append(text, "=\"");
    for (const char *c = value; *c; c++) {
        if (*c == '\\' || *c == '"' || *c == '\n')
            g_string_append_c(text, '\\');
        g_string_append_c(text, *c == '\n' ? 'n' : *c);
    }
    g_string_append_c(text, '"');
}

static void add_line(Exposition *out, const char *suffix, const char *const *labels,
                     const char *bound, double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append(out->text, PREFIX);
    g_string_append(out->text, out->family);
    g_string_append(out->text, suffix);
    for (int i = 0; labels && labels[i]; i += 2)
        add_label(out->text, i == 0, labels[i], labels[i + 1]);
    if (bound)
        add_label(out->text, !labels, "le", bound);
    g_string_append(out->text, labels || bound ? "} " : " ");
    g_string_append(out->text, g_ascii_formatd(number, sizeof number, "%.15g", value));
    g_string_append_c(out->text, '\n');
}

void expose_sample(Exposition *out, const char *const *labels, double value)
{
    if (!isnan(value))
        add_line(out, "", labels, NULL, value);
}

void expose_histogram(Exposition *out, const char *const *labels, const Histogram *histogram,
                      const double bounds_s[HISTOGRAM_BOUNDS])
{
    char bound[G_ASCII_DTOSTR_BUF_SIZE];

    for (int i = 0; i < HISTOGRAM_BOUNDS; i++)
        add_line(out, "_bucket", labels, g_ascii_formatd(bound, sizeof bound, "%g", bounds_s[i]),
                 (double)histogram->within[i]);
    add_line(out, "_bucket", labels, "+Inf", (double)histogram->count);
    add_line(out, "_sum", labels, NULL, histogram->sum_s);
    add_line(out, "_count", labels, NULL, (double)histogram->count);
}

void expose_gauge(Exposition *out, const char *name, const char *help, double value)
{
    expose_gauges(out, name, help);
    expose_sample(out, NULL, value);
}

void expose_counter(Exposition *out, const char *name, const char *help, double value)
{
    expose_counters(out, name, help);
    expose_sample(out, NULL, value);
}
