#include "h5tools/hdf5/element.h"

#include "h5tools/hdf5/handles.h"

#include <string.h>
#include <xxhash.h>

#define MAX_LEAVES (1U << 20)

/* Where a type lies within the element. */
struct place {
    const char *name;
    size_t offset, count;
};

static bool add_type(struct element *element, hid_t type, struct place place, struct error *error);

static bool is_ieee(hid_t type)
{
    return H5Tequal(type, H5T_IEEE_F64LE) > 0 || H5Tequal(type, H5T_IEEE_F32LE) > 0 ||
           H5Tequal(type, H5T_IEEE_F64BE) > 0 || H5Tequal(type, H5T_IEEE_F32BE) > 0;
}

static bool describe_sequence(hid_t type, struct leaf *leaf, struct error *error)
{
    SCOPED hid_t base = H5Tget_super(type);
    leaf->kind = LEAF_SEQUENCE;
    leaf->base = allocate(1, sizeof *leaf->base, error);
    return leaf->base && element_describe(base, leaf->base, error);
}

static bool classify(hid_t type, H5T_class_t class, struct leaf *leaf, struct error *error)
{
    if (class == H5T_VLEN)
        return describe_sequence(type, leaf, error);
    if (class == H5T_INTEGER || class == H5T_FLOAT)
        leaf->big_endian = H5Tget_order(type) == H5T_ORDER_BE;
    if (class == H5T_FLOAT && is_ieee(type))
        leaf->kind = LEAF_FLOAT;
    if (class == H5T_STRING && H5Tis_variable_str(type) > 0)
        leaf->kind = LEAF_TEXT;
    if (class != H5T_REFERENCE)
        return true;
    if (H5Tequal(type, H5T_STD_REF_OBJ) > 0)
        leaf->kind = LEAF_OBJECT_REFERENCE;
    else if (H5Tequal(type, H5T_STD_REF_DSETREG) > 0)
        leaf->kind = LEAF_REGION_REFERENCE;
    else
        return fail(error, "references of the kind added in HDF5 1.12 are not supported");
    return true;
}

static void add_to_fingerprint(struct element *element, const struct leaf *leaf, hid_t type,
                               H5T_class_t class)
{
    const uint64_t facts[] = {
        (uint64_t) class,
        leaf->kind,
        leaf->offset,
        leaf->size,
        leaf->count,
        leaf->big_endian,
        class == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_2,
        XXH3_64bits(leaf->name, strlen(leaf->name)),
        leaf->base ? leaf->base->fingerprint : 0,
    };
    element->fingerprint = XXH3_64bits_withSeed(facts, sizeof facts, element->fingerprint);
}

static bool add_leaf(struct element *element, hid_t type, H5T_class_t class, struct place place,
                     struct error *error)
{
    if (element->leaves.count == MAX_LEAVES)
        return fail_as(ERROR_PAST_LIMIT, error, "its type has more than %u fields", MAX_LEAVES);
    const struct leaf blank = {
        .offset = place.offset, .size = H5Tget_size(type), .count = place.count};
    /* HDF5 1.10 takes a damaged file's word for where a member lies. */
    if (blank.size == 0 || blank.offset > element->size ||
        blank.count > (element->size - blank.offset) / blank.size)
        return fail(error, "its type is damaged: a field lies outside the row");
    if (!array_push(&element->leaves, blank, error))
        return false;
    struct leaf *const leaf = &element->leaves.items[element->leaves.count - 1];
    leaf->name = copy_text(place.name, error);
    if (!leaf->name || !classify(type, class, leaf, error))
        return false;
    element->has_pointers |= leaf->kind == LEAF_TEXT || leaf->kind == LEAF_SEQUENCE;
    element->has_references |= class == H5T_REFERENCE || (leaf->base && leaf->base->has_references);
    add_to_fingerprint(element, leaf, type, class);
    return true;
}

