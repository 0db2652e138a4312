/* Offsets and names follow the HDF5 File Format Specification. Slurm writes object header 1. */
#include "h5tools/hdf5/plain_tables.h"

#include "filter/codec.h"
#include "h5tools/base/memory.h"
#include "h5tools/hdf5/chunks.h"
#include "h5tools/hdf5/handles.h"
#include "h5tools/hdf5/header_format.h"
#include "h5tools/hdf5/shape.h"
#include "h5tools/hdf5/single_chunk.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>

#define WHOLE_FILE_BYTES (4U << 20)
/* Reading through a gap of this size costs less than another system call. */
#define LARGEST_GAP 8192U
#define LARGEST_CHUNK (16U << 10)
#define LARGEST_HEADER_BLOCK (64U << 10)
#define MOST_HEADER_BLOCKS 8U
#define MOST_KINDS 16U
/* Holds a header of a job file, and mostly the chunk behind it too. */
#define SINGLE_CHUNK_WINDOW 2048U

enum {
    SUPERBLOCK_BYTES = 48,
    HEADER_PREFIX_BYTES = 16,
    MESSAGE_PREFIX_BYTES = 8,
    NODE_PREFIX_BYTES = 24,
    NODE_ENTRY_BYTES = 32, /* Stored size, filter mask, row, a zero, and the child's address. */
    MOST_NODE_ENTRIES = 64,
};

struct extent {
    uint64_t address, size;
};

struct header {
    uint64_t kind;     /* A hash of all that similar tables have in common. */
    unsigned messages; /* A bit for each type. */
    uint64_t rows, tree, chunk_rows, row_size;
    struct extent blocks[MOST_HEADER_BLOCKS];
    size_t block_count;
    struct extent single_chunk; /* In our format, in place of the tree and the blocks. */
};

struct node_entry {
    struct extent child;
    uint64_t row;
    bool is_raw;
};

struct plain_tables {
    int descriptor;
    uint64_t file_size; /* As the superblock has it; 0 if the file is not for us. */
    bool has_our_format;
    ARRAY(uint8_t) window;
    uint64_t window_address;
    struct {
        uint64_t kind, row_size;
        hid_t type;
        enum table_codec codec;
    } known[MOST_KINDS];
    size_t known_count;
    struct header header;
    bool can_learn;
    struct node_entry entries[MOST_NODE_ENTRIES];
    size_t entry_count;
    struct chunk_reader *chunks;
    ARRAY(uint8_t) chunk; /* One of which only a part is wanted. */
};

static bool is_in_window(const struct plain_tables *tables, struct extent part)
{
    const uint64_t skipped = part.address - tables->window_address;
    return skipped < tables->window.count && part.size <= tables->window.count - skipped;
}

/* Valid until the next call. NULL if the bytes are not all in the file. */
static const uint8_t *view(struct plain_tables *tables, struct extent part)
{
    if (is_in_window(tables, part))
        return tables->window.items + (part.address - tables->window_address);
    struct error ignored;
    tables->window.count = 0;
    if (part.address > tables->file_size || part.size > tables->file_size - part.address ||
        !array_reserve(&tables->window, part.size, &ignored) ||
        pread(tables->descriptor, tables->window.items, part.size, (off_t)part.address) !=
            (ssize_t)part.size)
        return NULL;
    tables->window_address = part.address;
    tables->window.count = part.size;
    return tables->window.items;
}

