/*
 * The frame of a page that is one offline file. It carries its styles, scripts and data, and its
 * policy forbids the browser to fetch anything. Write html_begin(), the body, and html_end().
 *
 * Every page starts with page/base.css (light and dark colours, figures, notices, tables, print),
 * and its scripts with page/base.js (elements, data, colours, redrawing) and page/units.js.
 * Write errors stay in the stream.
 */
#ifndef H5TOOLS_OUTPUT_HTML_H
#define H5TOOLS_OUTPUT_HTML_H

#include "h5tools/output/json.h"

struct html_page {
    const char *title;
    /* The page's own, from embed() in a .cmake file. Either may be NULL. */
    const unsigned char *styles;
    const unsigned char *scripts;
    bool uses_uplot;
};

/* Up to and including <body>. */
void html_begin(const struct html_page *page, FILE *stream);
/* The footer, the scripts and the closing tags. */
void html_end(const struct html_page *page, FILE *stream);

/* Text of any origin, safe between tags and in a quoted attribute. */
void html_text(const char *text, FILE *stream);
/* <tag>text</tag>, with the text made safe. */
void html_element(const char *tag, const char *text, FILE *stream);

/*
 * Embeds `data`, which scripts get from pageData(), with reals cut to `digits` significant digits.
 * Takes over `data`, and fails if that is NULL.
 */
bool html_data(json_t *data, int digits, FILE *stream, struct error *error);

#endif
