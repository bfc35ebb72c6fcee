/* Tells a data folder from a newer version before anything in it is changed. */
#pragma once

#include "base/error.h"

#define TW_CATALOG_FILE "catalog.sqlite"

/* Fails with TW_ERR_UNSUPPORTED if the catalog is newer than this build's, or TW_ERR_CORRUPT if it
 * is another application's database, and leaves it and its log as they are. A catalog that is
 * missing or unreadable passes: opening it says what is wrong. */
TW_NODISCARD bool tw_check_catalog_version(const char *path, struct tw_error *err);
