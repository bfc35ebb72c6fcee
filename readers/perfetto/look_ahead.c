#include "readers/perfetto/decoder.h"
#include "readers/perfetto/packets.h"

void tw_look_ahead(struct tw_perfetto *in,
                   void (*visit)(struct tw_perfetto *in, const struct tw_envelope *packet))
{
    const struct tw_source unreported = { in->source->path, in->source->scratch_folder,
                                          in->source->cancel };
    struct tw_packets *packets = tw_packets_open(&unreported, &in->err);
    struct tw_notes ignored = { 0 };
    struct tw_packet packet;

    while (!in->err.code && tw_packets_next(packets, &packet, &ignored, &in->err) == TW_STEP_ITEM) {
        if (packet.envelope.machine == in->machine)
            visit(in, &packet.envelope);
    }
    tw_notes_free(&ignored);
    tw_packets_close(packets);
}
