/* scan --by: what each user, account or partition held and used. */
#include "h5tools/site/print.h"

#include <string.h>

enum {
    GROUP_FIGURES = 1 + 3 * RESOURCE_COUNT
};

struct group_figure {
    const char *name;
    const char *heading; /* A short one, for a table. */
    double value;
};

static void group_figures(const struct tally *tally, struct group_figure figures[GROUP_FIGURES])
{
    const struct resource_use *const cpu = &tally->sums->of[RESOURCE_CPU];
    const struct resource_use *const gpu = &tally->sums->of[RESOURCE_GPU];
    const struct resource_use *const memory = &tally->sums->of[RESOURCE_MEMORY];
    const struct group_figure all[GROUP_FIGURES] = {
        {"cpu_hours_at_stake", "at_stake", tally->cpu_hours_at_stake},
        {"cpu_hours_held", "cpu_held", cpu->held},
        {"cpu_hours_used", "cpu_used", cpu->used},
        {"cpu_efficiency", "cpu_%", resource_efficiency(cpu)},
        {"gpu_hours_held", "gpu_held", gpu->held},
        {"gpu_hours_used", "gpu_used", gpu->used},
        {"gpu_efficiency", "gpu_%", resource_efficiency(gpu)},
        {"memory_gib_hours_requested", "mem_asked", memory->held},
        {"memory_gib_hours_used", "mem_used", memory->used},
        {"memory_efficiency", "mem_%", resource_efficiency(memory)},
    };
    memcpy(figures, all, sizeof all);
}

static void add_row(struct sink *sink, bool is_table, const char *name, const struct tally *tally)
{
    struct group_figure figures[GROUP_FIGURES];
    group_figures(tally, figures);
    sink_text(sink, name);
    sink_unsigned(sink, tally->jobs);
    sink_unsigned(sink, tally->flagged);
    for (const struct group_figure *figure = figures; figure < figures + GROUP_FIGURES; figure++) {
        if (!is_table)
            sink_rounded(sink, figure->value, 4);
        else if (strchr(figure->heading, '%'))
            sink_rounded(sink, figure->value * 100, 0);
        else
            sink_rounded(sink, figure->value, figure->value < 100 ? 2 : 0);
    }
    sink_text(sink, flag_names(tally->flags).text);
}

bool scan_print_groups(const struct printing *printing, const struct totals *totals,
                       struct error *error)
{
    const bool is_table = printing->format == SINK_TABLE;
    struct sink *const sink = sink_open(printing->format, NULL, printing->output, error);
    if (!sink)
        return false;
    struct group_figure figures[GROUP_FIGURES];
    group_figures(&totals->total, figures);
    sink_add_column(sink, SINK_TEXT, "%s", grouping_name(printing->by));
    sink_add_column(sink, SINK_UNSIGNED, "jobs");
    sink_add_column(sink, SINK_UNSIGNED, "flagged");
    for (size_t i = 0; i < GROUP_FIGURES; i++)
        sink_add_column(sink, SINK_REAL, "%s", is_table ? figures[i].heading : figures[i].name);
    sink_add_column(sink, SINK_TEXT, "flags");

    const size_t count = totals->by[printing->by].all.count;
    for (size_t i = 0; i < count && i < printing->top; i++) {
        const struct tally *const group = totals->by[printing->by].all.items[i];
        add_row(sink, is_table, group->name || !is_table ? group->name : "(unknown)", group);
    }
    add_row(sink, is_table, "(total)", &totals->total);
    if (!sink_close(sink, true, error))
        return false;
    if (is_table)
        fputs("\nFigures are CPU-hours, GPU-hours and GiB-hours.\n", printing->output->stream);
    if (is_table && count > printing->top)
        fprintf(printing->output->stream,
                "These are the worst %zu of %zu %ss, and the total is of all. --top shows more.\n",
                printing->top, count, grouping_name(printing->by));
    return true;
}
