// Linked into a program that is built for the `check` device.
#include "melior_acc_runtime.h"

__attribute__((constructor(101))) static void register_check(void) {
  macc_register_target(MACC_DEVICE_CHECK);
}
