/* The findings as a table for editors, in which each row can select its range. */
#pragma once

#include "analyses/engine/output.h"

extern const struct tw_output_class tw_findings_output;
