/* Ctrl-C. The handler of the stand-alone interpreter sets a hook on the main thread, which raises
   an error at the next instruction. Long work on the CPU watches for that hook to appear. */
#ifndef LC_INTERRUPT_H
#define LC_INTERRUPT_H

#include "binding/runtime/frame.h"

/* The state is on top of the stack. */
void lc_open_interrupts(lua_State *L);
/* As a call begins. A hook that is there already, such as a debugger's, is no interrupt. */
void lc_watch_for_interrupt(lc_frame *frame);
/* Has the hook raise its error now, since it would otherwise raise a second one later. */
void lc_deliver_interrupt(const lc_frame *frame);

#endif
