#include "h5tools/base/progress.h"

#include "h5tools/base/human.h"

#include <time.h>
#include <unistd.h>

static const double quiet_seconds = 0.5, seconds_between_draws = 0.1;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

struct progress progress_start(FILE *stream, const char *label)
{
    const double time = now();
    return (struct progress){.terminal = isatty(fileno(stream)) ? stream : NULL,
                             .label = label,
                             .started = time,
                             .next_draw = time + quiet_seconds};
}

void progress_update(struct progress *progress, uint64_t done, uint64_t total)
{
    static const char bar[] = "##############################";
    const int width = sizeof bar - 1;
    if (!progress || !progress->terminal || done == 0 || now() < progress->next_draw)
        return;
    const double time = now(), share = done < total ? (double)done / (double)total : 1;
    fprintf(progress->terminal, "\r%.24s [%-*.*s] %3d%%  %s left\033[K", progress->label, width,
            (int)(share * width), bar, (int)(share * 100),
            human_duration((time - progress->started) * (1 - share) / share).text);
    fflush(progress->terminal);
    progress->next_draw = time + seconds_between_draws;
    progress->drawn = true;
}

void progress_clear(struct progress *progress)
{
    if (!progress || !progress->drawn)
        return;
    fputs("\r\033[K", progress->terminal);
    fflush(progress->terminal);
    progress->drawn = false;
}
