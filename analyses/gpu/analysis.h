/* The GPU analysis, of traces from PyTorch's profiler on CUDA and ROCm: see docs/views/gpu.md. */
#pragma once

#include "analyses/engine/analysis.h"

extern const struct tw_analysis_class tw_gpu_analysis;
