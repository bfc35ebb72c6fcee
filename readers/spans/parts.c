#include "readers/spans/parts.h"

#include "base/text/json_scanner.h"

#define READ_BYTES TW_KIB(256)

bool tw_splitter_fill(struct tw_splitter *splitter, size_t size, struct tw_error *err)
{
    struct tw_str ahead = tw_splitter_ahead(splitter);

    splitter->is_drained |= !splitter->input;
    if (ahead.size >= size || splitter->is_drained)
        return true;
    size_t wanted = TW_MAX(size - ahead.size, READ_BYTES);

    if (ahead.size)
        memmove(splitter->window.data, ahead.data, ahead.size);
    splitter->window.size = ahead.size;
    splitter->window_offset += splitter->at;
    splitter->at = 0;
    if (!tw_input_read(splitter->input, wanted, &splitter->window, err))
        return false;
    splitter->is_drained = splitter->window.size < ahead.size + wanted;
    return tw_scanner_pad(&splitter->window, err);
}
