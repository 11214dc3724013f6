// The parts of programs that mix versions of the ABI. A macro selects each.

#include <stdint.h>
#include <stdio.h>

int ask(void);

#if defined(CURRENT_CODE)
#include <melior_acc_runtime.h>
int ask(void) { return macc_device_type(); }

#elif defined(OTHER_CODE)
// The macro is the symbol that another version has for macc_device_type.
int32_t OTHER_CODE(void);
int ask(void) { return OTHER_CODE(); }

#elif defined(OTHER_LIBRARY)
// The macro is the version of the library that this stands in for.
void macc_register_target(int32_t device_type) { (void)device_type; }
#if OTHER_LIBRARY == 1
int32_t macc_device_type(void) { return 2; }
#else
uint32_t macc_abi_version(void) { return OTHER_LIBRARY; }
#endif

#else
#ifdef MAIN_CALLS_LIBRARY
#include <melior_acc_runtime.h>
#endif
int main(void) {
#ifdef MAIN_CALLS_LIBRARY
  macc_device_type();
#endif
  printf("%d\n", ask());
}
#endif
