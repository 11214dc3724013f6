// Finds atomics on a thread's own stack, and supplies those that OpenCL lacks.
// Values travel as their bits, zero-extended.

uint64_t macc_count_if_inside(uint64_t count, void *address, void *start,
                              uint64_t bytes) {
  return count + ((uintptr_t)address - (uintptr_t)start < bytes);
}

// Defined by the target. Each returns the old value.
uint32_t macc_swap_if_32(void *address, uint32_t expected, uint32_t desired);
uint64_t macc_swap_if_64(void *address, uint64_t expected, uint64_t desired);

uint64_t macc_swap_if(void *address, uint64_t bytes, uint64_t expected,
                      uint64_t desired) {
  if (bytes == 8)
    return macc_swap_if_64(address, expected, desired);
  if (bytes == 4)
    return macc_swap_if_32(address, expected, desired);
  uintptr_t offset = (uintptr_t)address % 4;
  volatile uint32_t *word = (uint32_t *)((char *)address - offset);
  uint32_t shift = offset * 8, mask = ((1u << bytes * 8) - 1) << shift;
  for (uint32_t old = *word;;) {
    if ((old & mask) >> shift != expected)
      return (old & mask) >> shift;
    uint32_t changed = (old & ~mask) | (uint32_t)desired << shift;
    uint32_t seen = macc_swap_if_32((void *)word, old, changed);
    if (seen == old)
      return expected;
    old = seen;
  }
}

// LLVMAtomicRMWBinOp.
enum { XCHG, ADD, SUB, AND, NAND, OR, XOR, MAX, MIN, UMAX, UMIN };
enum { FADD = UMIN + 1, FSUB, FMAX, FMIN, FMAXIMUM = 19, FMINIMUM };

#define COMBINE_FLOATS(NAME, REAL, BITS)                                       \
  static BITS NAME(uint64_t operation, BITS left, BITS right) {                \
    REAL x = BITS_AS(REAL, left), y = BITS_AS(REAL, right);                    \
    if (operation == FADD || operation == FSUB)                                \
      return BITS_AS(BITS, operation == FADD ? x + y : x - y);                 \
    if (x != x || y != y)                                                      \
      return (x != x) == (operation >= FMAXIMUM) ? left : right;               \
    bool wants_larger = operation == FMAX || operation == FMAXIMUM;            \
    /* Of two zeros, the negative one has the larger bits. */                  \
    bool is_larger = x == y ? left < right : x > y;                            \
    return is_larger == wants_larger ? left : right;                           \
  }
COMBINE_FLOATS(combine_floats, float, uint32_t)
COMBINE_FLOATS(combine_doubles, double, uint64_t)

// The compiler adds this to an operation on bf16, which has f16's size.
enum { ON_BF16 = 32 };

static uint16_t combine_shorts(uint64_t operation, uint16_t x, uint16_t y) {
  bool is_bf16 = operation & ON_BF16;
  float left = is_bf16 ? macc_widen_bf16(x) : macc_widen_f16(x);
  float right = is_bf16 ? macc_widen_bf16(y) : macc_widen_f16(y);
  uint32_t bits = combine_floats(operation & ~ON_BF16, BITS_AS(uint32_t, left),
                                 BITS_AS(uint32_t, right));
  float result = BITS_AS(float, bits);
  return is_bf16 ? macc_narrow_bf16(result) : macc_narrow_f16(result);
}

static uint64_t combine(uint64_t operation, uint64_t bytes, uint64_t x,
                        uint64_t y) {
  uint64_t sign = (uint64_t)1 << (bytes * 8 - 1);
  switch (operation) {
  case XCHG:
    return y;
  case ADD:
    return x + y;
  case SUB:
    return x - y;
  case AND:
    return x & y;
  case NAND:
    return ~(x & y);
  case OR:
    return x | y;
  case XOR:
    return x ^ y;
  case MAX:
    return (x ^ sign) > (y ^ sign) ? x : y;
  case MIN:
    return (x ^ sign) < (y ^ sign) ? x : y;
  case UMAX:
    return x > y ? x : y;
  case UMIN:
    return x < y ? x : y;
  default:
    return bytes == 2   ? combine_shorts(operation, x, y)
           : bytes == 4 ? combine_floats(operation, x, y)
                        : combine_doubles(operation, x, y);
  }
}

uint64_t macc_update_atomically(void *address, uint64_t bytes,
                                uint64_t operation, uint64_t operand) {
  uint64_t mask = ~(uint64_t)0 >> (64 - bytes * 8);
  uint64_t old = bytes == 8   ? *(volatile uint64_t *)address
                 : bytes == 4 ? *(volatile uint32_t *)address
                              : 0;
  for (;;) {
    uint64_t desired = combine(operation, bytes, old, operand) & mask;
    uint64_t seen = macc_swap_if(address, bytes, old, desired);
    if (seen == old)
      return old;
    old = seen;
  }
}
