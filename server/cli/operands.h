/* The traces that a command's operands stand for: a folder that is no trace itself, or an archive
 * of several, stands for those in it. */
#pragma once

#include "analyses/engine/engine.h"

/* Zeroed, it is empty. */
struct tw_operand_traces {
    tw_words paths;
    /* One for each path, to show: the same, but "runs.tar/a.json" for one in an archive. */
    tw_words names;
    TW_ARRAY(char *) texts;
    TW_ARRAY(int) locks; /* They keep what was unpacked. */
};

/* One warning on standard error tells of the files that an operand's listing leaves out; see
 * tw_find_traces(), also for `lists_suspects`. Free `traces` whatever the result, once they are
 * indexed. */
TW_NODISCARD bool tw_operands_expand(const char *data_folder, const tw_words *operands,
                                     bool lists_suspects, struct tw_operand_traces *traces,
                                     struct tw_error *err);
void tw_operand_traces_free(struct tw_operand_traces *traces);

/* Puts a trace's name in the place of its path in the message. */
void tw_operand_reword(const char *name, const char *path, struct tw_error *err);
