/* A graph is a kept list of commands, with the buffers that they use. */
#ifndef LC_GRAPH_RECORDING_H
#define LC_GRAPH_RECORDING_H

#include "array/array.h"

typedef struct lc_graph lc_graph;

/* From begin to end, every command goes to the graph instead of its device. */
lc_graph *lc_graph_begin(lc_context *context);
bool lc_graph_record(lc_graph *graph, lc_device *device, lc_command *command);
bool lc_graph_end(lc_graph *graph);
/* The generator that recorded draws count on. Until a seed is recorded it counts from `base`, a
   pair that each replay sets to the context's own. */
lc_generator *lc_graph_generator(lc_graph *graph, lc_device *device, const lc_array **base);
void lc_graph_seed(lc_graph *graph, uint64_t seed);

/* The buffers that it reads or writes, from 0, and then null. */
const lc_buffer *lc_graph_buffer(const lc_graph *graph, size_t index);

bool lc_graph_replay(lc_graph *graph);
/* Also ends a recording. Takes null too. */
void lc_graph_close(lc_graph *graph);

#endif
