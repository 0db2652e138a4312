/*
 * The filter callback, which encodes or decodes one chunk. HDF5 hands it the bytes and the
 * dataset's cd_values, and nothing else. The result goes into a new buffer from HDF5's allocator,
 * so on any failure the caller's buffer stays as it was.
 */
#include "plugins/hdf5/callbacks.h"
#include "plugins/hdf5/parameters.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct call {
    const struct prof_host *host;
    bool is_optional;
    size_t value_count;
    const unsigned *values;
    const void *input;
    size_t input_size;
    void *output;
    size_t output_capacity;
    size_t output_size;
};

struct prof_codec *prof_host_codec_create(const struct prof_host *host)
{
    const char *const cpu = getenv("H5PROF_CPU");
    const struct prof_allocator allocator = prof_host_allocator(host);
    return prof_codec_create(&allocator, cpu && strcmp(cpu, "portable") == 0 ? PROF_CPU_PORTABLE
                                                                             : PROF_CPU_BEST);
}

static bool allocate_output(struct call *call, size_t capacity)
{
    call->output_capacity = capacity;
    call->output = call->host->H5allocate_memory(capacity, false);
    return call->output != NULL;
}

static enum prof_status encode(struct prof_codec *codec, struct call *call)
{
    struct prof_request request;
    if (!prof_read_request(call->value_count, call->values, &request) || call->input_size == 0)
        return PROF_ERROR_ARGUMENT;
    /*
     * Without set_local, nobody has seen whether another compressor lies beside us, and that could
     * make HDF5 keep a stale filter mask. It skips an optional filter that fails, which is safe.
     */
    if (call->is_optional && call->value_count <= PROF_USER_VALUES)
        return PROF_ERROR_ARGUMENT;
    if (call->input_size > PROF_MAX_CHUNK_SIZE)
        return PROF_ERROR_TOO_LARGE;
    /* The decoder would refuse such a chunk, so it must not be written. */
    const uint32_t declared = prof_read_chunk_size(call->value_count, call->values);
    if (declared != 0 && declared != call->input_size)
        return PROF_ERROR_WRONG_SIZE;

    /*
     * HDF5 creates a dataset without asking an optional filter, if that is not loaded or the type
     * has a variable length. The values may then describe the floats of another dataset, whose
     * creation list was reused. So loss needs a mandatory filter, as set_local makes it.
     */
    if (call->is_optional)
        request.bound = 0;
    struct prof_hinted_element element;
    const struct prof_layout layout = prof_read_layout(
        call->value_count, call->values, (uint32_t)call->input_size, request.bound, &element);
    if (!allocate_output(call, call->input_size + PROF_MAX_OVERHEAD))
        return PROF_ERROR_MEMORY;
    return prof_encode(codec, &layout, call->input, call->input_size, call->output,
                       &call->output_size);
}

static enum prof_status decode(struct prof_codec *codec, struct call *call)
{
    /*
     * Before 2.0, HDF5 reads a whole chunk from our buffer, however short that is. So the decoder
     * is asked for the size that the dataset declares, and refuses a chunk of any other.
     */
    call->output_size = prof_read_chunk_size(call->value_count, call->values);
    const enum prof_status status =
        call->output_size ? PROF_OK
                          : prof_decoded_size(call->input, call->input_size, &call->output_size);
    if (status != PROF_OK)
        return status;
    if (!allocate_output(call, call->output_size))
        return PROF_ERROR_MEMORY;
    return prof_decode(codec, call->input, call->input_size, call->output, call->output_size);
}

static void report(const struct prof_host *host, enum prof_status status)
{
    prof_host_report(host, prof_status_text(status));
    /* HDF5 1.14 drops what a filter reports, so a user can ask to be told directly. */
    if (getenv("H5PROF_DEBUG"))
        fprintf(stderr, "h5prof: %s\n", prof_status_text(status));
}

size_t prof_filter(const struct prof_host *host, unsigned flags, size_t value_count,
                   const unsigned *values, size_t size, size_t *capacity, void **buffer)
{
    struct call call = {.host = host,
                        .is_optional = flags & H5Z_FLAG_OPTIONAL,
                        .value_count = value_count,
                        .values = values,
                        .input = *buffer,
                        .input_size = size};
    struct prof_codec *const codec = prof_host_codec_create(host);
    enum prof_status status = PROF_ERROR_MEMORY;
    if (codec)
        status = flags & H5Z_FLAG_REVERSE ? decode(codec, &call) : encode(codec, &call);
    prof_codec_destroy(codec);
    if (status != PROF_OK) {
        if (call.output)
            host->H5free_memory(call.output);
        report(host, status);
        return 0;
    }
    host->H5free_memory(*buffer);
    *buffer = call.output;
    *capacity = call.output_capacity;
    return call.output_size;
}
