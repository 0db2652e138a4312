#include "h5tools/job/unfamiliar.h"

#include "h5tools/job/layout.h"

#include <string.h>

#define HDF5_SIGNATURE "\x89HDF\r\n\x1a\n"

static bool starts_like_hdf5(const char *path)
{
    struct stat status;
    FILE *const stream =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!stream)
        return false;
    char start[sizeof HDF5_SIGNATURE - 1];
    const bool is_hdf5 = fread(start, sizeof start, 1, stream) == 1 &&
                         memcmp(start, HDF5_SIGNATURE, sizeof start) == 0;
    fclose(stream);
    return is_hdf5;
}

/* Users keep other HDF5 files beside their profiles. */
struct identification file_identify_unfamiliar(const char *path, bool is_named)
{
    if (strcmp(path, "-") == 0 || !(has_hdf5_extension(path) || starts_like_hdf5(path)))
        return (struct identification){.is_certain = true};
    struct identification found = {.is_profile = true};
    struct error ignored;
    hid_t opened;
    enum file_kind kind;
    if (!profile_file_open(path, &opened, &ignored))
        return found;
    if (file_identify(opened, &kind, &ignored)) {
        found.is_certain = kind != FILE_KIND_JOB || job_file_id(opened, path, &found.job, &ignored);
        found.is_profile = kind != FILE_KIND_OTHER || is_named;
    }
    H5Fclose(opened);
    return found;
}

bool identification_put(struct packet *reply, const char *path, bool is_named)
{
    const struct identification found = file_identify_unfamiliar(path, is_named);
    packet_put_number(reply, found.is_profile);
    packet_put_number(reply, found.is_certain);
    packet_put_number(reply, found.job);
    return found.is_profile;
}

struct identification identification_take(struct packet *reply)
{
    struct identification found;
    found.is_profile = packet_take_number(reply);
    found.is_certain = packet_take_number(reply);
    found.job = (uint32_t)packet_take_number(reply);
    return found;
}

enum deputy_outcome entry_ask_about_file(const struct catalog_entry *file, struct deputy *deputy,
                                         deputy_work *work, struct packet *reply,
                                         struct error *error)
{
    struct mandate mandate = {0};
    struct packet errand = {0};
    packet_put_text(&errand, file->places.items->files.items->path);
    packet_put_number(&errand, file->places.items->origin.is_named);
    const enum deputy_outcome outcome =
        entry_add_to_mandate(file, &mandate, error)
            ? deputy_run(deputy, &mandate, work, NULL, &errand, reply, error)
            : DEPUTY_FAILED;
    mandate_free(&mandate);
    packet_free(&errand);
    return outcome;
}

static bool identify_only(const void *context, struct packet *errand, struct packet *reply,
                          struct error *error)
{
    (void)context, (void)error;
    const char *const path = packet_take_text(errand);
    identification_put(reply, path, packet_take_number(errand));
    return true;
}

struct identification entry_identify(const struct catalog_entry *file, struct deputy *deputy)
{
    struct error ignored;
    struct packet reply = {0};
    const struct identification found =
        entry_ask_about_file(file, deputy, identify_only, &reply, &ignored) == DEPUTY_DONE
            ? identification_take(&reply)
            : (struct identification){.is_profile = true};
    packet_free(&reply);
    return found;
}

uint32_t entry_job_id(const struct catalog_entry *file)
{
    struct deputy deputy = {0};
    const uint32_t id = entry_identify(file, &deputy).job;
    deputy_free(&deputy);
    return id;
}
