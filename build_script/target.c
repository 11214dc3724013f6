// Linked into a program that is built for the device type TARGET.
#include "melior_acc_runtime.h"

__attribute__((constructor(101))) static void register_target(void) {
  macc_register_target(TARGET);
}

// An object whose kernels call other files' routines calls this, so that a link
// that would leave them without device code fails.
#ifdef LINKS_DEVICE_CODE
__attribute__((weak)) void macc_link_with_acc_build_and_acc_targets(void) {}
#endif