bool plain_tables_use_file(struct plain_tables *tables, int descriptor)
{
    tables->descriptor = descriptor;
    tables->window.count = 0;
    tables->file_size = SUPERBLOCK_BYTES;
    const uint8_t *const block = view(tables, (struct extent){0, SUPERBLOCK_BYTES});
    /*
     * Addresses and lengths of 8 bytes, and no user block. Ours is version 3, closed, and has no
     * extension: that can name a cache image, whose headers are newer than those in their places.
     */
    tables->has_our_format = block && memcmp(block, "\211HDF\r\n\32\n\3\10\10\0", 12) == 0 &&
                             number_at(block + 12, 8) == 0 &&
                             number_at(block + 20, 8) == UINT64_MAX;
    if (tables->has_our_format) {
        tables->file_size = MIN(number_at(block + 28, 8), INT64_MAX);
        return true;
    }
    const bool is_plain = block && memcmp(block, "\211HDF\r\n\32\n\0\0\0\0\0\10\10", 15) == 0 &&
                          number_at(block + 24, 8) == 0;
    tables->file_size = is_plain ? MIN(number_at(block + 40, 8), INT64_MAX) : 0;
    if (is_plain && tables->file_size <= WHOLE_FILE_BYTES)
        view(tables, (struct extent){0, tables->file_size});
    return is_plain;
}

static bool take_message(struct header *header, uint64_t type, const uint8_t *body, size_t size)
{
    size_t own_bytes = 0; /* Up to the end of the one number in which similar tables differ. */
    switch (type) {
    case MESSAGE_NIL:
    case MESSAGE_TIME:
        return true;
    case MESSAGE_CONTINUATION:
        if (size < 16 || header->block_count == MOST_HEADER_BLOCKS)
            return false;
        header->blocks[header->block_count++] =
            (struct extent){number_at(body, 8), number_at(body + 8, 8)};
        return true;
    case MESSAGE_DATASPACE: /* Version 1, rank 1, with a maximum, which is unlimited. */
        if (size < 24 || memcmp(body, "\1\1\1", 3) != 0 || number_at(body + 16, 8) != UINT64_MAX)
            return false;
        header->rows = number_at(body + 8, 8);
        own_bytes = 16;
        break;
    case MESSAGE_LAYOUT: /* Version 3, chunked, by rows and their bytes. */
        if (size < 19 || memcmp(body, "\3\2\2", 3) != 0)
            return false;
        header->tree = number_at(body + 3, 8);
        header->chunk_rows = number_at(body + 11, 4);
        header->row_size = number_at(body + 15, 4);
        own_bytes = 11;
        break;
    case MESSAGE_FILTERS: /* Version 1, one filter. */
        if (size < 10 || memcmp(body, "\1\1", 2) != 0 ||
            number_at(body + 8, 2) != H5Z_FILTER_DEFLATE)
            return false;
        break;
    case MESSAGE_FILL: /* Up to version 2, and with no fill value for lossy coding to keep. */
        if (size < 8 || body[0] > 2 || number_at(body + 4, 4) != 0)
            return false;
        break;
    case MESSAGE_DATATYPE:
        break;
    default:
        return false;
    }
    const bool is_repeated = header->messages & 1U << type;
    header->messages |= 1U << type;
    header->kind += XXH3_64bits_withSeed(body + own_bytes, size - own_bytes, type);
    return !is_repeated;
}

static bool read_header_block(struct plain_tables *tables, struct extent block)
{
    const uint8_t *bytes = block.size <= LARGEST_HEADER_BLOCK ? view(tables, block) : NULL;
    size_t left = block.size;
    while (bytes && left >= MESSAGE_PREFIX_BYTES) {
        const size_t size = number_at(bytes + 2, 2);
        if (size > left - MESSAGE_PREFIX_BYTES || size % 8 != 0 ||
            bytes[4] & MESSAGE_UNUSUAL_FLAGS ||
            !take_message(&tables->header, number_at(bytes, 2), bytes + MESSAGE_PREFIX_BYTES, size))
            return false;
        bytes += MESSAGE_PREFIX_BYTES + size;
        left -= MESSAGE_PREFIX_BYTES + size;
    }
    return left == 0;
}

