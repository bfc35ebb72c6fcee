/* Reads the input in each format of spans, and then takes it as the records of one request. */
#include "analyses/spans/assemble.h"
#include "analyses/spans/critical_path.h"
#include "readers/spans/reader.h"
#include "tests/fuzz/harness.h"

enum { RECORD_BYTES = 6, MAX_RECORDS = 200 };

/* Few ids and services, so that they repeat and form cycles. */
static struct tw_span record_of(const uint8_t *bytes)
{
    static const char ids[] = "0123456789abcdef";

    return (struct tw_span){ .id = { &ids[bytes[0] % 16], 1 },
                             .parent_id = { &ids[bytes[0] / 16], bytes[1] & 1 },
                             .start_ns = bytes[2] * 4,
                             .end_ns = bytes[2] * 4 + bytes[3],
                             .service = bytes[1] >> 6,
                             .flags = (bytes[4] | bytes[5] << 8) & TW_SPAN_RECORDED_FLAGS };
}

static void check_path(const struct tw_span *root)
{
    tw_span_steps steps = { 0 };
    struct tw_error err;
    int64_t at_ns = root->start_ns;

    tw_require(tw_span_critical_path(root, &steps, &err));
    for (size_t i = 0; i < steps.count; i++) {
        tw_require(steps.items[i].range.start_ns == at_ns && steps.items[i].span < root->size);
        at_ns = steps.items[i].range.end_ns;
    }
    tw_require(at_ns == root->end_ns);
    free(steps.items);
}

static void fuzz_request(const uint8_t *data, size_t size)
{
    struct tw_assembler assembler = { 0 };
    struct tw_error err;

    for (size_t i = 0; i < TW_MIN(size / RECORD_BYTES, MAX_RECORDS); i++)
        tw_require(tw_array_push(&assembler.records, record_of(data + i * RECORD_BYTES)));
    tw_require(tw_assemble(&assembler, &err));
    for (size_t i = 0; i < assembler.spans.count; i++) {
        const struct tw_span *span = &assembler.spans.items[i];

        tw_require(span->parent == TW_NO_SPAN || span->parent < i);
        tw_require(span->self_ns >= 0 && span->self_ns <= tw_span_length(span));
        check_path(span);
    }
    tw_assembler_free(&assembler);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    tw_fuzz_file(&tw_otlp_protobuf_reader, data, size);
    tw_fuzz_file(&tw_otlp_json_reader, data, size);
    tw_fuzz_file(&tw_jaeger_reader, data, size);
    tw_fuzz_file(&tw_zipkin_reader, data, size);
    fuzz_request(data, size);
    return 0;
}
