#include "api/routes/service.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/os/pool.h"

bool tw_get_health(struct tw_handler_context *handler, struct tw_error *err)
{
    (void)err;
    tw_json_raw(handler->json, NULL, TW_STR("{\"status\":\"UP\"}"));
    return true;
}

bool tw_get_identifier(struct tw_handler_context *handler, struct tw_error *err)
{
    struct tw_json *json = handler->json;
    struct utsname system;

    if (uname(&system) != 0)
        return tw_fail_errno(err, TW_ERR_IO, "cannot identify the system");
    tw_json_begin_object(json, NULL);
    tw_json_text(json, "productId", "tracewell");
    tw_json_text(json, "launcherName", "tracewell");
    tw_json_text(json, "version", TW_VERSION);
    tw_json_text(json, "tspVersion", "0.6.0");
    tw_json_text(json, "os", system.sysname);
    tw_json_text(json, "osArch", system.machine);
    tw_json_text(json, "osVersion", system.release);
    tw_json_int(json, "cpuCount", tw_processor_count());
    tw_json_int(json, "maxMemory", (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    tw_json_end_object(json);
    return true;
}
