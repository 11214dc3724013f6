// The subprograms of the LLVM dialect's debug info.
#include "context.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/IR/AttrTypeSubElements.h"

using namespace mlir;
using LLVM::DISubprogramAttr;

MlirAttribute maccLocationSubprogram(MlirLocation location) {
  auto fused =
      unwrap(location)->findInstanceOf<FusedLocWith<DISubprogramAttr>>();
  return wrap(fused ? Attribute(fused.getMetadata()) : Attribute());
}

MlirAttribute maccSubprogramDerive(MlirAttribute subprogram,
                                   MlirStringRef text) {
  auto model = cast<DISubprogramAttr>(unwrap(subprogram));
  MLIRContext *context = model.getContext();
  StringAttr name = StringAttr::get(context, unwrap(text));
  using Flags = LLVM::DISubprogramFlags;
  return wrap(DISubprogramAttr::get(
      context, DistinctAttr::create(UnitAttr::get(context)),
      model.getCompileUnit(), model.getFile(), name, name, model.getFile(),
      model.getLine(), model.getScopeLine(),
      Flags::Definition | Flags::LocalToUnit,
      LLVM::DISubroutineTypeAttr::get(context, {}), {}, {}));
}

void maccOperationReplaceAttribute(MlirOperation op, MlirAttribute from,
                                   MlirAttribute to) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](Attribute attribute) -> std::optional<Attribute> {
    if (attribute == unwrap(from))
      return unwrap(to);
    return std::nullopt;
  });
  replacer.recursivelyReplaceElementsIn(unwrap(op), /*replaceAttrs=*/true,
                                        /*replaceLocs=*/true);
}
