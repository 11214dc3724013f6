// Data layouts, and what Rust must know of a type before it asks one.
#include "context.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"

using namespace mlir;

static const DataLayout &unwrap(const MaccDataLayout *layout) {
  return *reinterpret_cast<const DataLayout *>(layout);
}

MaccDataLayout *maccDataLayoutCreate(MlirOperation op) {
  return reinterpret_cast<MaccDataLayout *>(
      op.ptr ? new DataLayout(DataLayout::closest(unwrap(op)))
             : new DataLayout());
}

bool maccOperationVerifyLayout(MlirOperation op) {
  return !isa<ModuleOp, DataLayoutOpInterface>(unwrap(op)) ||
         succeeded(mlir::detail::verifyDataLayoutOp(unwrap(op)));
}

void maccDataLayoutDestroy(MaccDataLayout *layout) { delete &unwrap(layout); }

MaccLayoutParts maccTypeLayoutParts(MlirType handle,
                                    void (*push)(MlirType, void *),
                                    void *userData) {
  Type type = unwrap(handle);
  type.walkImmediateSubElements([](Attribute) {},
                                [&](Type part) { push(wrap(part), userData); });
  auto record = dyn_cast<LLVM::LLVMStructType>(type);
  auto array = dyn_cast<LLVM::LLVMArrayType>(type);
  return {isa<DataLayoutTypeInterface>(type), record && record.isOpaque(),
          array ? array.getNumElements() : 1};
}

uint64_t maccDataLayoutSize(const MaccDataLayout *layout, MlirType type) {
  return unwrap(layout).getTypeSize(unwrap(type)).getKnownMinValue();
}

uint64_t maccDataLayoutAlignment(const MaccDataLayout *layout, MlirType type) {
  return unwrap(layout).getTypeABIAlignment(unwrap(type));
}
