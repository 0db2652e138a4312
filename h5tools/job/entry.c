#include "h5tools/job/entry.h"

#include <string.h>

/* Node-step files of several owners may alternate in one folder. */
static struct place *find_place(const struct catalog_entry *entry, const char *real_folder,
                                uid_t owner)
{
    for (size_t i = entry->places.count; i-- > 0;) {
        struct place *const place = &entry->places.items[i];
        if (!place->origin.is_node_steps || strcmp(place->real_folder, real_folder) != 0)
            break;
        if (place->origin.custody.owner == owner)
            return place;
    }
    return NULL;
}

static bool add_file(struct place *place, const char *path, const struct stat *status,
                     struct error *error)
{
    /* Thousands of entries can be in memory at once, and most places have one file. */
    if (!place->files.items &&
        (place->files.items = allocate(1, sizeof *place->files.items, error)))
        place->files.capacity = 1;
    const struct placed_file file = {copy_text(path, error), *status};
    if (file.path && array_push(&place->files, file, error))
        return true;
    free(file.path);
    return false;
}

static struct place *add_place(struct catalog_entry *entry, const struct origin *origin,
                               const char *real_folder, struct error *error)
{
    if (!entry->places.items &&
        (entry->places.items = allocate(1, sizeof *entry->places.items, error)))
        entry->places.capacity = 1;
    const struct place place = {*origin, .real_folder = copy_text(real_folder, error)};
    if (place.real_folder && array_push(&entry->places, place, error))
        return &entry->places.items[entry->places.count - 1];
    free(place.real_folder);
    return NULL;
}

bool entry_add(struct catalog_entry *entry, const char *path, bool is_node_step, bool is_named,
               struct surroundings *surroundings, struct error *error)
{
    const struct stat status = status_for_custody(path);
    struct origin origin = {.is_node_steps = is_node_step, .is_named = is_named};
    const char *real_folder;
    if (!owners_find(&surroundings->owners, path, &status, &origin.custody, &real_folder, error))
        return false;
    if (is_node_step && !surroundings->cluster.is_read)
        cluster_read(&surroundings->cluster);
    const char *const cluster =
        is_node_step ? cluster_of_folder(&surroundings->cluster, real_folder) : NULL;
    snprintf(origin.cluster, sizeof origin.cluster, "%s", cluster ? cluster : "");
    struct place *place = is_node_step ? find_place(entry, real_folder, status.st_uid) : NULL;
    if (!place && !(place = add_place(entry, &origin, real_folder, error)))
        return false;
    place->origin.is_named &= is_named;
    return add_file(place, path, &status, error);
}

static int compare_places(const void *left, const void *right)
{
    const struct place *const a = left, *const b = right;
    const struct custody *const of_a = &a->origin.custody, *const of_b = &b->origin.custody;
    int order = strcmp(of_a->user, of_b->user);
    order = order ? order : (of_a->owner < of_b->owner) - (of_a->owner > of_b->owner);
    order = order ? order : strcmp(a->real_folder, b->real_folder);
    return order ? order : strcmp(basename(a->files.items->path), basename(b->files.items->path));
}

void entry_sort(struct catalog_entry *entry)
{
    if (entry->places.count > 1)
        qsort(entry->places.items, entry->places.count, sizeof *entry->places.items,
              compare_places);
}

void catalog_entry_free(struct catalog_entry *entry)
{
    for (size_t i = 0; i < entry->places.count; i++) {
        struct place *const place = &entry->places.items[i];
        for (size_t k = 0; k < place->files.count; k++)
            free(place->files.items[k].path);
        array_free(&place->files);
        free(place->real_folder);
    }
    array_free(&entry->places);
}

/* Sorting has put what a user owns before what root keeps for them. */
struct catalog_entry entry_part(const struct catalog_entry *entry, size_t first)
{
    struct catalog_entry part = {entry->id, {entry->places.items + first, 1, 0}};
    const struct custody *const own = part_custody(&part);
    for (; first + part.places.count < entry->places.count; part.places.count++) {
        const struct custody *const next = &part.places.items[part.places.count].origin.custody;
        if (strcmp(next->user, own->user) != 0 || (next->owner != own->owner && next->owner != 0))
            break;
    }
    return part;
}

const struct custody *part_custody(const struct catalog_entry *part)
{
    return &part->places.items->origin.custody;
}

bool entry_add_to_mandate(const struct catalog_entry *entry, struct mandate *mandate,
                          struct error *error)
{
    if (mandate->user == 0) {
        mandate->user = part_custody(entry)->owner;
        mandate->group = part_custody(entry)->group;
    }
    for (size_t i = 0; i < entry->places.count; i++)
        for (size_t k = 0; k < entry->places.items[i].files.count; k++) {
            const struct placed_file *const file = &entry->places.items[i].files.items[k];
            if (!mandate_add_file(mandate, file->path, &file->status, error))
                return false;
        }
    return true;
}

void part_add_context(const struct catalog_entry *part, struct error *error)
{
    const bool has_more = part->places.count > 1 || part->places.items->files.count > 1;
    error_add_context(error, "%s%s", part->places.items->files.items->path,
                      has_more ? " and the job's other files" : "");
}

char *place_path(const struct place *place, bool as_given, struct error *error)
{
    const char *const path = place->files.items->path, *const folder = place->real_folder;
    const int length = (int)(basename(path) - path);
    if (!place->origin.is_node_steps)
        return as_given ? copy_text(path, error)
                        : format_text(error, "%s/%s", folder + (strcmp(folder, "/") == 0),
                                      basename(path));
    if (!as_given || length == 0)
        return copy_text(as_given ? "." : folder, error);
    return format_text(error, "%.*s", length > 1 ? length - 1 : length, path);
}

void entry_put(struct packet *packet, const struct catalog_entry *entry)
{
    packet_put_number(packet, entry->id);
    for (size_t i = 0; i < entry->places.count; i++) {
        const struct place *const place = &entry->places.items[i];
        packet_put_text(packet, place->real_folder);
        packet_put_bytes(packet, &place->origin, sizeof place->origin);
        for (size_t k = 0; k < place->files.count; k++) {
            packet_put_text(packet, place->files.items[k].path);
            packet_put_bytes(packet, &place->files.items[k].status, sizeof(struct stat));
        }
        packet_put_text(packet, NULL);
    }
    packet_put_text(packet, NULL);
}

bool entry_take(struct packet *packet, struct catalog_entry *entry, struct error *error)
{
    *entry = (struct catalog_entry){.id = (uint32_t)packet_take_number(packet)};
    struct origin origin;
    struct stat status;
    for (const char *folder;
         (folder = packet_take_text(packet)) && packet_take_copy(packet, &origin, sizeof origin);) {
        struct place *const place = add_place(entry, &origin, folder, error);
        for (const char *path; place && (path = packet_take_text(packet)) &&
                               packet_take_copy(packet, &status, sizeof status);)
            if (!add_file(place, path, &status, error))
                return false;
        if (!place)
            return false;
    }
    return !packet->failed || fail(error, "a worker process received a damaged request");
}
