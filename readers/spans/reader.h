/* Distributed spans. Each span is one event of the kind TW_EVENT_SPAN. */
#pragma once

#include "readers/common/reader.h"

extern const struct tw_reader_class tw_otlp_protobuf_reader, tw_otlp_json_reader, tw_jaeger_reader,
    tw_zipkin_reader;
