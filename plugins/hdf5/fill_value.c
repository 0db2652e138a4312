#include "plugins/hdf5/fill_value.h"

#include "plugins/hdf5/type_fields.h"

static bool copy_member_if_fixed(const struct prof_host *host, hid_t from, unsigned index, hid_t to)
{
    const hid_t member = host->H5Tget_member_type(from, index);
    if (member < 0)
        return false;
    char *const name = host->H5Tget_member_name(from, index);
    const bool copied =
        name && (!prof_has_fixed_layout(host, member) ||
                 host->H5Tinsert(to, name, host->H5Tget_member_offset(from, index), member) >= 0);
    host->H5free_memory(name);
    host->H5Tclose(member);
    return copied;
}

/* Converting a variable-length member to the file's type would write it into the file. */
static bool read_fixed_members(const struct prof_host *host, hid_t dcpl, hid_t type, uint8_t *fill)
{
    const hid_t fixed = host->H5Tcreate(H5T_COMPOUND, host->H5Tget_size(type));
    if (fixed < 0)
        return false;
    const int count = host->H5Tget_nmembers(type);
    bool read = true;
    for (int i = 0; i < count && read; i++)
        read = copy_member_if_fixed(host, type, (unsigned)i, fixed);
    read = read && host->H5Pget_fill_value(dcpl, fixed, fill) >= 0;
    host->H5Tclose(fixed);
    return read;
}

bool prof_read_fill_value(const struct prof_host *host, hid_t dcpl, hid_t type, uint8_t **fill)
{
    *fill = NULL;
    H5D_fill_value_t state;
    if (host->H5Pfill_value_defined(dcpl, &state) < 0)
        return false;
    if (state != H5D_FILL_VALUE_USER_DEFINED)
        return true;
    uint8_t *const element = host->H5allocate_memory(host->H5Tget_size(type), true);
    if (!element)
        return false;
    const bool read = prof_has_fixed_layout(host, type)
                          ? host->H5Pget_fill_value(dcpl, type, element) >= 0
                          : read_fixed_members(host, dcpl, type, element);
    if (!read) {
        host->H5free_memory(element);
        return false;
    }
    *fill = element;
    return true;
}
