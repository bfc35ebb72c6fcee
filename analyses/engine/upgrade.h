/* Makes a current event store of a released one whose source is gone. The blocks of version 2 are
 * encoded as today's, but its readers told less of some events. */
#pragma once

#include "analyses/engine/job.h"
#include "analyses/engine/provenance.h"

/* Imports TW_OLD_EVENTS_FILE into its own cleared folder, and then removes it. A damaged block is
 * left out with a warning, and the old file is then kept. */
TW_NODISCARD bool tw_upgrade_events(const struct tw_index_job *job,
                                    const struct tw_provenance *provenance, struct tw_error *err);
