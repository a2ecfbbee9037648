#include "fusion/plans/planned_program.h"

#include <stdlib.h>

#include "device/queue.h"
#include "fusion/cone.h"

/* Storing it redirects the uses that bypass it, unless it has died, which no plan can know. */
static bool is_read_past(const lc_expression *member, int count) {
  for (const lc_link *link = member->bypasses.next; link != &member->bypasses; link = link->next)
    if (LC_MEMBER(lc_use, bypass, link)->reader->place < count) return true;
  return false;
}

static lc_origin origin_of(const lc_window_key *key, const lc_operand *operand,
                           const lc_expression *writer) {
  if (writer)
    return (lc_origin){LC_OF_TARGET, (int16_t)writer->place,
                       .offset = operand->offset - writer->target->offset};
  int16_t place = 0;
  if (!operand->buffer) return (lc_origin){LC_FIXED};
  while (key->bindings[place].buffer != operand->buffer) place++;
  return (lc_origin){LC_OF_BINDING, place, .offset = operand->offset - key->bindings[place].base};
}

static lc_planned_program *keep(const lc_window_key *key, const lc_cone *cone,
                                const lc_lowered *lowered, size_t *bytes) {
  const lc_command *command = &lowered->command;
  const lc_program *program = &command->as.program;
  for (int i = 0; i < cone->count; i++)
    if (is_read_past(cone->members[i], key->count)) return NULL;
  int origins = command->count + program->constant_count + program->detail_count;
  size_t parts = sizeof(lc_planned_program) + (size_t)origins * sizeof(lc_origin),
         members = parts + lc_parts_bytes(command),
         size = members + (size_t)cone->count * sizeof(lc_planned_member);
  lc_planned_program *kept = malloc(size);
  if (!kept) return NULL;
  *bytes += size;
  *kept = (lc_planned_program){NULL, lc_copy_command(command, (char *)kept + parts), cone->count,
                               (lc_planned_member *)((char *)kept + members)};
  for (int i = 0; i < cone->count; i++) {
    const lc_expression *member = cone->members[i];
    kept->members[i] = (lc_planned_member){(uint8_t)member->place, member->kept, member->expected,
                                           member->target || member->result->has_memory};
  }
  lc_origin *origin = kept->origins;
  for (int i = 0; i < command->count; i++)
    *origin++ = origin_of(key, &command->operands[i], lowered->writers[i]);
  for (int i = 0; i < program->constant_count; i++) {
    const lc_use *use = lowered->numbers[i];
    *origin++ = use ? (lc_origin){LC_OF_EXPRESSION, (int16_t)use->reader->place,
                                  (int16_t)(use - use->reader->in)}
                    : (lc_origin){LC_FIXED};
  }
  for (int i = 0; i < program->detail_count; i++)
    *origin++ = (lc_origin){LC_OF_EXPRESSION, (int16_t)lowered->detailed[i]->place};
  return kept;
}

void lc_note_program(lc_plan_draft *draft, const lc_cone *cone, const lc_lowered *lowered) {
  if (!draft || draft->is_spoiled) return;
  *draft->end = cone ? keep(draft->key, cone, lowered, &draft->bytes) : NULL;
  if (*draft->end) draft->end = &(*draft->end)->next;
  else draft->is_spoiled = true;
}

void lc_free_programs(lc_planned_program *first) {
  for (lc_planned_program *next; first; first = next) {
    next = first->next;
    free(first);
  }
}

static bool is_stored_alike(lc_expression *member, lc_planned_member was) {
  if (was.kept) return member->kept || lc_keep(member);
  if (!(member->expected = was.expected) || lc_is_required(member)) return true;
  if (was.stored && member->runs > 0) lc_buffer_allocate(member->result);
  return member->result->has_memory == was.stored;
}

static void bind_operand(lc_operand *operand, lc_origin origin, const lc_window_key *key,
                         const lc_pending *pending) {
  if (origin.kind == LC_OF_BINDING) {
    operand->buffer = key->bindings[origin.place].buffer;
    operand->offset = key->bindings[origin.place].base + origin.offset;
  } else if (origin.kind == LC_OF_TARGET) {
    const lc_operand *target = pending->window[origin.place]->target;
    operand->buffer = target->buffer;
    operand->data = target->data;
    operand->offset = target->offset + origin.offset;
  }
}

bool lc_rebind(lc_planned_program *planned, const lc_window_key *key, lc_pending *pending) {
  lc_command *command = &planned->command;
  const lc_program *program = &command->as.program;
  for (int i = 0; i < planned->member_count; i++) {
    lc_expression *member = pending->window[planned->members[i].place];
    if (is_read_past(member, key->count) || !is_stored_alike(member, planned->members[i]))
      return false;
  }
  const lc_origin *origin = planned->origins;
  for (int i = 0; i < command->count; i++)
    bind_operand(&command->operands[i], *origin++, key, pending);
  for (int i = 0; i < program->constant_count; i++, origin++)
    if (origin->kind != LC_FIXED)
      ((lc_scalar *)program->constants)[i] =
          lc_constant_of(&pending->window[origin->place]->in[origin->input].operand);
  for (int i = 0; i < program->detail_count; i++)
    ((lc_detail *)program->details)[i] = lc_detail_of(pending->window[origin++->place]);
  if (command->rows) command->index = (command->rows = key->rows)->index;
  command->urgent = command->awaited = false;
  return !lc_would_lag(pending->window[planned->members->place]->device, command);
}

bool lc_run_again(lc_planned_program *planned, lc_pending *pending) {
  lc_expression *members[LC_WINDOW];
  for (int i = 0; i < planned->member_count; i++)
    members[i] = pending->window[planned->members[i].place];
  return lc_run_members(pending->window[planned->members->place]->device, members,
                        planned->member_count, &planned->command);
}
