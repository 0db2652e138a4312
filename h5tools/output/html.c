/* The frame of a page, and the escaping of text and data that go into it. */
#include "h5tools/output/html.h"

#include <string.h>

/* From html.cmake. */
extern const unsigned char html_base_styles[], html_base_scripts[];
extern const unsigned char html_chart_styles[], html_chart_scripts[];
extern const unsigned char uplot_licence[], uplot_script[];

void html_text(const char *text, FILE *stream)
{
    for (; *text; text++)
        if (strchr("<>&\"'", *text))
            fprintf(stream, "&#%d;", *text);
        else
            fputc(*text, stream);
}

void html_element(const char *tag, const char *text, FILE *stream)
{
    fprintf(stream, "<%s>", tag);
    html_text(text, stream);
    fprintf(stream, "</%s>", tag);
}

void html_begin(const struct html_page *page, FILE *stream)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>",
          stream);
    html_text(page->title, stream);
    fputs(" · h5prof</title>\n<style>\n", stream);
    fprintf(stream, "%s", html_base_styles);
    if (page->uses_uplot)
        fprintf(stream, "%s", html_chart_styles);
    if (page->styles)
        fprintf(stream, "%s", page->styles);
    fputs("</style>\n</head>\n<body>\n", stream);
}

void html_end(const struct html_page *page, FILE *stream)
{
    fprintf(stream, "<footer>Made by h5prof " H5PROF_VERSION ".%s</footer>\n",
            page->uses_uplot ? " Charts by uPlot." : "");
    if (page->uses_uplot)
        fprintf(stream, "<!-- uPlot's licence:\n\n%s\n-->\n<script>\n%s</script>\n", uplot_licence,
                uplot_script);
    if (page->scripts)
        fprintf(stream, "<script>\n%s%s%s</script>\n", html_base_scripts,
                page->uses_uplot ? (const char *)html_chart_scripts : "", page->scripts);
    fputs("</body>\n</html>\n", stream);
}

/* JSON has '<' only inside strings, and without one nothing can end the script. */
static int write_without_tags(const char *text, size_t size, void *stream)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] == '<')
            fputs("\\u003c", stream);
        else
            fputc(text[i], stream);
    return 0;
}

bool html_data(json_t *data, int digits, FILE *stream, struct error *error)
{
    const size_t flags = JSON_COMPACT | (size_t)JSON_REAL_PRECISION(digits);
    fputs("<script type=\"application/json\" id=\"data\">", stream);
    const bool written = data && json_dump_callback(data, write_without_tags, stream, flags) == 0;
    fputs("</script>\n", stream);
    json_decref(data);
    return written || fail_memory(error);
}
