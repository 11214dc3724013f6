// An object whose kernels call other files' routines calls this. Only acc-build
// links it in, so a link that would leave them without device code fails.
__attribute__((visibility("hidden"))) void macc_link_with_acc_build(void) {}
