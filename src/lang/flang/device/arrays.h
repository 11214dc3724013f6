// The intrinsics that Flang leaves to its library, and the stacks in which
// FORALL, WHERE and vector subscripts keep what they have evaluated.

// Scaling by the largest element keeps the squares in range.
#define FLANG_NORM(REAL, F, KIND)                                              \
  REAL _FortranANorm2_##KIND(struct descriptor *array, char *, int32_t,        \
                             int32_t) {                                        \
    int64_t count = element_count(array);                                      \
    REAL largest = 0, sum = 0;                                                 \
    for (int64_t i = 0; i < count; i++) {                                      \
      REAL size = __builtin_fabs##F(*(REAL *)element(array, i));               \
      largest = size > largest || size != size ? size : largest;               \
    }                                                                          \
    if (largest == 0 || largest - largest != 0)                                \
      return largest;                                                          \
    for (int64_t i = 0; i < count; i++) {                                      \
      REAL share = *(REAL *)element(array, i) / largest;                       \
      sum += share * share;                                                    \
    }                                                                          \
    return largest * __builtin_sqrt##F(sum);                                   \
  }
FLANG_NORM(float, f, 4)
FLANG_NORM(double, , 8)

void _FortranASpread(struct descriptor *result, struct descriptor *source,
                     int32_t dimension, int64_t copies, char *, int32_t) {
  uint64_t bytes = result->element_bytes = source->element_bytes;
  // `inner` elements lie between two copies of one.
  int64_t inner = 1, count = 1;
  for (int64_t i = 0; i < result->rank; i++) {
    int64_t extent = i == dimension - 1
                         ? copies
                         : source->dimensions[i - (i >= dimension)].extent;
    result->dimensions[i].lower = 1;
    result->dimensions[i].extent = extent > 0 ? extent : 0;
    result->dimensions[i].stride = count * bytes;
    count *= result->dimensions[i].extent;
    inner = i < dimension - 1 ? count : inner;
  }
  result->base = malloc(count * bytes);
  for (int64_t i = 0; i < count; i++)
    memcpy(result->base + i * bytes,
           element(source, i % inner + i / (inner * copies) * inner), bytes);
}

struct stack {
  struct descriptor **entries;
  uint64_t count;
};

static uint64_t descriptor_bytes(const struct descriptor *array) {
  return sizeof *array + array->rank * sizeof *array->dimensions;
}

struct stack *_FortranACreateDescriptorStack(char *, int32_t) {
  struct stack *stack = malloc(sizeof *stack);
  stack->entries = NULL;
  stack->count = 0;
  return stack;
}

void _FortranAPushDescriptor(struct stack *stack, struct descriptor *array) {
  uint64_t count = stack->count++;
  if (!(count & (count - 1)))
    stack->entries =
        realloc(stack->entries, (2 * count + 1) * sizeof *stack->entries);
  stack->entries[count] = malloc(descriptor_bytes(array));
  memcpy(stack->entries[count], array, descriptor_bytes(array));
}

void _FortranADescriptorAt(struct stack *stack, uint64_t index,
                           struct descriptor *result) {
  struct descriptor *entry = stack->entries[index];
  memcpy(result, entry, descriptor_bytes(entry));
}

void _FortranADestroyDescriptorStack(struct stack *stack) {
  while (stack->count)
    free(stack->entries[--stack->count]);
  free(stack->entries);
  free(stack);
}

struct stack *_FortranACreateValueStack(char *file, int32_t line) {
  return _FortranACreateDescriptorStack(file, line);
}

void _FortranAPushValue(struct stack *stack, struct descriptor *value) {
  _FortranAPushDescriptor(stack, value);
  _FortranACopyInAssign(stack->entries[stack->count - 1], value, NULL, 0);
}

void _FortranAValueAt(struct stack *stack, uint64_t index,
                      struct descriptor *result) {
  _FortranADescriptorAt(stack, index, result);
}

void _FortranADestroyValueStack(struct stack *stack) {
  for (uint64_t i = stack->count; i-- > 0;)
    free(stack->entries[i]->base);
  _FortranADestroyDescriptorStack(stack);
}