static bool add_member(struct element *element, hid_t compound, unsigned index, struct place place,
                       struct error *error)
{
    SCOPED hid_t type = H5Tget_member_type(compound, index);
    char *const member = H5Tget_member_name(compound, index);
    if (!member)
        return fail_hdf5(error, "cannot read its type");
    char *const name = format_text(error, "%s%s%s", place.name, *place.name ? "." : "", member);
    H5free_memory(member);
    const struct place inner = {name, place.offset + H5Tget_member_offset(compound, index), 1};
    const bool added = name && add_type(element, type, inner, error);
    free(name);
    return added;
}

static bool add_compounds(struct element *element, hid_t type, struct place place,
                          struct error *error)
{
    const int members = H5Tget_nmembers(type);
    for (size_t i = 0; i < place.count; i++, place.offset += H5Tget_size(type))
        for (int member = 0; member < members; member++)
            if (!add_member(element, type, (unsigned)member, place, error))
                return false;
    return true;
}

static bool add_array(struct element *element, hid_t type, struct place place, struct error *error)
{
    SCOPED hid_t base = H5Tget_super(type);
    const size_t base_size = H5Tget_size(base);
    if (base_size == 0)
        return fail_hdf5(error, "cannot read its type");
    place.count *= H5Tget_size(type) / base_size;
    return add_type(element, base, place, error);
}

static bool add_type(struct element *element, hid_t type, struct place place, struct error *error)
{
    const H5T_class_t class = H5Tget_class(type);
    if (class == H5T_NO_CLASS)
        return fail_hdf5(error, "cannot read its type");
    if (class == H5T_COMPOUND)
        return add_compounds(element, type, place, error);
    if (class == H5T_ARRAY)
        return add_array(element, type, place, error);
    return add_leaf(element, type, class, place, error);
}

bool element_describe(hid_t type, struct element *element, struct error *error)
{
    *element = (struct element){.size = H5Tget_size(type)};
    element->fingerprint = element->size;
    if (element->size == 0)
        return fail_hdf5(error, "cannot read its type");
    return add_type(element, type, (struct place){"", 0, 1}, error);
}

void element_free(struct element *element)
{
    for (size_t i = 0; i < element->leaves.count; i++) {
        struct leaf *const leaf = &element->leaves.items[i];
        if (leaf->base)
            element_free(leaf->base);
        free(leaf->base);
        free(leaf->name);
        markers_free(&leaf->markers);
    }
    array_free(&element->leaves);
}

static void release_leaf(const struct leaf *leaf, const uint8_t *value)
{
    hvl_t sequence = {0};
    if (leaf->kind == LEAF_TEXT) {
        memcpy(&sequence.p, value, sizeof sequence.p);
    } else if (leaf->kind == LEAF_SEQUENCE) {
        memcpy(&sequence, value, sizeof sequence);
        if (sequence.p)
            element_release_values(leaf->base, sequence.p, sequence.len);
    }
    free(sequence.p);
}

void element_release_values(const struct element *element, void *values, size_t count)
{
    for (size_t i = 0; element->has_pointers && i < count; i++)
        for (size_t l = 0; l < element->leaves.count; l++) {
            const struct leaf *const leaf = &element->leaves.items[l];
            for (size_t k = 0; k < leaf->count; k++)
                release_leaf(leaf,
                             (uint8_t *)values + i * element->size + leaf->offset + k * leaf->size);
        }
}

bool element_cache_load(struct element_cache *cache, hid_t type, struct error *error)
{
    if (cache->type > 0 && H5Tequal(cache->type, type) > 0)
        return true;
    element_cache_free(cache);
    if (!element_describe(type, &cache->element, error))
        return false;
    cache->version++;
    cache->type = H5Tcopy(type);
    return cache->type >= 0 || fail_hdf5(error, "cannot copy its type");
}

bool element_cache_equal(const struct element_cache *a, const struct element_cache *b)
{
    /* HDF5 calls types of variable length unequal when they come from different files. */
    return a->element.fingerprint == b->element.fingerprint &&
           (!element_is_plain(&a->element) || H5Tequal(a->type, b->type) > 0);
}

void element_cache_free(struct element_cache *cache)
{
    handle_close(&cache->type);
    element_free(&cache->element);
}
