// Makes the mistake that the argument names.

#include <melior_acc_runtime.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SITE(line, name) "bad.f90:" #line "\0" name

static const char *mistake;
static const int constant = 1;
static int a[1024];

static int is(const char *name) { return !strcmp(mistake, name); }

static void stray(const void *block) {
  char *address = *(char *const *)block;
  if (is("heap-past"))
    address = (char *)macc_check_malloc(8) + 8;
  if (is("heap-freed") || is("heap-twice"))
    macc_check_free(address = macc_check_malloc(8));
  if (is("heap-twice") || is("heap-mapped"))
    macc_check_free(address);
  // Adopting does not excuse the host address of mapped data.
  if (is("mapped-host"))
    macc_check_adopt(address, 4);
  macc_check_access(address, 4, SITE(6, "x"), 1);
}

static void store(int queue, const void *address) {
  macc_launch(SITE(5, ""), queue, &(macc_kernel){"stray", stray}, &address,
              sizeof address);
}

int main(int count, char **arguments) {
  mistake = arguments[count - 1];
  puts("started");
  if (!is("no-code"))
    macc_register_target(MACC_DEVICE_CHECK);
  int local = 0, sync = acc_async_sync;
  char *device = macc_map(SITE(3, "a"), sync, a, 16, 0);

  if (is("absent"))
    macc_map(SITE(4, "b"), sync, &local, 4, MACC_PRESENT);
  if (is("partly"))
    macc_map(SITE(4, "b"), sync, a, 20, 0);
  if (is("large"))
    macc_map(SITE(4, "b"), sync, malloc(4096), 4096, 0);
  if (is("update"))
    acc_update_self(&local, 4);
  if (is("memcpy"))
    acc_memcpy_to_device(device, a, 17);
  if (is("queue"))
    acc_wait(-9);
  if (is("number"))
    acc_set_device_num(1, acc_device_check);
  if (is("type"))
    acc_set_device_type(acc_device_radeon);
  if (is("freed"))
    macc_unmap(SITE(4, "a"), sync, a, 16, 0);

  // This handler runs on the failing queue's own thread.
  if (is("queued"))
    atexit(acc_wait_all);
  for (int queue = 0; queue < (is("threads") ? 8 : is("queued")); queue++)
    store(queue, device + 16);
  acc_wait_all();

  const struct {
    const char *mistake;
    const void *address;
  } strays[] = {{"past", device + 16},
                {"before", device - 4000},
                {"straddle", device + 13},
                {"mapped-host", a + 1},
                {"host", a + 500},
                {"caller", &local},
                {"null", NULL},
                {"poison", *(void **)device},
                {"constant", &constant},
                {"buffer", (char *)acc_malloc(8) + 8}};
  for (size_t i = 0; i < sizeof strays / sizeof *strays; i++)
    if (is(strays[i].mistake))
      store(sync, strays[i].address);
  store(sync, device);
}
