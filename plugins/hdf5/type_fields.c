#include "plugins/hdf5/type_fields.h"

#include <string.h>

/* A member with types nested more deeply is opaque. */
#define MAX_DEPTH 32
#define FIRST_CAPACITY 32U

struct walk {
    const struct prof_host *host;
    struct prof_field_list list;
};

struct member {
    size_t offset;
    unsigned index;
};

static enum prof_status add_type(struct walk *walk, hid_t type, size_t size, int depth);

static bool is_fixed(const struct prof_host *host, hid_t type, int depth);

/* Closes `part`, which is a member or a base type. */
static bool is_fixed_part(const struct prof_host *host, hid_t part, int depth)
{
    if (part < 0)
        return false;
    const bool fixed = depth < MAX_DEPTH && is_fixed(host, part, depth + 1);
    host->H5Tclose(part);
    return fixed;
}

static bool is_fixed(const struct prof_host *host, hid_t type, int depth)
{
    switch (host->H5Tget_class(type)) {
    case H5T_NO_CLASS:
    case H5T_REFERENCE:
    case H5T_VLEN:
        return false;
    case H5T_STRING:
        return host->H5Tis_variable_str(type) == 0;
    case H5T_ARRAY:
        return is_fixed_part(host, host->H5Tget_super(type), depth);
    case H5T_COMPOUND:
        for (int i = host->H5Tget_nmembers(type); i-- > 0;)
            if (!is_fixed_part(host, host->H5Tget_member_type(type, (unsigned)i), depth))
                return false;
        return true;
    default:
        return true;
    }
}

bool prof_has_fixed_layout(const struct prof_host *host, hid_t type)
{
    return is_fixed(host, type, 0);
}

static enum prof_status add_field(struct walk *walk, struct prof_field field)
{
    struct prof_field_list *const list = &walk->list;
    if (list->count == list->capacity) {
        const uint32_t capacity = list->capacity ? 2 * list->capacity : FIRST_CAPACITY;
        struct prof_field *const fields =
            capacity ? walk->host->H5allocate_memory(capacity * sizeof *fields, false) : NULL;
        if (!fields)
            return PROF_ERROR_MEMORY;
        if (list->count) {
            memcpy(fields, list->fields, list->count * sizeof *fields);
            walk->host->H5free_memory(list->fields);
        }
        list->fields = fields;
        list->capacity = capacity;
    }
    list->fields[list->count++] = field;
    return PROF_OK;
}

static enum prof_status add_opaque(struct walk *walk, size_t size)
{
    enum prof_status status = PROF_OK;
    for (uint8_t width = 8; size > 0 && status == PROF_OK; size %= width, width /= 2)
        if (size >= width)
            status = add_field(
                walk, (struct prof_field){.width = width, .count = (uint32_t)(size / width)});
    return status;
}

static bool is_ieee_float(const struct prof_host *host, hid_t type, size_t size)
{
    size_t sign_at, exponent_at, exponent_bits, mantissa_at, mantissa_bits;
    return (size == 4 || size == 8) &&
           host->H5Tget_fields(type, &sign_at, &exponent_at, &exponent_bits, &mantissa_at,
                               &mantissa_bits) >= 0 &&
           sign_at == 8 * size - 1 && mantissa_at == 0 && mantissa_bits == (size == 4 ? 23 : 52) &&
           exponent_at == mantissa_bits && exponent_at + exponent_bits == sign_at &&
           host->H5Tget_ebias(type) == (size == 4 ? 127 : 1023);
}

static enum prof_status add_number(struct walk *walk, hid_t type, size_t size, H5T_class_t class)
{
    const struct prof_host *const host = walk->host;
    const H5T_order_t order = host->H5Tget_order(type);
    if (size > 8 || (size & (size - 1)) || (order != H5T_ORDER_LE && order != H5T_ORDER_BE))
        return add_opaque(walk, size);
    struct prof_field field = {
        .width = (uint8_t)size, .big_endian = size > 1 && order == H5T_ORDER_BE, .count = 1};
    if (class == H5T_FLOAT && is_ieee_float(host, type, size))
        field.kind = PROF_FIELD_FLOAT;
    else if (class == H5T_INTEGER && host->H5Tget_sign(type) == H5T_SGN_2)
        field.kind = PROF_FIELD_SIGNED;
    return add_field(walk, field);
}

/* An array repeats its base type; an enum holds it once. */
static enum prof_status add_derived(struct walk *walk, hid_t type, size_t size, int depth)
{
    const hid_t base = walk->host->H5Tget_super(type);
    if (base < 0)
        return PROF_ERROR_ARGUMENT;
    const size_t base_size = walk->host->H5Tget_size(base);
    const uint32_t first = walk->list.count;
    const bool tiles = base_size > 0 && size % base_size == 0;
    enum prof_status status =
        tiles ? add_type(walk, base, base_size, depth + 1) : add_opaque(walk, size);
    walk->host->H5Tclose(base);
    if (!tiles || status != PROF_OK)
        return status;

