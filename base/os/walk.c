#include "base/os/walk.h"

#include <ftw.h>

enum { OPEN_FOLDERS = 8 };

struct walk {
    tw_walk_visit *visit;
    void *context;
    struct tw_error *err;
};

/* nftw() passes no context of its own. */
static _Thread_local const struct walk *current;

static int visit_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)place;
    return !current->visit(current->context, path, type == FTW_NS ? NULL : status, current->err);
}

bool tw_walk(const char *root, tw_walk_visit *visit, void *context, struct tw_error *err)
{
    const struct walk *outer = current;
    const struct walk walk = { visit, context, err };

    current = &walk;
    int result = nftw(root, visit_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);

    current = outer;
    return result < 0 ? tw_fail_errno(err, TW_ERR_IO, "cannot read '%.350s'", root) : result == 0;
}
