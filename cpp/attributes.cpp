// The attributes of the arith and llvm dialects that the C API cannot read.
#include "context.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/IR/AttrTypeSubElements.h"

// Arith.h would add the operations, which take far longer to compile.
#include "mlir/Dialect/Arith/IR/ArithOpsEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "mlir/Dialect/Arith/IR/ArithOpsAttributes.h.inc"

using namespace mlir;
using LLVM::DISubprogramAttr;

bool maccOverflowFlagsHaveNoSignedWrap(MlirAttribute attribute) {
  auto flags = dyn_cast<arith::IntegerOverflowFlagsAttr>(unwrap(attribute));
  return flags &&
         bitEnumContainsAll(flags.getValue(), arith::IntegerOverflowFlags::nsw);
}

MlirAttribute maccFastMathFlagsAllowReassociation(MlirAttribute attribute) {
  MLIRContext *context = unwrap(attribute).getContext();
  if (auto flags = dyn_cast<arith::FastMathFlagsAttr>(unwrap(attribute)))
    return wrap(arith::FastMathFlagsAttr::get(
        context, flags.getValue() | arith::FastMathFlags::reassoc));
  if (auto flags = dyn_cast<LLVM::FastmathFlagsAttr>(unwrap(attribute)))
    return wrap(LLVM::FastmathFlagsAttr::get(
        context, flags.getValue() | LLVM::FastmathFlags::reassoc));
  return {};
}

MlirAttribute maccLoopAnnotationDropLocations(MlirAttribute attribute) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](LLVM::LoopAnnotationAttr loop) -> Attribute {
    return LLVM::LoopAnnotationAttr::get(
        loop.getContext(), loop.getDisableNonforced(), loop.getVectorize(),
        loop.getInterleave(), loop.getUnroll(), loop.getUnrollAndJam(),
        loop.getLicm(), loop.getDistribute(), loop.getPipeline(),
        loop.getPeeled(), loop.getUnswitch(), loop.getMustProgress(),
        loop.getIsVectorized(), {}, {}, loop.getParallelAccesses());
  });
  return wrap(replacer.replace(unwrap(attribute)));
}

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
