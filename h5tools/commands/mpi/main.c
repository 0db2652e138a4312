/*
 * h5prof-mpi: the merge command on several machines. With -j, rank 0 writes and the others are its
 * workers. With --all, rank 0 deals out whole jobs, and each other rank merges its own.
 */
#include "h5tools/commands/merge/request.h"
#include "h5tools/commands/mpi/ranks.h"
#include "h5tools/hdf5/error.h"

#include <fcntl.h>
#include <getopt.h>
#include <h5prof.h>
#include <mpi.h>
#include <string.h>
#include <unistd.h>

struct session {
    struct merge_request request; /* First, so that a dealer can find the rest. */
    int rank, rank_count;
    struct crew ranks;
    struct crew *local;
    size_t dealt;
    struct receipt *receipts;
};

_Noreturn static void give_up(const struct error *error)
{
    MPI_Abort(MPI_COMM_WORLD, (int)cli_failed(error));
    _exit(EXIT_FAILED);
}

/* A rank that has finished a job says so with an empty reply. */
static size_t wait_for_idle_rank(struct session *session)
{
    struct error error;
    struct packet reply = {0};
    size_t worker = ANY_WORKER;
    if (!session->ranks.receive(&session->ranks, &worker, &reply, &error))
        give_up(&error);
    packet_free(&reply);
    return worker;
}

static void deal_job(struct merge_request *request, struct sweep_job job)
{
    struct session *const session = (struct session *)request;
    struct packet paths = {0};
    packet_put_text(&paths, job.files->user);
    packet_put_number(&paths, job.count);
    for (size_t i = 0; i < job.count; i++) {
        packet_put_text(&paths, job.files[i].path);
        packet_put_text(&paths, job.files[i].node);
    }
    const size_t worker =
        session->dealt < session->ranks.size ? session->dealt++ : wait_for_idle_rank(session);
    struct error error = {"out of memory"};
    if (paths.failed || !session->ranks.send(&session->ranks, worker, &paths, &error))
        give_up(&error);
    packet_free(&paths);
}

static void merge_dealt_job(struct session *session, struct packet *paths)
{
    struct error error;
    const char *const user = packet_take_text(paths);
    const size_t count = packet_take_number(paths);
    struct node_step_file *const files = allocate(count, sizeof *files, &error);
    if (!files)
        give_up(&error);
    for (size_t i = 0; i < count; i++) {
        struct node_step_name name = {0};
        char *const path = copy_text(packet_take_text(paths), &error);
        if (!path)
            give_up(&error);
        node_step_name_parse(path, &name);
        files[i] =
            (struct node_step_file){path, user, packet_take_text(paths), name.job, name.step};
    }
    merge_request_sweep_one(&session->request, (struct sweep_job){files, count});
    node_step_files_free(&(struct node_step_files){.files = files, .count = count});
}

static void serve(struct session *session)
{
    struct writer_line line = ranks_line();
    if (!session->request.all) {
        if (!worker_serve(&line))
            give_up(&(struct error){"a worker ran out of memory"});
        return;
    }
    struct packet paths = {0};
    while (line.receive(&line, &paths)) {
        merge_dealt_job(session, &paths);
        line.send(&line, &(struct packet){0});
    }
    packet_free(&paths);
    merge_request_sweep_postponed(&session->request);
}

static void lead(struct session *session)
{
    struct merge_request *const request = &session->request;
    const bool is_alone = session->rank_count == 1;
    if (!request->all && !is_alone)
        request->options.crew = &session->ranks;
    merge_request_run(request, is_alone ? merge_request_sweep_one : deal_job);
    for (; session->dealt > 0; session->dealt--)
        wait_for_idle_rank(session);
    ranks_dismiss(&session->ranks);
}

static enum exit_status agree_on_status(enum exit_status own)
{
    const int worst = ranks_agree(own == EXIT_FAILED ? EXIT_SOME_UNREADABLE + 1 : (int)own);
    return worst > EXIT_SOME_UNREADABLE ? EXIT_FAILED : (enum exit_status)worst;
}

/* Inputs go only after every rank has been seen alive at the end of its work. */
static enum exit_status merge(struct session *session)
{
    struct merge_request *const request = &session->request;
    session->ranks = ranks_crew((size_t)session->rank_count);
    request->options.crew = session->local;
    request->options.receipts = &session->receipts;
    (session->rank == 0 ? lead : serve)(session);
    ranks_agree(0);
    if (!receipts_redeem(&request->options))
        merge_request_raise(request, EXIT_FAILED);
    return agree_on_status(request->status);
}

static bool is_option(const char *word, const char *letter, const char *name)
{
    return strcmp(word, letter) == 0 || strcmp(word, name) == 0;
}

static bool parse(int argc, char **argv, struct merge_request *request)
{
    if (argc > 1 && strcmp(argv[1], "merge") == 0)
        return merge_request_parse("h5prof-mpi", argc - 1, argv + 1, request);
    if (argc > 1 && is_option(argv[1], "-h", "--help"))
        return merge_request_parse("h5prof-mpi", 2, argv, request);
    request->status = cli_wrong_usage("merge is the only command; try 'h5prof-mpi merge --help'");
    return false;
}

/* Every rank has the same arguments, and no rank knows its number yet. */
static bool parse_silently(int argc, char **argv, struct merge_request *request)
{
    const int terminal = dup(STDERR_FILENO);
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDERR_FILENO);
    const bool is_valid = parse(argc, argv, request);
    dup2(terminal, STDERR_FILENO);
    close(terminal);
    close(nowhere);
    return is_valid;
}

static void explain_usage(int argc, char **argv)
{
    struct merge_request request = {0};
    optind = 0;
    parse(argc, argv, &request);
    merge_request_free(&request);
}

/* A process may not fork once MPI has pinned its memory, so its own workers come first. */
static enum exit_status run(struct session *session, bool is_valid, int argc, char **argv)
{
    struct error error;
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    const unsigned workers = session->request.options.workers;
    const bool is_ready = (h5prof_register() >= 0 || fail_hdf5(&error, "cannot start HDF5")) &&
                          crew_fork(workers ? workers : 1, &session->local, &error);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &session->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &session->rank_count);
    if (!is_ready)
        give_up(&error);
    enum exit_status status = EXIT_USAGE;
    if (is_valid)
        status = merge(session);
    else if (session->rank == 0)
        explain_usage(argc, argv);
    crew_dismiss(session->local);
    MPI_Finalize();
    return status;
}

int main(int argc, char **argv)
{
    if (argc > 1 && is_option(argv[1], "-V", "--version")) {
        puts("h5prof-mpi " H5PROF_VERSION);
        return EXIT_DONE;
    }
    struct session session = {0};
    const bool is_valid = parse_silently(argc, argv, &session.request);
    enum exit_status status = EXIT_DONE;
    if (is_valid || session.request.status == EXIT_USAGE)
        status = run(&session, is_valid, argc, argv);
    merge_request_free(&session.request);
    return (int)status;
}
