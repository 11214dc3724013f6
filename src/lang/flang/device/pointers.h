// Pointer association, and the dynamic types of polymorphic variables. A type
// is the host's address of its description, which is only ever compared.

enum { HAS_ADDENDUM = 1, STRUCT = 42 };

static uint64_t *addendum(const struct descriptor *variable) {
  return (uint64_t *)&variable->dimensions[variable->rank];
}

uint64_t _FortranATypeOf(const struct descriptor *variable) {
  bool is_record = variable->extra & HAS_ADDENDUM && variable->type == STRUCT;
  return is_record ? *addendum(variable) : 0;
}

_Noreturn void _FortranAUnknownType(void) { abort(); }

void _FortranARequireKnownType(uint64_t type, uint64_t is_known) {
  if (type && !is_known)
    abort();
}

bool _FortranASameTypeAs(const struct descriptor *a,
                         const struct descriptor *b) {
  return a->type == b->type && _FortranATypeOf(a) == _FortranATypeOf(b);
}

void _FortranAPointerAssociateScalar(struct descriptor *pointer, char *target) {
  pointer->base = target;
}

void _FortranAPointerAssociate(struct descriptor *pointer,
                               const struct descriptor *target) {
  pointer->base = target->base;
  pointer->element_bytes = target->element_bytes;
  pointer->type = target->type;
  for (int64_t i = 0; i < target->rank; i++)
    pointer->dimensions[i] = target->dimensions[i];
  if (pointer->extra & HAS_ADDENDUM)
    *addendum(pointer) = _FortranATypeOf(target);
}

void _FortranAPointerNullifyDerived(struct descriptor *pointer, char *type,
                                    int32_t, int32_t) {
  pointer->base = NULL;
  pointer->type = STRUCT;
  *addendum(pointer) = (uintptr_t)type;
}

bool _FortranAPointerIsAssociatedWith(const struct descriptor *pointer,
                                      const struct descriptor *target) {
  if (!target)
    return pointer->base;
  bool is_same = pointer->base && pointer->base == target->base &&
                 pointer->rank == target->rank && element_count(target);
  for (int64_t i = 0; is_same && i < pointer->rank; i++) {
    int64_t extent = pointer->dimensions[i].extent;
    is_same = extent == target->dimensions[i].extent &&
              (extent == 1 ||
               pointer->dimensions[i].stride == target->dimensions[i].stride);
  }
  return is_same;
}
