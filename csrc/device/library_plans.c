#include "device/library_plans.h"

#define MOST_FOURIER_PLANS 16
#define MOST_NETWORK_PLANS 1024

typedef struct lc_plan {
  lc_counted counted;
  struct lc_plan *older;
  lc_device *device;
  lc_routine routine;
  void *code;
  size_t scratch_bytes;
} lc_plan;

static void destroy(lc_counted *counted) {
  lc_plan *plan = (lc_plan *)counted;
  if (plan->code) plan->device->backend->unplan(plan->device->self, &plan->routine, plan->code);
  free(plan);
}

static lc_plan *new_plan(lc_device *device, const lc_routine *routine) {
  lc_plan *plan = lc_new(lc_error_of(device), 1, sizeof *plan);
  if (!plan) return NULL;
  *plan = (lc_plan){{1, destroy}, NULL, device, *routine};
  if (device->backend->plan(device->self, routine, &plan->code, &plan->scratch_bytes)) return plan;
  free(plan);
  return NULL;
}

static bool keep_latest(lc_plan **list, int kept) {
  for (; *list && kept > 0; kept--) list = &(*list)->older;
  bool had_more = *list != NULL;
  for (lc_plan *plan; (plan = *list); lc_counted_drop(&plan->counted)) *list = plan->older;
  return had_more;
}

bool lc_use_plan(lc_device *device, const lc_routine *routine, lc_command *command) {
  bool is_fourier = routine->kind == LC_FOURIER;
  lc_plan **list = is_fourier ? &device->fourier_plans : &device->network_plans, **place = list;
  while (*place && memcmp(&(*place)->routine, routine, sizeof *routine) != 0) // NOLINT: no padding
    place = &(*place)->older;
  lc_plan *plan = *place;
  if (plan) *place = plan->older;
  else if (!(plan = new_plan(device, routine))) return false;
  else keep_latest(list, (is_fourier ? MOST_FOURIER_PLANS : MOST_NETWORK_PLANS) - 1);
  plan->older = *list;
  *list = plan;
  command->code = plan->code;
  command->code_owner = &plan->counted;
  command->scratch_bytes = plan->scratch_bytes;
  return true;
}

bool lc_drop_plans(lc_device *device, int kept) {
  return keep_latest(&device->fourier_plans, kept);
}

void lc_close_plans(lc_device *device) {
  keep_latest(&device->fourier_plans, 0);
  keep_latest(&device->network_plans, 0);
}
