// Prints the processor time, in nanoseconds, of one empty data region. With
// -fopenacc it is GCC's region, and without it the calls that ours becomes.
// Usage: regions MAPPINGS 1|4 same|random

#include <assert.h>
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LENGTH = 8, BYTES = LENGTH * sizeof(double), REGIONS = 200000 };

#ifdef _OPENACC
static void register_target(void) {}

static void region_of_one(double *a) {
#pragma acc data present(a[0 : LENGTH])
  __asm__ volatile("");
}

static void region_of_four(double *a, double *b, double *c, double *d) {
#pragma acc data present(a[0 : LENGTH], b[0 : LENGTH], c[0 : LENGTH],          \
                         d[0 : LENGTH])
  __asm__ volatile("");
}
#else
#include <melior_acc_runtime.h>

static void register_target(void) { macc_register_target(MACC_DEVICE_CHECK); }

static void region(int count, double **arrays) {
  static const char site[] = "regions.c:1\0a";
  for (int i = 0; i < count; i++)
    macc_map(site, acc_async_sync, arrays[i], BYTES, MACC_PRESENT);
  for (int i = 0; i < count; i++)
    macc_unmap(site, acc_async_sync, arrays[i], BYTES, MACC_PRESENT);
}

static void region_of_one(double *a) { region(1, &a); }

static void region_of_four(double *a, double *b, double *c, double *d) {
  region(4, (double *[]){a, b, c, d});
}
#endif

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int count, char **arguments) {
  assert(count == 4);
  size_t mappings = atoi(arguments[1]);
  int arrays = atoi(arguments[2]), is_random = !strcmp(arguments[3], "random");
  register_target();
  double *data = calloc(mappings, BYTES);
  for (size_t i = 0; i < mappings; i++)
    assert(acc_copyin(data + i * LENGTH, BYTES) != data + i * LENGTH);

  // One array from each quarter, so that the four differ.
  size_t quarter = mappings / 4;
  double *(*chosen)[4] = malloc(REGIONS * sizeof *chosen);
  for (int i = 0; i < REGIONS; i++)
    for (int j = 0; j < 4; j++)
      chosen[i][j] =
          data +
          (j * quarter + (is_random ? rand() % quarter : quarter / 2)) * LENGTH;

  double start = now();
  for (int i = 0; i < REGIONS; i++)
    if (arrays == 1)
      region_of_one(chosen[i][0]);
    else
      region_of_four(chosen[i][0], chosen[i][1], chosen[i][2], chosen[i][3]);
  printf("%f\n", (now() - start) / REGIONS);
}
