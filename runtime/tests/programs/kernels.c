// Calls the library as generated code does, with each access of a kernel
// checked.

#include <assert.h>
#include <melior_acc_runtime.h>
#include <openacc.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#define SITE(line, name) "sum.f90:" #line "\0" name
#define CHECKED(place, is_store)                                               \
  (*(__typeof__(&(place)))checked(&(place), sizeof(place), is_store))
#define LOAD(place) CHECKED(place, 0)
#define STORE(place) CHECKED(place, 1)

static const int table[] = {10, 20, 30, 40};
static int declared = 100, undeclared = 1000;
static sem_t gate;

struct Arguments {
  int *a, *copy;
};

__attribute__((constructor)) static void start(void) {
  macc_register_target(MACC_DEVICE_CHECK);
  for (int file = 0; file < 2; file++)
    macc_register_global(SITE(1, "declared"), &declared, sizeof declared,
                         MACC_COPY_IN);
}

static void *checked(const void *address, size_t bytes, int is_store) {
  macc_range valid = macc_check_access(address, bytes, SITE(6, ""), is_store);
  assert(valid.start <= (uintptr_t)address &&
         (uintptr_t)address + bytes <= valid.end);
  return (void *)address;
}

static int *global(int *host) {
  return macc_check_global(host, sizeof *host, NULL);
}

static void add(const void *block) {
  const struct Arguments *arguments = block;
  assert((uintptr_t)block % 64 == 0);
  assert(acc_on_device(acc_device_check) && acc_on_device(acc_device_not_host));
  assert(!acc_on_device(acc_device_host));
  int *a = LOAD(arguments->a), sum = 0;
  macc_range valid = macc_check_access(a + 1, 4, NULL, 1);
  assert(valid.start == (uintptr_t)a && valid.end == (uintptr_t)(a + 4));
  STORE(sum) = LOAD(*global(&declared)) + LOAD(*global(&undeclared)) +
               LOAD(*arguments->copy);
  for (int i = 0; i < 4; i++)
    STORE(a[i]) += LOAD(table[i]) + LOAD(sum);
}

static void use_heap(const void *block) {
  (void)block;
  // More than stay in quarantine.
  for (int round = 0; round < 300; round++) {
    int *grown = macc_check_calloc(2, sizeof(int));
    grown = macc_check_realloc(grown, 400);
    assert(LOAD(grown[1]) == 0 && LOAD(grown[99]) == 0x7f7f7f7f);
    char *aligned = macc_check_aligned_alloc(256, 3), *foreign = malloc(8);
    assert((uintptr_t)aligned % 256 == 0);
    macc_check_adopt(foreign, 8);
    STORE(foreign[7]) = LOAD(aligned[2]);
    macc_check_free(grown);
    macc_check_free(aligned);
    macc_check_free(foreign);
    macc_check_free(malloc(8));
    free(macc_check_malloc(8));
  }
  assert(!macc_check_calloc(SIZE_MAX, 2) && !macc_check_malloc(SIZE_MAX));
}

static void hold(const void *block) {
  (void)block;
  sem_wait(&gate);
}

// The kernel starts only after its data has left the table.
static void queued_region(void) {
  int a[4] = {1, 2, 3, 4}, value = 5;
  uint32_t copy = MACC_COPY_IN | MACC_COPY_OUT;
  sem_init(&gate, 0, 0);
  macc_launch(NULL, 1, &(macc_kernel){NULL, hold}, NULL, 0);
  macc_map(SITE(4, "undeclared"), 1, &undeclared, sizeof undeclared,
           MACC_COPY_IN);
  struct Arguments arguments = {
      macc_map(SITE(3, "a"), 1, a, sizeof a, copy),
      macc_temporary(SITE(4, "value"), 1, &value, sizeof value)};
  macc_launch(SITE(5, ""), 1, &(macc_kernel){"add", add}, &arguments,
              sizeof arguments);
  macc_free_temporary(SITE(4, "value"), 1, arguments.copy);
  macc_unmap(SITE(3, "a"), 1, a, sizeof a, copy);
  macc_unmap(SITE(4, "undeclared"), 1, &undeclared, sizeof undeclared, 0);
  declared = value = 0;
  arguments.a = NULL;
  assert(!acc_async_test(1) && a[3] == 4);
  sem_post(&gate);
  macc_wait(NULL, acc_async_sync, 1);
  assert(a[0] == 1116 && a[3] == 1149);
}

static void sections(void) {
  int a[6] = {1, 1, 1, 1, 1, 1}, *pointer = a;
  int64_t backwards[] = {2, -8};
  int *last =
      macc_map_strided(NULL, acc_async_sync, a + 4, 4, 1, backwards, MACC_ZERO);
  assert(macc_device_address(NULL, a, sizeof a, MACC_PRESENT) == last - 4);
  assert(macc_device_address(NULL, a, 4, MACC_PRESENT | MACC_IF_PRESENT) == a);
  int **device =
      macc_map(NULL, acc_async_sync, &pointer, sizeof pointer, MACC_COPY_IN);
  macc_attach(NULL, acc_async_sync, &pointer, sizeof pointer, NULL, 0);
  assert(*device == a);
  macc_attach(NULL, acc_async_sync, &pointer, sizeof pointer, NULL, sizeof a);
  assert(*device == last - 4);
  macc_unmap(NULL, acc_async_sync, &pointer, sizeof pointer, MACC_COPY_OUT);
  macc_unmap_strided(NULL, acc_async_sync, a + 4, 4, 1, backwards,
                     MACC_COPY_OUT);
  assert(pointer == a && a[2] == 0 && a[3] == 1 && a[4] == 0);
}

static void globals(void) {
  declared = 7;
  macc_shutdown(NULL, MACC_DEVICE_CURRENT, -1);
  macc_set_device(NULL, MACC_DEVICE_HOST, -1);
  assert(!macc_has_separate_memory());
  macc_init(NULL, MACC_DEVICE_CHECK, 0);
  assert(*(int *)acc_deviceptr(&declared) == 7);
  acc_delete_finalize(&declared, sizeof declared);
  macc_unregister_global(&declared);
  assert(acc_is_present(&declared, sizeof declared));
  macc_unregister_global(&declared);
  assert(!acc_is_present(&declared, sizeof declared));
}

int main(void) {
  assert(macc_device_type() == MACC_DEVICE_CHECK && macc_has_separate_memory());
  queued_region();
  macc_launch(NULL, acc_async_sync, &(macc_kernel){"heap", use_heap}, NULL, 0);
  sections();
  globals();
  assert(acc_get_property(0, acc_device_check, acc_property_free_memory) ==
         acc_get_property(0, acc_device_check, acc_property_memory));
  puts("passed");
}
