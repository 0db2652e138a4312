#include "h5tools/hdf5/repack.h"

#include "h5tools/base/permissions.h"
#include "h5tools/hdf5/compare.h"
#include "h5tools/hdf5/file.h"
#include "h5tools/hdf5/handles.h"

#include <unistd.h>

static bool copy_user_block(hid_t input, FILE *output)
{
    const hsize_t size = file_user_block_size(input);
    for (hsize_t at = 0; at < size; at += USER_BLOCK_UNIT) {
        char bytes[USER_BLOCK_UNIT];
        if (pread(file_descriptor(input), bytes, sizeof bytes, (off_t)at) != sizeof bytes ||
            fwrite(bytes, sizeof bytes, 1, output) != 1)
            return false;
    }
    return fflush(output) == 0;
}

static bool describe_copy(const struct copier *copier, const struct repack_request *request,
                          hid_t *creation, struct error *error)
{
    *creation = H5Pcreate(H5P_FILE_CREATE);
    return H5Pset_userblock(*creation, file_user_block_size(copier->input)) >= 0 ||
           fail_hdf5(error, "%s: cannot read its properties", request->input);
}

bool repack_try(struct copier *copier, const struct repack_request *request,
                struct repack_sizes *sizes, struct error *error)
{
    SCOPED hid_t creation = H5I_INVALID_HID;
    return describe_copy(copier, request, &creation, error) &&
           (copier_try(copier, creation, sizes, error) ||
            fail_within(error, "cannot repack %s", request->input));
}

/* The copy stays private until it is complete and checked. */
bool repack_write(struct copier *copier, const struct repack_request *request,
                  struct destination *destination, struct error *error)
{
    SCOPED hid_t creation = H5I_INVALID_HID;
    if (!describe_copy(copier, request, &creation, error) ||
        !destination_create(destination, true, error))
        return false;
    if (!copier_copy(copier, destination->path_for_hdf5, creation, error))
        return request->input == request->output
                   ? fail_within(error, "cannot repack %s", request->input)
                   : fail_within(error, "cannot repack %s as %s", request->input, request->output);
    return copy_user_block(copier->input, destination->file.stream) ||
           fail_errno(error, "cannot copy the user block of %s", request->input);
}

bool repack_check(const struct copier *copier, const struct repack_request *request,
                  const struct destination *destination, struct error *error)
{
    struct comparison comparison = {.copy = {H5I_INVALID_HID, request->output, ""},
                                    .original = {copier->input, request->input, ""},
                                    .conventions = copier->conventions,
                                    .progress = request->progress};
    const bool same = file_open(destination->path_for_hdf5, &comparison.copy.id, error) &&
                      compare_groups(&comparison, error) && compare_user_blocks(&comparison, error);
    handle_close(&comparison.copy.id);
    comparison_free(&comparison);
    return same || fail_within(error, "the copy does not read back, and is discarded");
}

/*
 * Like cp, a repack replaces its output. But if that is a profile with other samples, it may well
 * be their only copy, and so gets a backup.
 */
static bool holds_other_samples(const struct destination *destination, const struct copier *copier,
                                const struct repack_request *request)
{
    struct error ignored;
    SCOPED hid_t old = H5I_INVALID_HID;
    if (!destination->has_old || !file_open(destination->target, &old, &ignored))
        return false;
    struct comparison comparison = {.copy = {old, "", ""},
                                    .original = {copier->input, "", ""},
                                    .conventions = request->conventions_of(old)};
    const bool differs = comparison.conventions && !compare_groups(&comparison, &ignored);
    comparison_free(&comparison);
    return differs;
}

static bool replace_output(struct copier *copier, const struct repack_request *request,
                           const struct stat *original, struct repack_result *result,
                           struct error *error)
{
    struct destination destination;
    bool done = destination_open(&destination, request->output, false, error) &&
                output_spares_input(request->output, request->input, error) &&
                destination_lock(&destination, error) &&
                repack_write(copier, request, &destination, error) &&
                repack_check(copier, request, &destination, error);
    if (done) {
        const int copy = fileno(destination.file.stream);
        result->sizes.file.after = (uint64_t)lseek(copy, 0, SEEK_END);
        /* Some file systems keep no times. */
        (void)futimens(copy, (const struct timespec[]){original->st_atim, original->st_mtim});
        result->lost_permissions = !permissions_copy(file_descriptor(copier->input), copy);
        done = destination_sync(&destination, error) &&
               (!holds_other_samples(&destination, copier, request) ||
                destination_back_up(&destination, &result->backup, error)) &&
               destination_rename(&destination, error) &&
               destination_sync_folder(&destination, error);
    }
    destination_close(&destination);
    return done;
}

bool repack_open(struct copier *copier, const struct repack_request *request, int descriptor,
                 struct error *error)
{
    *copier = (struct copier){
        .encoder = {.codec = request->storage.codec, .method = request->storage.method},
        .source.masks.mending = request->mending,
        .progress = request->progress};
    if (!tolerances_parse(request->storage.tolerance, &copier->asked, error) ||
        !(descriptor < 0
              ? file_open(request->input, &copier->input, error)
              : file_open_descriptor(descriptor, request->input, NULL, &copier->input, error)))
        return false;
    copier->asked.is_alias = request->is_table_alias;
    copier->conventions = request->conventions_of(copier->input);
    return (objects_list(&copier->objects, copier->input, error) &&
            copier_check_tolerances(copier, error)) ||
           fail_within(error, "%s", request->input);
}

bool repack_file(const struct repack_request *request, struct repack_result *result,
                 struct error *error)
{
    *result = (struct repack_result){0};
    struct copier copier;
    struct stat original = {0};
    const bool done =
        repack_open(&copier, request, -1, error) &&
        (fstat(file_descriptor(copier.input), &original) == 0 ||
         fail_errno(error, "%s", request->input)) &&
        (request->is_dry_run ? repack_try(&copier, request, &result->sizes, error)
                             : replace_output(&copier, request, &original, result, error));
    result->sizes.file.before = (uint64_t)original.st_size;
    result->spared_fields = copier.spared_fields;
    result->has_mended = copier.source.masks.has_mended;
    result->has_guessed = copier.source.masks.has_guessed;
    copier_free(&copier);
    return done;
}
