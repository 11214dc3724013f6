// Core IR utilities that the C API leaves out.
#include "context.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/SymbolTable.h"

using namespace mlir;

// An operation's own attribute names are interned already, which saves a trip
// through the context's locked uniquer.
static StringAttr attributeName(OperationName op, StringRef name) {
  for (StringAttr known : op.getAttributeNames())
    if (known.getValue() == name)
      return known;
  return StringAttr::get(op.getContext(), name);
}

MlirOperation maccOperationCreate(const MaccPosition *position,
                                  const MaccOperationParts *parts) {
  Location location = unwrap(position->location);
  auto name = RegisteredOperationName::lookup(unwrap(parts->name),
                                              location.getContext());
  if (!name)
    return {};
  SmallVector<Value> operands;
  SmallVector<Type> results;
  SmallVector<Block *> successors;
  Operation *op = Operation::create(
      location, *name, unwrapList(parts->resultCount, parts->results, results),
      unwrapList(parts->operandCount, parts->operands, operands),
      NamedAttrList(), nullptr,
      unwrapList(parts->successorCount, parts->successors, successors),
      parts->regionCount);
  for (const MaccAttribute &attribute :
       ArrayRef(parts->attributes, parts->attributeCount))
    op->setAttr(attributeName(*name, unwrap(attribute.name)),
                unwrap(attribute.value));
  maccOperationMove(wrap(op), position);
  return wrap(op);
}

MlirOperation maccOperationPrevious(MlirOperation op) {
  return wrap(unwrap(op)->getBlock() ? unwrap(op)->getPrevNode() : nullptr);
}

MlirOperation maccBlockLastOperation(MlirBlock block) {
  return wrap(unwrap(block)->empty() ? nullptr : &unwrap(block)->back());
}

MlirOperation maccRegionParentOperation(MlirRegion region) {
  return wrap(unwrap(region)->getParentOp());
}

void maccOperationMove(MlirOperation op, const MaccPosition *position) {
  unwrap(op)->remove();
  unwrap(position->block)
      ->getOperations()
      .insert(macc::iteratorOf(*position), unwrap(op));
}

void maccOperationErase(MlirOperation op) {
  unwrap(op)->dropAllUses();
  unwrap(op)->erase();
}

void maccRegionDropReferences(MlirRegion region) {
  unwrap(region)->dropAllReferences();
}

bool maccValueDominates(MlirValue value, MlirOperation op) {
  return DominanceInfo().properlyDominates(unwrap(value), unwrap(op));
}

void maccRegionClone(MlirRegion source, MlirRegion emptyTarget) {
  IRMapping mapping;
  unwrap(source)->cloneInto(unwrap(emptyTarget), mapping);
}

bool maccOperationVerifyOwnInvariants(MlirOperation op) {
  return succeeded(unwrap(op)->getName().verifyInvariants(unwrap(op)));
}

bool maccOperationVerifyRegionInvariants(MlirOperation op) {
  return succeeded(unwrap(op)->getName().verifyRegionInvariants(unwrap(op)));
}

bool maccRegionsAreEquivalent(MlirRegion first, MlirRegion second) {
  return OperationEquivalence::isRegionEquivalentTo(
      unwrap(first), unwrap(second),
      OperationEquivalence::IgnoreLocations |
          OperationEquivalence::IgnoreProperties);
}

bool maccOperationsHaveEqualProperties(MlirOperation first,
                                       MlirOperation second) {
  OpaqueProperties properties = unwrap(first)->getPropertiesStorage();
  return !properties || unwrap(first)->getName().compareOpProperties(
                            properties, unwrap(second)->getPropertiesStorage());
}

MlirOperation maccSymbolLookup(MlirOperation table, MlirAttribute name) {
  return wrap(SymbolTable::lookupSymbolIn(unwrap(table),
                                          cast<StringAttr>(unwrap(name))));
}

bool maccOperationHasTrait(MlirOperation handle, MaccTrait trait) {
  Operation *op = unwrap(handle);
  switch (trait) {
  case MaccTraitConstant:
    return op->hasTrait<OpTrait::ConstantLike>();
  case MaccTraitTerminator:
    return op->hasTrait<OpTrait::IsTerminator>();
  case MaccTraitMayBeTerminator:
    return op->mightHaveTrait<OpTrait::IsTerminator>();
  case MaccTraitNoTerminator:
    return op->mightHaveTrait<OpTrait::NoTerminator>();
  case MaccTraitIsolated:
    return op->hasTrait<OpTrait::IsIsolatedFromAbove>();
  case MaccTraitSymbolTable:
    return op->hasTrait<OpTrait::SymbolTable>();
  case MaccTraitAllocationScope:
    return op->hasTrait<OpTrait::AutomaticAllocationScope>();
  }
  return false;
}

void maccOperationReplaceTypes(MlirOperation op,
                               MlirType (*replace)(MlirType, void *),
                               void *userData) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Type type) -> std::optional<Type> {
    if (Type replacement = unwrap(replace(wrap(type), userData)))
      return replacement;
    return std::nullopt;
  });
  replacer.recursivelyReplaceElementsIn(unwrap(op), /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

void maccEmitDiagnostic(MlirLocation location, MaccSeverity severity,
                        MlirStringRef text) {
  if (severity == MaccError)
    emitError(unwrap(location)) << unwrap(text);
  else
    emitRemark(unwrap(location)) << unwrap(text);
}

MlirLocation maccLocationFindFile(MlirLocation location) {
  auto file = unwrap(location)->findInstanceOf<FileLineColRange>();
  return file ? wrap(Location(file)) : MlirLocation{};
}

MlirStringRef maccTypeName(MlirType type) {
  return wrap(unwrap(type).getAbstractType().getName());
}

MaccMemRefParts maccMemRefParts(MlirType handle) {
  auto type = dyn_cast<MemRefType>(unwrap(handle));
  if (!type)
    return {};
  ArrayRef<int64_t> shape = type.getShape();
  return {wrap(type.getElementType()), shape.data(), shape.size()};
}
