// Linked into a program that is built for the device type TARGET.
#include "melior_acc_runtime.h"

__attribute__((constructor(101))) static void register_target(void) {
  macc_register_target(TARGET);
}
