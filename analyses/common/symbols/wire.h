/* The messages of the program tracewell-symbols. Each request begins with its kind.
 *
 *   LOOK_UP   addresses, for the symbol file that the child was given
 *   answer    the sized build id; then for each address a sized name, which is empty if there is
 *             none, and how far past that function's start it lies
 *   DEMANGLE  sized names; further requests may follow
 *   answer    a sized name for each, which is empty if it stays as it is */
#pragma once

enum tw_symbol_request { TW_SYMBOLS_LOOK_UP, TW_SYMBOLS_DEMANGLE };
