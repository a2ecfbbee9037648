#include "fusion/hooks.h"

#include "fusion/graph_recording.h"
#include "fusion/overwrite.h"
#include "fusion/window.h"

const lc_hooks lc_program_hooks = {
    .prepare_read = lc_prepare_read,
    .prepare_write = lc_prepare_write,
    .perform_pending = lc_perform_pending,
    .still_needs = lc_still_needs,
    .record = lc_graph_record,
    .open_device = lc_open_pending,
    .close_device = lc_close_pending,
};
