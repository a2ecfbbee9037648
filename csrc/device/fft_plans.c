#include "device/fft_plans.h"

typedef struct lc_plan {
  lc_counted counted;
  lc_device *device;
  lc_transform transform;
  void *code;
  size_t scratch_bytes;
} lc_plan;

static void destroy(lc_counted *counted) {
  lc_plan *plan = (lc_plan *)counted;
  plan->device->backend->unplan(plan->device->self, plan->code);
  free(plan);
}

static lc_plan *new_plan(lc_device *device, const lc_transform *transform) {
  lc_plan *plan = lc_new(lc_error_of(device), 1, sizeof *plan);
  if (!plan) return NULL;
  *plan = (lc_plan){{1, destroy}, device, *transform};
  plan->code = device->backend->plan(device->self, transform, &plan->scratch_bytes);
  if (plan->code) return plan;
  free(plan);
  return NULL;
}

static bool serves(const lc_plan *plan, const lc_transform *transform) {
  return plan && memcmp(&plan->transform, transform, sizeof *transform) == 0;
}

bool lc_use_plan(lc_device *device, const lc_transform *transform, lc_command *command) {
  lc_plan **plans = device->plans;
  int place = 0;
  while (place < LC_MOST_PLANS - 1 && !serves(plans[place], transform)) place++;
  lc_plan *plan = plans[place];
  if (!serves(plan, transform)) {
    if (!(plan = new_plan(device, transform))) return false;
    lc_counted_drop((lc_counted *)plans[place]);
  }
  for (; place > 0; place--) plans[place] = plans[place - 1];
  plans[0] = plan;
  command->code = plan->code;
  command->code_owner = &plan->counted;
  command->scratch_bytes = plan->scratch_bytes;
  return true;
}

bool lc_drop_plans(lc_device *device, int kept) {
  bool had_more = device->plans[kept] != NULL;
  for (int place = kept; place < LC_MOST_PLANS; place++) {
    lc_counted_drop((lc_counted *)device->plans[place]);
    device->plans[place] = NULL;
  }
  return had_more;
}
