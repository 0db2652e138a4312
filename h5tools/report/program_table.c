/* The table of a recorded command's programs. */
#include "h5tools/analysis/flags/wording.h"
#include "h5tools/report/text.h"

void write_program_table(const struct job_record *record, FILE *stream)
{
    if (record->programs.count == 0)
        return;
    fputs("<section id=\"program-table\" class=\"scrolls\">\n<table>\n<thead><tr><th>Program</th>"
          "<th>CPU time</th><th>Peak memory</th><th>Read</th><th>Written</th></tr></thead>\n"
          "<tbody>\n",
          stream);
    for (size_t i = 0; i < record->programs.count; i++) {
        const struct program_use *const use = &record->programs.items[i];
        fputs("<tr>", stream);
        html_element("th", use->name, stream);
        fprintf(stream, "<td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
                human_seconds((double)use->cpu_microseconds / 1e6).text,
                use->peak_memory > 0 ? human_size((double)use->peak_memory).text : "–",
                human_size((double)use->read_bytes).text,
                human_size((double)use->write_bytes).text);
    }
    fputs("</tbody>\n</table>\n</section>\n", stream);
}
