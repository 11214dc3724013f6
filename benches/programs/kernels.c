// The loops of kernels.mlir, in C with OpenMP. Checks that both give the same,
// and prints each kernel's name with the median seconds of ours and of C's.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Every kernel reads x and updates y.
typedef void Kernel(long n, double *x, double *y);

static void saxpy(long n, double *x, double *y) {
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    y[i] = 2.5 * x[i] + y[i];
}

static void dot(long n, double *x, double *y) {
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (long i = 0; i < n; i++)
    total += x[i] * y[i];
  y[0] = total;
}

static void jacobi(long n, double *x, double *y) {
#pragma omp parallel for
  for (long i = 1; i < n - 1; i++)
    for (long j = 1; j < n - 1; j++)
      y[i * n + j] = (x[(i - 1) * n + j] + x[(i + 1) * n + j] +
                      x[i * n + j - 1] + x[i * n + j + 1]) *
                     0.25;
}

static void matmul(long n, double *x, double *y) {
#pragma omp parallel for
  for (long i = 0; i < n; i++)
    for (long k = 0; k < n; k++) {
      double factor = x[i * n + k];
      for (long j = 0; j < n; j++)
        y[i * n + j] += factor * x[k * n + j];
    }
}

// MLIR passes a memref as two pointers, an offset, the sizes and the strides.
#define VECTOR_TYPES double *, double *, long, long, long
#define VECTOR(data) data, data, 0, n, 1
#define MATRIX_TYPES VECTOR_TYPES, long, long
#define MATRIX(data) data, data, 0, n, n, n, 1
#define OURS(name, SHAPE)                                                      \
  void acc_##name(long, SHAPE##_TYPES, SHAPE##_TYPES);                         \
  static void our_##name(long n, double *x, double *y) {                       \
    acc_##name(n, SHAPE(x), SHAPE(y));                                         \
  }

OURS(saxpy, VECTOR)
OURS(dot, VECTOR)
OURS(jacobi, MATRIX)
OURS(matmul, MATRIX)

enum { SIDE = 500, LENGTH = SIDE * SIDE, ROUNDS = 100 };
static double x[LENGTH], y[LENGTH], expected[LENGTH];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

// The kernel is volatile so that C's is not specialized for a constant n.
static double run(Kernel *volatile kernel, long n, int calls) {
  for (long i = 0; i < LENGTH; i++)
    x[i] = i % 7, y[i] = i % 5;
  double start = now();
  while (calls--)
    kernel(n, x, y);
  return now() - start;
}

static int order(const void *left, const void *right) {
  return (*(double *)left > *(double *)right) -
         (*(double *)left < *(double *)right);
}

// With threads, the best time is a matter of luck.
static double median(double *times) {
  qsort(times, ROUNDS, sizeof *times, order);
  return times[ROUNDS / 2];
}

static int compare(const char *name, Kernel *ours, Kernel *theirs, long n,
                   int calls) {
  double our_times[ROUNDS], their_times[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    their_times[round] = run(theirs, n, calls);
    memcpy(expected, y, sizeof y);
    our_times[round] = run(ours, n, calls);
    if (memcmp(expected, y, sizeof y))
      return fprintf(stderr, "%s gives another result than C\n", name);
  }
  printf("%s %.9f %.9f\n", name, median(our_times), median(their_times));
  return 0;
}

int main(void) {
  return compare("saxpy", our_saxpy, saxpy, LENGTH, 100) ||
         compare("dot", our_dot, dot, LENGTH, 100) ||
         compare("Jacobi", our_jacobi, jacobi, SIDE, 100) ||
         compare("matmul", our_matmul, matmul, SIDE, 1);
}
