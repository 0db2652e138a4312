#include "h5tools/merge/errand.h"

#include "h5tools/hdf5/attribute.h"

#include <string.h>
#include <xxhash.h>

bool errand_put(struct packet *packet, const struct errand *errand)
{
    packet_put_number(packet, errand->kind);
    packet_put_text(packet, errand->step);
    packet_put_text(packet, errand->node);
    packet_put_text(packet, errand->input);
    packet_put_text(packet, errand->job_file);
    packet_put_number(packet, errand->job_file_version);
    packet_put_number(packet, errand->follows_links);
    packet_put_number(packet, errand->storage.codec);
    packet_put_text(packet, errand->storage.tolerance);
    packet_put_number(packet, errand->storage.method);
    packet_put_number(packet, errand->most_bytes);
    return true;
}

bool errand_take(struct packet *packet, struct errand *errand)
{
    errand->kind = (enum errand_kind)packet_take_number(packet);
    errand->step = packet_take_text(packet);
    errand->node = packet_take_text(packet);
    errand->input = packet_take_text(packet);
    errand->job_file = packet_take_text(packet);
    errand->job_file_version = packet_take_number(packet);
    errand->follows_links = packet_take_number(packet);
    errand->storage.codec = (enum storage_codec)packet_take_number(packet);
    errand->storage.tolerance = packet_take_text(packet);
    errand->storage.method = (enum storage_method)packet_take_number(packet);
    errand->most_bytes = packet_take_number(packet);
    return !packet->failed;
}

char *errand_failure(const struct pool_result *result, const char *file, struct error *error)
{
    return result->outcome == POOL_CRASHED
               ? format_text(error, "%s: unreadable (it crashed the HDF5 library)", file)
               : copy_text(result->failure, error);
}

bool type_put(struct packet *packet, hid_t type, struct error *error)
{
    size_t size = 0;
    if (H5Tencode(type, NULL, &size) < 0)
        return fail_hdf5(error, "cannot read its type");
    void *const bytes = allocate(size, 1, error);
    const bool encoded =
        bytes && (H5Tencode(type, bytes, &size) >= 0 || fail_hdf5(error, "cannot read its type"));
    if (encoded)
        packet_put_bytes(packet, bytes, size);
    free(bytes);
    return encoded;
}

hid_t type_take(struct packet *packet)
{
    size_t size;
    const void *const bytes = packet_take_bytes(packet, &size);
#if H5_VERSION_GE(2, 0, 0)
    return H5Tdecode2(bytes, size);
#else
    return H5Tdecode(bytes);
#endif
}

uint64_t attribute_hash(const struct attribute *attribute, uint64_t seed)
{
    const struct shape *const shape = &attribute->shape;
    uint64_t hash = XXH3_64bits_withSeed(shape->dims, (size_t)shape->rank * sizeof *shape->dims,
                                         seed ^ attribute->element.fingerprint);
    if (element_is_plain(&attribute->element))
        return XXH3_64bits_withSeed(attribute->values, shape->count * attribute->element.size,
                                    hash);
    for (size_t i = 0; attribute_is_text(attribute) && i < shape->count; i++) {
        const char *const text = ((char **)attribute->values)[i];
        hash = XXH3_64bits_withSeed(text, text ? strlen(text) : 0, hash);
    }
    return hash;
}

bool attribute_can_travel(const struct attribute *attribute)
{
    return element_is_plain(&attribute->element) || attribute_is_text(attribute);
}

bool attribute_put(struct packet *packet, const struct attribute *attribute, struct error *error)
{
    const struct shape *const shape = &attribute->shape;
    const bool is_plain = element_is_plain(&attribute->element);
    if (!attribute_can_travel(attribute))
        return fail(error, "attribute '%s' holds neither numbers nor text", attribute->name);
    packet_put_text(packet, attribute->name);
    packet_put_number(packet, (uint64_t)attribute->name_encoding);
    packet_put_number(packet, shape->count);
    packet_put_bytes(packet, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
    if (!type_put(packet, attribute->type, error))
        return false;
    if (is_plain)
        packet_put_bytes(packet, attribute->values, shape->count * attribute->element.size);
    for (size_t i = 0; !is_plain && i < shape->count; i++)
        packet_put_text(packet, ((char **)attribute->values)[i]);
    return true;
}

static bool take_values(struct packet *packet, struct attribute *attribute, struct error *error)
{
    if (element_is_plain(&attribute->element)) {
        size_t size;
        const void *const bytes = packet_take_bytes(packet, &size);
        if (!bytes || size != attribute->shape.count * attribute->element.size)
            return fail(error, "a worker process sent a damaged reply");
        memcpy(attribute->values, bytes, size);
        return true;
    }
    char **const texts = attribute->values;
    for (size_t i = 0; i < attribute->shape.count; i++) {
        const char *const text = packet_take_text(packet);
        if (text && !(texts[i] = copy_text(text, error)))
            return false;
    }
    return true;
}

bool attribute_take(struct packet *packet, struct attribute *attribute, struct error *error)
{
    *attribute = (struct attribute){.name = packet_take_text(packet)};
    struct shape *const shape = &attribute->shape;
    attribute->name_encoding = (H5T_cset_t)packet_take_number(packet);
    shape->count = packet_take_number(packet);
    size_t size;
    const void *const dims = packet_take_bytes(packet, &size);
    if (!dims || size > sizeof shape->dims)
        return fail(error, "a worker process sent a damaged reply");
    shape->rank = (int)(size / sizeof *shape->dims);
    memcpy(shape->dims, dims, size);
    memcpy(shape->most, dims, size);
    attribute->type = type_take(packet);
    return element_describe(attribute->type, &attribute->element, error) &&
           (attribute->values = allocate(shape->count, attribute->element.size, error)) &&
           take_values(packet, attribute, error);
}
