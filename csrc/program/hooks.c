#include "program/hooks.h"

#include "program/defer.h"
#include "program/graph.h"

const lc_hooks lc_program_hooks = {
    .prepare_read = lc_prepare_read,
    .prepare_write = lc_prepare_write,
    .forget_expression = lc_forget_expression,
    .record = lc_graph_record,
    .close_device = lc_fuser_close,
};
