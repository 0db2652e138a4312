#include "h5tools/hdf5/repack.h"

#include "h5tools/base/destination.h"
#include "h5tools/hdf5/compare.h"
#include "h5tools/hdf5/copier.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/job/layout.h"

#include <sys/param.h>

static bool match_fields(struct copier *copier, const struct object *object, struct error *error)
{
    SCOPED hid_t dataset = object_open(copier->input, object);
    if (dataset < 0)
        return fail_hdf5(error, "cannot open it");
    struct loss loss = {0};
    const bool planned = copier_start_dataset(copier, dataset, object, &loss, error);
    free(loss.record);
    return planned;
}

static bool check_tolerance(struct copier *copier, struct error *error)
{
    for (size_t i = 0; copier->asked.entries.count > 0 && i < copier->objects.met.count; i++) {
        const struct object *const object = copier->objects.met.items[i];
        if (object->type == H5O_TYPE_DATASET && !match_fields(copier, object, error))
            return fail_within(error, "%s", object->path);
    }
    return tolerances_all_matched(&copier->asked, error);
}

/* HDF5 leaves the bytes before its own to the program that wrote the file, as MATLAB's header. */
static bool copy_user_block(const char *input, hsize_t size, FILE *output, struct error *error)
{
    FILE *const stream = fopen(input, "rbe");
    bool copied = stream != NULL;
    for (char bytes[BUFSIZ]; copied && size > 0;) {
        const size_t count = MIN(size, sizeof bytes);
        copied = fread(bytes, count, 1, stream) == 1 && fwrite(bytes, count, 1, output) == 1;
        size -= count;
    }
    if (!copied)
        error_set_errno(error, "cannot copy the user block of %s", input);
    if (stream)
        fclose(stream);
    return copied;
}

static bool write_copy(struct copier *copier, const struct repack_request *request,
                       struct destination *destination, struct error *error)
{
    const char *path;
    hsize_t user_block = 0;
    SCOPED hid_t old_creation = H5Fget_create_plist(copier->input);
    SCOPED hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    if (H5Pget_userblock(old_creation, &user_block) < 0 ||
        H5Pset_userblock(creation, user_block) < 0)
        return fail_hdf5(error, "%s: cannot read its properties", request->input);
    if (!destination_create(destination, NULL, &path, error))
        return false;
    if (!copier_copy(copier, path, creation, error))
        return fail_within(error, "cannot repack %s as %s", request->input, request->output);
    return copy_user_block(request->input, user_block, destination->file.stream, error);
}

static bool check_copy(const struct copier *copier, const struct repack_request *request,
                       const struct destination *destination, struct error *error)
{
    struct comparison comparison = {.copy = {H5I_INVALID_HID, request->output, ""},
                                    .original = {copier->input, request->input, ""},
                                    .in_profile = copier->in_profile,
                                    .progress = request->progress};
    const bool same = file_open(destination->file.temporary, &comparison.copy.id, error) &&
                      compare_groups(&comparison, error);
    handle_close(&comparison.copy.id);
    comparison_free(&comparison);
    return same || fail_within(error, "the copy does not read back, and is discarded");
}

/* Like cp, a repack replaces its output. But a profile may well be the only copy of its samples. */
static bool holds_other_samples(const struct destination *destination, const struct copier *copier)
{
    struct error ignored;
    SCOPED hid_t old = H5I_INVALID_HID;
    if (!destination->has_old || !file_open(destination->target, &old, &ignored) ||
        !file_is_profile(old))
        return false;
    struct comparison comparison = {
        .copy = {old, "", ""}, .original = {copier->input, "", ""}, .in_profile = true};
    const bool same = compare_groups(&comparison, &ignored);
    comparison_free(&comparison);
    return !same;
}

static bool replace_output(struct copier *copier, const struct repack_request *request,
                           struct repack_result *result, struct error *error)
{
    struct destination destination;
    const bool done = destination_open(&destination, request->output, false, error) &&
                      output_spares_input(request->output, request->input, error) &&
                      destination_lock(&destination, error) &&
                      write_copy(copier, request, &destination, error) &&
                      check_copy(copier, request, &destination, error) &&
                      (!holds_other_samples(&destination, copier) ||
                       destination_back_up(&destination, &result->backup, error)) &&
                      destination_commit(&destination, error);
    destination_close(&destination);
    return done;
}

bool repack_file(const struct repack_request *request, struct repack_result *result,
                 struct error *error)
{
    *result = (struct repack_result){0};
    struct copier copier = {.encoder.codec = request->storage.codec, .progress = request->progress};
    bool done = tolerances_parse(request->storage.tolerance, &copier.asked, error) &&
                file_open(request->input, &copier.input, error);
    copier.in_profile = done && file_is_profile(copier.input);
    done =
        done &&
        ((objects_list(&copier.objects, copier.input, error) && check_tolerance(&copier, error)) ||
         fail_within(error, "%s", request->input)) &&
        replace_output(&copier, request, result, error);
    result->spared_fields = copier.spared_fields;
    copier_free(&copier);
    return done;
}
