/* Findings on GPUs: idle time, exposed communication, and a rank that keeps the others waiting. */
#pragma once

#include "analyses/common/causes/finder.h"

extern const struct tw_finder tw_gpu_finder;