static bool read_header(struct plain_tables *tables, uint64_t address)
{
    struct header *const header = &tables->header;
    const uint8_t *const prefix =
        tables->file_size ? view(tables, (struct extent){address, HEADER_PREFIX_BYTES}) : NULL;
    if (!prefix || prefix[0] != 1)
        return false;
    *header = (struct header){.blocks = {{address + HEADER_PREFIX_BYTES, number_at(prefix + 8, 4)}},
                              .block_count = 1};
    for (size_t i = 0; i < header->block_count; i++)
        if (!read_header_block(tables, header->blocks[i]))
            return false;
    const uint64_t chunk_size = header->chunk_rows * header->row_size;
    return (header->messages & NEEDED_MESSAGES) == NEEDED_MESSAGES && chunk_size > 0 &&
           chunk_size <= LARGEST_CHUNK && header->rows <= MIN(tables->file_size, UINT32_MAX);
}

static bool read_our_header(struct plain_tables *tables, uint64_t address)
{
    const size_t size = MIN(tables->file_size - address, SINGLE_CHUNK_WINDOW);
    const uint8_t *const bytes = view(tables, (struct extent){address, size});
    struct single_chunk table;
    if (!bytes || !single_chunk_parse(bytes, size, &table))
        return false;
    tables->header = (struct header){.kind = table.kind,
                                     .rows = table.rows,
                                     .chunk_rows = table.rows,
                                     .row_size = table.row_size,
                                     .single_chunk = {table.address, table.stored_size}};
    const uint64_t chunk_size = table.rows * table.row_size;
    return chunk_size <= CHUNK_BYTES_TARGET && table.stored_size <= chunk_size + PROF_MAX_OVERHEAD;
}

bool plain_tables_start(struct plain_tables *tables, uint64_t address, struct plain_table *table)
{
    tables->entry_count = 0;
    tables->can_learn = (tables->has_our_format ? read_our_header : read_header)(tables, address);
    for (size_t i = 0; tables->can_learn && i < tables->known_count; i++)
        if (tables->known[i].kind == tables->header.kind &&
            tables->known[i].row_size == tables->header.row_size) {
            *table = (struct plain_table){tables->known[i].type, tables->header.rows,
                                          tables->header.chunk_rows, tables->known[i].codec};
            tables->can_learn = false;
            return true;
        }
    return false;
}

void plain_tables_learn(struct plain_tables *tables, hid_t type, enum table_codec codec)
{
    if (!tables->can_learn || tables->known_count == MOST_KINDS ||
        H5Tget_size(type) != tables->header.row_size)
        return;
    tables->can_learn = false;
    tables->known[tables->known_count].kind = tables->header.kind;
    tables->known[tables->known_count].row_size = tables->header.row_size;
    tables->known[tables->known_count].codec = codec;
    tables->known[tables->known_count].type = H5Tcopy(type);
    tables->known_count += tables->known[tables->known_count].type >= 0;
}

/* Gives the node's level, or -1 if it is no node of a chunk index. */
static int read_node(struct plain_tables *tables, uint64_t address)
{
    tables->entry_count = 0;
    const uint8_t *bytes = view(
        tables, (struct extent){address, NODE_PREFIX_BYTES + MOST_NODE_ENTRIES * NODE_ENTRY_BYTES});
    if (!bytes || memcmp(bytes, "TREE\1", 5) != 0 || number_at(bytes + 6, 2) > MOST_NODE_ENTRIES)
        return -1;
    const int level = bytes[5];
    const size_t count = number_at(bytes + 6, 2);
    bytes += NODE_PREFIX_BYTES;
    for (size_t i = 0; i < count; i++, bytes += NODE_ENTRY_BYTES)
        tables->entries[i] = (struct node_entry){{number_at(bytes + 24, 8), number_at(bytes, 4)},
                                                 number_at(bytes + 8, 8),
                                                 bytes[4] & 1U};
    tables->entry_count = count;
    return level;
}

/* In the leaf last read, where chunks follow each other without a gap. */
static const struct node_entry *entry_for(const struct plain_tables *tables, uint64_t row)
{
    const uint64_t index = (row - tables->entries[0].row) / tables->header.chunk_rows;
    return index < tables->entry_count && tables->entries[index].row == row
               ? &tables->entries[index]
               : NULL;
}

