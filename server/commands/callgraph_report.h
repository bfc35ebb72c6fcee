/* What the command `callgraph` prints. */
#pragma once

#include "analyses/compare/judgement.h"
#include "server/cli/report.h"

struct tw_graph_form {
    struct tw_report_form report;
    bool folded, pprof;
    int64_t max_nodes;
};

void tw_print_graph_warnings(const struct tw_graph *graph);

TW_NODISCARD bool tw_print_graph(const struct tw_graph *graph, struct tw_graph_form form,
                                 struct tw_error *err);

/* `verdicts` is NULL if there is no threshold. */
TW_NODISCARD bool tw_print_comparison(const struct tw_comparison *comparison,
                                      const enum tw_verdict *verdicts, struct tw_graph_form form,
                                      struct tw_error *err);

/* Sums the verdicts up on standard error. */
void tw_print_verdicts(const struct tw_judgement *judgement);
