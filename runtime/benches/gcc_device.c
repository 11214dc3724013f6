// A plugin that gives GCC 12's libgomp one device with separate memory, so that
// it keeps its present table. The benchmark launches nothing and uses no queue.

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// libgomp refuses a plugin that lacks an entry point, even one it never calls.
#define UNUSED(name)                                                           \
  void GOMP_OFFLOAD_##name(void) { abort(); }
#define ANSWER(type, name, value)                                              \
  type GOMP_OFFLOAD_##name(void) { return value; }

enum { RUNS_HOST_CODE = 1 << 1, SUPPORTS_OPENACC = 1 << 3, TYPE_NVIDIA = 5 };

// clang-format off
ANSWER(unsigned, version, 1)
ANSWER(const char *, get_name, "nvptx")
ANSWER(int, get_type, TYPE_NVIDIA)
ANSWER(unsigned, get_caps, RUNS_HOST_CODE | SUPPORTS_OPENACC)
ANSWER(int, get_num_devices, 1)
ANSWER(bool, init_device, true)
ANSWER(bool, fini_device, true)
ANSWER(void *, openacc_create_thread_data, NULL)
ANSWER(bool, openacc_destroy_thread_data, true)

UNUSED(load_image)
UNUSED(unload_image)
UNUSED(dev2host)
UNUSED(openacc_exec)
UNUSED(openacc_get_property)
UNUSED(openacc_async_construct)
UNUSED(openacc_async_destruct)
UNUSED(openacc_async_test)
UNUSED(openacc_async_synchronize)
UNUSED(openacc_async_serialize)
UNUSED(openacc_async_queue_callback)
UNUSED(openacc_async_exec)
UNUSED(openacc_async_dev2host)
UNUSED(openacc_async_host2dev)
// clang-format on

void *GOMP_OFFLOAD_alloc(int device, size_t bytes) { return malloc(bytes); }

bool GOMP_OFFLOAD_free(int device, void *address) {
  free(address);
  return true;
}

bool GOMP_OFFLOAD_host2dev(int device, void *to, const void *from,
                           size_t bytes) {
  memcpy(to, from, bytes);
  return true;
}
