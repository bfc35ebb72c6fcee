/* The messages of the program tracewell-symbols. Each request begins with its kind.
 *
 *   LOOK_UP   for the symbol file that the child was given: whether it is a perf-PID.map; whether
 *             the trace is perf's; where the kernel's code began; and places, each with its kind
 *             and, unless that is TW_PLACE_NONE, a number
 *   answer    the sized build id; whether it is a listing that is no kernel's; then for each place
 *             a sized name, which is empty if there is none, and how far into that function it lies
 *   DEMANGLE  sized names; further requests may follow
 *   answer    a sized name for each, which is empty if it stays as it is */
#pragma once

enum tw_symbol_request { TW_SYMBOLS_LOOK_UP, TW_SYMBOLS_DEMANGLE };

enum tw_place_kind {
    TW_PLACE_NONE, /* It is in another object. */
    TW_PLACE_ADDRESS,
    TW_PLACE_FILE_OFFSET,
    TW_PLACE_KERNEL_ADDRESS,
};
