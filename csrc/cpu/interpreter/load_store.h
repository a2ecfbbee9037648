/* Between an operand's memory and the contiguous values of a tile. */
#ifndef LC_LOAD_STORE_H
#define LC_LOAD_STORE_H

#include "cpu/interpreter/machine.h"

/* The operand's own memory, if the whole tile is contiguous there. It has no breakpoints. */
char *lc_in_place(const lc_operand *operand, const lc_tile *tile);
/* Whether the tile lies in one row, and one piece of that. Its elements are then `step` apart. */
bool lc_is_one_piece(const lc_machine *machine, const lc_operand *operand, const lc_tile *tile,
                     int64_t *offset, int64_t *step);
/* Stores if the operand is written, and else loads, or gives its indices. */
void lc_transfer_tile(const lc_machine *machine, const lc_operand *operand, const lc_tile *tile,
                      char *values);
void lc_load_by_row(const lc_command *command, const lc_operand *operand, const lc_tile *tile,
                    char *out);
void lc_gather(const lc_machine *machine, const lc_step *step, const lc_tile *tile,
               const int64_t *indices, char *out);
void lc_scatter(const lc_machine *machine, const lc_step *step, const lc_tile *tile,
                const char *values);
void lc_draw_tile(const lc_machine *machine, const lc_step *step, const lc_tile *tile, char *out);
void lc_repeat_each(char *to, const void *values, int64_t count, int64_t times, int width);

#endif
