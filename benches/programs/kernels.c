// The loops of kernels.mlir and kernels.f90, in C with OpenMP. For each pair of
// forms, checks that both give the same, and prints a name and two times.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Every kernel reads x and updates y.
typedef void Kernel(int n, double *x, double *y);

static void saxpy(int n, double *x, double *y) {
#pragma omp parallel for simd
  for (long i = 0; i < n; i++)
    y[i] = 2.5 * x[i] + y[i];
}

static void dot(int n, double *x, double *y) {
  double total = 0;
#pragma omp parallel for simd reduction(+ : total)
  for (long i = 0; i < n; i++)
    total += x[i] * y[i];
  y[0] = total;
}

// With `collapse(2)` clang's code is slower, so this is that form's peer too.
static void jacobi(int n, double *x, double *y) {
  double change = 0;
#pragma omp parallel for reduction(max : change) firstprivate(n, x, y)
  for (long i = 1; i < n - 1; i++) {
#pragma omp simd reduction(max : change)
    for (long j = 1; j < n - 1; j++) {
      double mean = (x[(i - 1) * n + j] + x[(i + 1) * n + j] +
                     x[i * n + j - 1] + x[i * n + j + 1]) *
                    0.25;
      change = fmax(change, fabs(mean - x[i * n + j]));
      y[i * n + j] = mean;
    }
  }
  y[0] = change;
}

static void matmul(int n, double *x, double *y) {
#pragma omp parallel for firstprivate(n, x, y)
  for (long i = 0; i < n; i++)
    for (long k = 0; k < n; k++) {
      double factor = x[i * n + k];
#pragma omp simd
      for (long j = 0; j < n; j++)
        y[i * n + j] += factor * x[k * n + j];
    }
}

// The optimizer would remove a region that holds nothing at all.
static void empty(int n, double *x, double *y) {
#pragma omp parallel
  __asm__ volatile("");
}

// MLIR passes a memref as two pointers, an offset, the sizes and the strides.
#define VECTOR_TYPES double *, double *, long, long, long
#define VECTOR(data) data, data, 0, n, 1
#define MATRIX_TYPES VECTOR_TYPES, long, long
#define MATRIX(data) data, data, 0, n, n, n, 1
#define FROM_MLIR(name, SHAPE)                                                 \
  void acc_##name(long, SHAPE##_TYPES, SHAPE##_TYPES);                         \
  static void mlir_##name(int n, double *x, double *y) {                       \
    acc_##name(n, SHAPE(x), SHAPE(y));                                         \
  }

FROM_MLIR(saxpy, VECTOR)
FROM_MLIR(dot, VECTOR)
FROM_MLIR(jacobi, MATRIX)
FROM_MLIR(collapsed, MATRIX)
FROM_MLIR(matmul, MATRIX)

Kernel loop_saxpy, loop_dot, loop_jacobi, loop_collapsed, loop_matmul;
Kernel plain_saxpy, plain_dot, plain_jacobi, plain_matmul;
Kernel array_saxpy, array_dot, array_jacobi, array_matmul;
Kernel loop_empty;

enum { SIDE = 500, LENGTH = SIDE * SIDE, ROUNDS = 41 };
static double x[LENGTH], y[LENGTH], expected[LENGTH];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

// The kernel is volatile so that C's is not specialized for a constant n.
static double run(Kernel *volatile kernel, int n, int calls) {
  for (long i = 0; i < LENGTH; i++)
    x[i] = i % 7, y[i] = i % 5;
  double start = now();
  while (calls--)
    kernel(n, x, y);
  return now() - start;
}

typedef struct {
  double ours, theirs;
} Pair;

static int order(const void *left, const void *right) {
  const Pair *first = left, *second = right;
  double difference =
      first->ours / first->theirs - second->ours / second->theirs;
  return (difference > 0) - (difference < 0);
}

// Prints the pair of times, for one call, whose ratio is the median.
static void compare(const char *name, const char *form, Kernel *ours,
                    Kernel *theirs, int n, int calls) {
  Pair pairs[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    pairs[round].theirs = run(theirs, n, calls) / calls;
    memcpy(expected, y, sizeof y);
    pairs[round].ours = run(ours, n, calls) / calls;
    if (memcmp(expected, y, sizeof y)) {
      fprintf(stderr, "%s %s: the results differ\n", name, form);
      exit(1);
    }
  }
  qsort(pairs, ROUNDS, sizeof *pairs, order);
  Pair median = pairs[ROUNDS / 2];
  printf("%s %s;%.12f;%.12f\n", name, form, median.ours, median.theirs);
}

#define WITH_C(name, kernel, peer, n, calls)                                   \
  compare(name, "from MLIR, against C", mlir_##kernel, peer, n, calls);        \
  compare(name, "from Fortran, against C", loop_##kernel, peer, n, calls)

#define IN_ALL_FORMS(name, kernel, n, calls)                                   \
  WITH_C(name, kernel, kernel, n, calls);                                      \
  compare(name, "as plain loops, against `parallel loop`", plain_##kernel,     \
          loop_##kernel, n, calls);                                            \
  compare(name, "as array syntax, against `parallel loop`", array_##kernel,    \
          loop_##kernel, n, calls)

int main(void) {
  IN_ALL_FORMS("saxpy", saxpy, LENGTH, 20);
  IN_ALL_FORMS("dot", dot, LENGTH, 20);
  IN_ALL_FORMS("Jacobi", jacobi, SIDE, 20);
  WITH_C("collapsed Jacobi", collapsed, jacobi, SIDE, 20);
  IN_ALL_FORMS("matmul", matmul, SIDE, 1);
  compare("an empty region", "against OpenMP's", loop_empty, empty, 0, 2000);
}
