// Stands in for NVIDIA's driver, and asserts what its manual demands of
// callers. Work on a stream happens only when it is synchronized, so a missing
// wait shows. FAIL names a call that fails, and each call that is slow on a GPU
// is logged.
#include <assert.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_PTX = 218, FAULT = 700 };
enum { MEMORY = 64 << 20, MOST_THREADS = 768, MOST_WORK = 256 };

struct stream {
  int count;
  // With no `from`, it adds `bytes` to the number at `to`.
  struct work {
    void *to, *from;
    size_t bytes;
  } work[MOST_WORK];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local void *current;
static int is_initialized, context, fault;
static size_t used;

static int fails(const char *call) {
  return getenv("FAIL") && strcmp(getenv("FAIL"), call) == 0;
}
#define FAIL_WITH(code)                                                        \
  if (fails(__func__))                                                         \
  return code
#define IN_CONTEXT                                                             \
  assert(current == &context);                                                 \
  if (fault)                                                                   \
  return fault

int cuInit(unsigned flags) {
  FAIL_WITH(NO_DEVICE);
  assert(flags == 0);
  is_initialized = 1;
  return 0;
}
int cuGetErrorName(int error, const char **name) {
  *name = error == FAULT ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "CUDA_ERROR_OTHER";
  return 0;
}
int cuGetErrorString(int error, const char **text) {
  *text = error == NO_DEVICE ? "no device" : "it went wrong";
  return 0;
}
int cuDriverGetVersion(int *version) {
  *version = fails(__func__) ? 10020 : 12040;
  return 0;
}
int cuDeviceGet(int *device, int number) {
  assert(is_initialized && number == 0);
  *device = 0;
  return 0;
}
int cuDeviceGetName(char *name, int length, int) {
  snprintf(name, length, "Stand-in");
  return 0;
}
int cuDeviceTotalMem_v2(size_t *bytes, int) {
  *bytes = MEMORY;
  return 0;
}
int cuDevicePrimaryCtxRetain(void **result, int) {
  *result = &context;
  return 0;
}
int cuCtxSetCurrent(void *chosen) {
  current = chosen;
  return 0;
}

int cuMemGetInfo_v2(size_t *free, size_t *total) {
  IN_CONTEXT;
  *free = MEMORY - used, *total = MEMORY;
  return 0;
}
int cuMemAlloc_v2(char **address, size_t bytes) {
  IN_CONTEXT;
  assert(bytes != 0);
  if (bytes > MEMORY - used)
    return OUT_OF_MEMORY;
  puts("allocate");
  size_t *block = aligned_alloc(256, (bytes + 511) / 256 * 256);
  used += *block = bytes;
  *address = (char *)block + 256;
  return 0;
}
int cuMemFree_v2(char *address) {
  IN_CONTEXT;
  puts("free");
  used -= *(size_t *)(address - 256);
  free(address - 256);
  return 0;
}

int cuStreamCreate(struct stream **stream, unsigned) {
  IN_CONTEXT;
  *stream = calloc(1, sizeof **stream);
  return 0;
}
static int push(struct stream *stream, void *to, void *from, size_t bytes) {
  pthread_mutex_lock(&lock);
  assert(stream->count < MOST_WORK);
  stream->work[stream->count++] = (struct work){to, from, bytes};
  pthread_mutex_unlock(&lock);
  return 0;
}
int cuStreamSynchronize(struct stream *stream) {
  IN_CONTEXT;
  pthread_mutex_lock(&lock);
  for (struct work *one = stream->work; stream->count; one++, stream->count--) {
    if (!one->to)
      fault = FAULT;
    else if (one->from)
      memcpy(one->to, one->from, one->bytes);
    else
      *(int64_t *)one->to += one->bytes;
  }
  pthread_mutex_unlock(&lock);
  return fault;
}
int cuMemcpyAsync(void *to, void *from, size_t bytes, struct stream *stream) {
  IN_CONTEXT;
  FAIL_WITH(1);
  return push(stream, to, from, bytes);
}
int cuMemsetD8Async(void *to, char value, size_t bytes, struct stream *stream) {
  IN_CONTEXT;
  static char zeros[64];
  assert(value == 0 && bytes <= sizeof zeros);
  return push(stream, to, zeros, bytes);
}

int cuModuleLoadDataEx(void **module, char *text, unsigned count, int *options,
                       void **values) {
  IN_CONTEXT;
  const int error_log = 5, error_log_bytes = 6;
  assert(count == 2 && options[0] == error_log);
  assert(options[1] == error_log_bytes && strcmp(text, "some PTX") == 0);
  snprintf(values[0], (size_t)values[1], "line 1\nis bad");
  FAIL_WITH(INVALID_PTX);
  puts("load");
  *module = &context;
  return 0;
}
int cuModuleGetFunction(void **function, void *module, const char *name) {
  IN_CONTEXT;
  assert(module == &context && strncmp(name, "count", 5) == 0);
  *function = &context;
  return 0;
}
int cuFuncGetAttribute(int *value, int attribute, void *) {
  IN_CONTEXT;
  assert(attribute == 0);
  *value = MOST_THREADS;
  return 0;
}

// Each kernel adds its number of threads to what its last word points to.
int cuLaunchKernel(void *, unsigned gangs, unsigned y, unsigned z,
                   unsigned threads, unsigned j, unsigned k, unsigned shared,
                   struct stream *stream, void **parameters, void **extra) {
  IN_CONTEXT;
  FAIL_WITH(701);
  assert(y * z * j * k == 1 && !shared && !parameters);
  assert(gangs >= 1 && threads >= 1 && threads <= MOST_THREADS);
  assert(extra[0] == (void *)1 && extra[2] == (void *)2 && !extra[4]);
  uint64_t *words = extra[1];
  assert(*(size_t *)extra[3] == 32 && words[1] == gangs && words[2] == threads);
  return push(stream, (void *)words[3], NULL, (size_t)gangs * threads);
}
