// Runs the kernels of primitives.mlir. An argument picks a failure instead.
#include <assert.h>
#include <openacc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define MEMREF double *, double *, long, long, long
#define DESCRIBE(address) address, address, 0, COUNT, 1
void launch_triad(long queue, long gangs, long threads, MEMREF, float, MEMREF);
void launch_sum(long queue, long gangs, long threads, long, double *, double *);
void launch_atomics(long queue, long gangs, long threads, void *);
void launch_large(long queue, long bytes, uint64_t *);

enum { COUNT = 10007, SYNC = acc_async_sync };
static double a[COUNT], b[COUNT];

static void check_launch_sizes_and_queues(void) {
  for (int i = 0; i < COUNT; i++)
    a[i] = 1, b[i] = i;
  double *x = acc_copyin(a, sizeof a), *y = acc_copyin(b, sizeof b);
  launch_triad(SYNC, 7, 33, DESCRIBE(x), 1, DESCRIBE(y));
  launch_triad(SYNC, -5, 0, DESCRIBE(x), 1, DESCRIBE(y));
  for (int i = 0; i < 100; i++)
    launch_triad(1, 7, 33, DESCRIBE(x), 0.5, DESCRIBE(y));
  acc_wait_async(1, 2);
  launch_triad(2, 2, 100000, DESCRIBE(x), 1, DESCRIBE(y));
  acc_copyout_async(a, sizeof a, 2);
  acc_wait(2);
  for (int i = 0; i < COUNT; i++)
    assert(a[i] == 1 + 53.0 * i);

  double total = 0;
  launch_sum(SYNC, 5, 1 << 20, COUNT, y, acc_copyin(&total, sizeof total));
  acc_copyout(&total, sizeof total);
  assert(total == COUNT * (COUNT - 1) / 2);
}

static void check_atomics(void) {
  struct {
    int64_t sum, swapped;
    int32_t largest;
    float difference;
    uint16_t shorts;
    uint8_t untouched, bytes;
    float largest_real;
  } all = {.largest = -1, .untouched = 7}, *holder = &all;
  acc_copyin(&all, sizeof all);
  void *on_device = acc_copyin(&holder, sizeof holder);
  acc_attach((void **)&holder);
  launch_atomics(SYNC, 9, 50, on_device);
  acc_copyout(&all, sizeof all);
  const int n = 450, sum = n * (n - 1) / 2;
  assert(all.sum == sum && all.swapped == n * n && all.largest == n - 1);
  assert(all.difference == -sum && all.largest_real == n - 1);
  assert(all.shorts == sum % 65536 && all.bytes == 3 * n % 256);
  assert(all.untouched == 7);
}

static void check_heap(long bytes) {
  uint64_t result = 0;
  launch_large(3, bytes, acc_copyin(&result, sizeof result));
  acc_copyout_async(&result, sizeof result, 3);
  acc_wait_all();
  assert(result == 0x0101010101010101);
}

int main(int count, char **arguments) {
  if (count == 1) {
    check_launch_sizes_and_queues();
    check_atomics();
    check_heap(100000);
  } else if (strcmp(arguments[1], "heap") == 0) {
    check_heap(1L << 40);
  } else {
    double *nowhere = (double *)64;
    int queue = strcmp(arguments[1], "queued") == 0 ? 1 : SYNC;
    launch_triad(queue, 1, 1, DESCRIBE(nowhere), 1, DESCRIBE(nowhere));
    acc_wait_all();
  }
  puts("done");
}