static const struct node_entry *find_chunk(struct plain_tables *tables, uint64_t row)
{
    const struct node_entry *const entry = entry_for(tables, row);
    if (entry)
        return entry;
    int level = read_node(tables, tables->header.tree);
    for (; level > 0 && tables->entry_count > 0; level--) {
        size_t child = tables->entry_count - 1;
        while (child > 0 && tables->entries[child].row > row)
            child--;
        if (read_node(tables, tables->entries[child].child.address) != level - 1)
            tables->entry_count = 0;
    }
    return entry_for(tables, row);
}

/* Reads the chunks that lie close behind this one along with it. */
static const uint8_t *view_chunk(struct plain_tables *tables, const struct node_entry *entry)
{
    if (entry->child.size > 2 * LARGEST_CHUNK)
        return NULL;
    if (!is_in_window(tables, entry->child)) {
        struct extent run = entry->child;
        for (const struct node_entry *next = entry + 1;
             next < tables->entries + tables->entry_count && next->child.size <= LARGEST_CHUNK &&
             next->child.address - (run.address + run.size) <= LARGEST_GAP;
             next++)
            run.size = next->child.address + next->child.size - run.address;
        view(tables, run);
    }
    return view(tables, entry->child);
}

static bool read_chunk(struct plain_tables *tables, uint64_t row, uint8_t *rows,
                       struct error *error)
{
    const size_t size = tables->header.chunk_rows * tables->header.row_size;
    const bool is_ours = tables->has_our_format;
    const struct node_entry single = {.child = tables->header.single_chunk};
    const struct node_entry *const entry = is_ours ? &single : find_chunk(tables, row);
    const uint8_t *const stored = is_ours ? view(tables, single.child)
                                  : entry ? view_chunk(tables, entry)
                                          : NULL;
    if (!stored)
        return fail(error, "the chunk at row %" PRIu64 " is missing", row);
    if (!entry->is_raw)
        return chunk_decode(tables->chunks, is_ours ? DECODER_PROF : DECODER_DEFLATE, row, stored,
                            entry->child.size, rows, size, error);
    if (entry->child.size != size)
        return fail(error, "row %" PRIu64 ": chunk is damaged (it does not inflate)", row);
    memcpy(rows, stored, size);
    return true;
}

bool plain_tables_read(struct plain_tables *tables, uint64_t first, size_t count, void *rows,
                       struct error *error)
{
    const size_t chunk_rows = tables->header.chunk_rows, row_size = tables->header.row_size;
    for (size_t done = 0, taken = 0; done < count; done += taken) {
        const size_t skipped = (first + done) % chunk_rows;
        uint8_t *const target = (uint8_t *)rows + done * row_size;
        taken = MIN(chunk_rows - skipped, count - done);
        const bool is_whole = taken == chunk_rows;
        if ((!is_whole && !array_reserve(&tables->chunk, chunk_rows * row_size, error)) ||
            !read_chunk(tables, first + done - skipped, is_whole ? target : tables->chunk.items,
                        error))
            return false;
        if (!is_whole)
            memcpy(target, tables->chunk.items + skipped * row_size, taken * row_size);
    }
    return true;
}

struct plain_tables *plain_tables_create(void)
{
    struct plain_tables *const tables = calloc(1, sizeof *tables);
    if (tables && (tables->chunks = chunk_reader_create()))
        return tables;
    free(tables);
    return NULL;
}

void plain_tables_destroy(struct plain_tables *tables)
{
    if (!tables)
        return;
    for (size_t i = 0; i < tables->known_count; i++)
        handle_close(&tables->known[i].type);
    chunk_reader_destroy(tables->chunks);
    array_free(&tables->chunk);
    array_free(&tables->window);
    free(tables);
}