    const size_t repeats = size / base_size;
    const uint32_t period = walk->list.count - first;
    if (period == 1)
        walk->list.fields[first].count *= (uint32_t)repeats;
    for (size_t i = 0; period > 1 && i < (repeats - 1) * period && status == PROF_OK; i++)
        status = add_field(walk, walk->list.fields[first + i]);
    return status;
}

/* By insertion: members nearly always come in order, and qsort may call malloc. */
static void sort_members(const struct prof_host *host, hid_t type, struct member *members,
                         unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const struct member member = {host->H5Tget_member_offset(type, i), i};
        unsigned at = i;
        for (; at > 0 && members[at - 1].offset > member.offset; at--)
            members[at] = members[at - 1];
        members[at] = member;
    }
}

static enum prof_status add_compound(struct walk *walk, hid_t type, size_t size, int depth)
{
    const struct prof_host *const host = walk->host;
    const int count = host->H5Tget_nmembers(type);
    if (count <= 0)
        return add_opaque(walk, size);
    struct member *const members = host->H5allocate_memory((size_t)count * sizeof *members, false);
    if (!members)
        return PROF_ERROR_MEMORY;
    sort_members(host, type, members, (unsigned)count);

    enum prof_status status = PROF_OK;
    size_t covered = 0;
    for (int i = 0; i < count && status == PROF_OK; i++) {
        const size_t offset = members[i].offset;
        const hid_t member = host->H5Tget_member_type(type, members[i].index);
        if (member < 0) {
            status = PROF_ERROR_ARGUMENT;
            break;
        }
        /* A member that is skipped becomes part of the opaque gap before the next. */
        const size_t member_size = host->H5Tget_size(member);
        if (offset >= covered && offset <= size && member_size <= size - offset &&
            (depth > 0 || prof_has_fixed_layout(host, member))) {
            status = add_opaque(walk, offset - covered);
            if (status == PROF_OK)
                status = add_type(walk, member, member_size, depth + 1);
            covered = offset + member_size;
        }
        host->H5Tclose(member);
    }
    host->H5free_memory(members);
    return status == PROF_OK ? add_opaque(walk, size - covered) : status;
}

static enum prof_status add_type(struct walk *walk, hid_t type, size_t size, int depth)
{
    const H5T_class_t class = walk->host->H5Tget_class(type);
    switch (class) {
    case H5T_INTEGER:
    case H5T_FLOAT:
        return add_number(walk, type, size, class);
    case H5T_ARRAY:
    case H5T_ENUM:
        return add_derived(walk, type, size, depth);
    case H5T_COMPOUND:
        return add_compound(walk, type, size, depth);
    default:
        return add_opaque(walk, size);
    }
}

enum prof_status prof_list_fields(const struct prof_host *host, hid_t type,
                                  struct prof_field_list *list)
{
    const size_t size = host->H5Tget_size(type);
    if (size == 0 || size > PROF_MAX_CHUNK_SIZE)
        return size ? PROF_ERROR_TOO_LARGE : PROF_ERROR_ARGUMENT;
    struct walk walk = {.host = host};
    const bool has_sure_offsets =
        host->H5Tget_class(type) == H5T_COMPOUND || prof_has_fixed_layout(host, type);
    const enum prof_status status =
        has_sure_offsets ? add_type(&walk, type, size, 0) : add_opaque(&walk, size);
    if (status == PROF_OK)
        *list = walk.list;
    else if (walk.list.fields)
        host->H5free_memory(walk.list.fields);
    return status;
}

enum prof_status prof_set_shape(struct prof_layout *layout, size_t element_size, int rank,
                                const hsize_t *dims)
{
    if (rank < 1)
        return PROF_ERROR_ARGUMENT;
    layout->rank = 0;
    uint64_t size = element_size;
    for (int i = 0; i < rank; i++) {
        if (dims[i] == 0)
            return PROF_ERROR_ARGUMENT;
        if (dims[i] > PROF_MAX_CHUNK_SIZE / size)
            return PROF_ERROR_TOO_LARGE;
        size *= dims[i];
        if (dims[i] == 1)
            continue;
        if (layout->rank == PROF_MAX_RANK)
            layout->dims[PROF_MAX_RANK - 1] *= (uint32_t)dims[i];
        else
            layout->dims[layout->rank++] = (uint32_t)dims[i];
    }
    if (layout->rank == 0)
        layout->dims[layout->rank++] = 1;
    return PROF_OK;
}
