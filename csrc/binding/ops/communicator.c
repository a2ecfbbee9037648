/* What lua/cuda/groups/ builds communicators from. That checks the arguments. */
#include "binding/args/read_argument.h"
#include "binding/openers.h"

static int rank_at(lua_State *L, int index) { return (int)lua_tointeger(L, index) - 1; }

static int join(lc_frame *frame) {
  lua_State *L = frame->L;
  lc_handle *handle = lc_push_handle(frame, LC_COMMUNICATOR);
  lc_communicator *group = handle ? handle->group = lc_new(frame->error, 1, sizeof *group) : NULL;
  if (!group) return LC_FAILED;
  group->member =
      (lc_membership){rank_at(L, 1), rank_at(L, 2), (int)lua_tointeger(L, 3), lua_tonumber(L, 4)};
  lc_rendezvous where = {lua_tostring(L, 5), (int)lua_tointeger(L, 6), (int)lua_tointeger(L, 7),
                         lua_tointeger(L, 8)};
  return lc_results(group->member.size == 1 || lc_group_join(group, frame->context, &where), 1);
}

static const lc_communicator *get_group(lc_frame *frame) {
  const lc_handle *handle = lc_get_handle(frame, 1);
  lc_communicator *group = handle ? handle->group : NULL;
  if (!group) return NULL;
  group->thread = pthread_self();
  if (group->code || !group->device) return group;
  lc_fail(frame->error, "the communicator has left its group, since the process is exiting");
  return NULL;
}

/* Its rank, local rank and size, and its device unless it is a group of one. */
static int membership(lc_frame *frame) {
  const lc_communicator *group = get_group(frame);
  if (!group) return LC_FAILED;
  lua_pushinteger(frame->L, group->member.rank + 1);
  lua_pushinteger(frame->L, lc_max(group->member.local_rank + 1, 1));
  lua_pushinteger(frame->L, group->member.size);
  lua_pushstring(frame->L, group->device ? group->device->name : NULL);
  return 4;
}

static int combine(lc_frame *frame) {
#define NAME(id, name) name,
  static const char *const kinds[] = {LC_COLLECTIVES(NAME) NULL}, *const combinations[] = {
                                                                      LC_COMBINATIONS(NAME) NULL};
  lua_State *L = frame->L;
  lc_collective how = {(enum lc_collective_kind)luaL_checkoption(L, 4, NULL, kinds),
                       (enum lc_combination)luaL_checkoption(L, 5, "sum", combinations),
                       rank_at(L, 6)};
  const lc_communicator *group = get_group(frame);
  const lc_array *out = group ? lc_get_array(frame, 2) : NULL,
                 *in = out ? lc_get_array(frame, 3) : NULL;
  return lc_results(in && lc_combine(group, how, out, in), 0);
}

/* (communicator, array, rank); the variant receives. */
static int message(lc_frame *frame) {
  const lc_communicator *group = get_group(frame);
  const lc_array *array = group ? lc_get_array(frame, 2) : NULL;
  return lc_results(array && (frame->function->row.variant ? lc_receive_message : lc_send_message)(
                                 group, array, rank_at(frame->L, 3)),
                    0);
}

void lc_open_groups(lua_State *L) {
  static const lc_definition functions[] = {
      {"core.join(rank: count, local_rank?: count, size: count, timeout: number, host?: string, "
       "port?: count, port_count?: count, job?: integer)",
       join},
      {"core.membership(c: communicator)", membership},
      {"core.combine(c: communicator, out: dense, a: dense, kind: string, combination?: string, "
       "root?: count)",
       combine},
      {"core.send_message(c: communicator, a: dense, rank: count)", message},
      {"core.receive_message(c: communicator, a: dense, rank: count)", message, true},
  };
  LC_DEFINE(L, functions);
}
