// Flang's dialects, and the parts of its types.
#include "context.h"
#include "flang/Optimizer/Dialect/FIRAttr.h"
#include "flang/Optimizer/Dialect/FIRDialect.h"
#include "flang/Optimizer/Dialect/FIRType.h"
#include "flang/Optimizer/HLFIR/HLFIRDialect.h"
#include "flang/Optimizer/OpenACC/Support/RegisterOpenACCExtensions.h"

using namespace mlir;

void maccFlangRegisterDialects(MlirDialectRegistry handle) {
  DialectRegistry &registry = *unwrap(handle);
  registry.insert<fir::FIROpsDialect, hlfir::hlfirDialect>();
  fir::acc::registerOpenACCExtensions(registry);
}

MaccFirType maccFirTypeDescribe(MlirType handle) {
  Type type = unwrap(handle);
  MaccFirType parts = {};
  parts.isVolatile = fir::isa_volatile_type(type);
  auto wraps = [&](MaccFirKind kind, Type element) {
    parts.kind = kind;
    parts.element = wrap(element);
  };
  if (auto ref = dyn_cast<fir::ReferenceType>(type)) {
    wraps(MaccFirRef, ref.getEleTy());
  } else if (auto heap = dyn_cast<fir::HeapType>(type)) {
    wraps(MaccFirHeap, heap.getEleTy());
  } else if (auto pointer = dyn_cast<fir::PointerType>(type)) {
    wraps(MaccFirPointer, pointer.getEleTy());
  } else if (auto box = dyn_cast<fir::BoxType>(type)) {
    wraps(MaccFirBox, box.getEleTy());
  } else if (auto polymorphic = dyn_cast<fir::ClassType>(type)) {
    wraps(MaccFirClass, polymorphic.getEleTy());
  } else if (auto array = dyn_cast<fir::SequenceType>(type)) {
    wraps(MaccFirArray, array.getEleTy());
    parts.extents = array.getShape().data();
    parts.count = array.getShape().size();
  } else if (auto record = dyn_cast<fir::RecordType>(type)) {
    parts.kind = MaccFirRecord;
    parts.name = wrap(record.getName());
    parts.count = record.getNumFields();
    parts.length = record.getNumLenParams();
  } else if (auto character = dyn_cast<fir::CharacterType>(type)) {
    parts.kind = MaccFirCharacter;
    parts.length = character.getLen();
    parts.width = character.getFKind();
  } else if (auto logical = dyn_cast<fir::LogicalType>(type)) {
    parts.kind = MaccFirLogical;
    parts.width = logical.getFKind();
  }
  return parts;
}

MlirType maccFirTypeGet(const MaccFirType *parts) {
  Type element = unwrap(parts->element);
  switch (parts->kind) {
  case MaccFirRef:
    return wrap(fir::ReferenceType::get(element));
  case MaccFirHeap:
    return wrap(fir::HeapType::get(element));
  case MaccFirPointer:
    return wrap(fir::PointerType::get(element));
  case MaccFirBox:
    return wrap(fir::BoxType::get(element));
  case MaccFirArray:
    return wrap(fir::SequenceType::get(ArrayRef(parts->extents, parts->count),
                                       element));
  default:
    return {};
  }
}

MlirType maccFirRecordField(MlirType record, size_t index) {
  return wrap(cast<fir::RecordType>(unwrap(record)).getType(index));
}

bool maccFirFlagsContain(MlirAttribute attribute, MlirStringRef keyword) {
  if (auto flags = dyn_cast<fir::FortranVariableFlagsAttr>(unwrap(attribute))) {
    auto wanted = fir::symbolizeFortranVariableFlagsEnum(unwrap(keyword));
    return wanted && bitEnumContainsAny(flags.getFlags(), *wanted);
  }
  auto flags = dyn_cast<fir::FortranProcedureFlagsEnumAttr>(unwrap(attribute));
  auto wanted = fir::symbolizeFortranProcedureFlagsEnum(unwrap(keyword));
  return flags && wanted && bitEnumContainsAny(flags.getValue(), *wanted);
}
