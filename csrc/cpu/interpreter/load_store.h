/* Between an operand's memory and the contiguous values of a tile. */
#ifndef LC_LOAD_STORE_H
#define LC_LOAD_STORE_H

#include "cpu/interpreter/machine.h"

/* The operand's own memory, if the whole tile is contiguous there, or is one element of it. */
char *lc_in_place(const lc_machine *machine, const lc_operand *operand, const lc_tile *tile);
const char *lc_only_element(const lc_machine *machine, const lc_operand *operand,
                            const lc_tile *tile);

/* Stores if the operand is written, and else loads. */
void lc_transfer_tile(const lc_machine *machine, const lc_operand *operand, const lc_tile *tile,
                      char *values);
/* Loads past breakpoints, or gives the indices themselves. The values may be left where they are.
 */
const char *lc_follow_pieces(const lc_machine *machine, const lc_operand *operand,
                             const lc_tile *tile, char *out);
void lc_load_by_row(const lc_command *command, const lc_operand *operand, const lc_tile *tile,
                    char *out);
void lc_gather(const lc_machine *machine, const lc_step *step, const lc_tile *tile,
               const int64_t *indices, char *out);
void lc_repeat_each(char *to, const void *values, int64_t count, int64_t times, int width);

#endif
