// Builds and reads the acc dialect's enumerations, by keyword, and reads its
// declare actions.
#include "context.h"
#include "interfaces.h"

using namespace mlir;
using namespace mlir::acc;

template <typename Attr, typename Enum>
static MlirAttribute build(MlirContext context, std::optional<Enum> value) {
  return wrap(value ? Attribute(Attr::get(unwrap(context), *value))
                    : Attribute());
}

MlirAttribute maccAccEnumGet(MlirContext context, MaccAccEnum kind,
                             MlirStringRef keyword) {
  StringRef text = unwrap(keyword);
  switch (kind) {
  case MaccDeviceType:
    return build<DeviceTypeAttr>(context, symbolizeDeviceType(text));
  case MaccDataClause:
    return build<DataClauseAttr>(context, symbolizeDataClause(text));
  case MaccDefaultValue:
    return build<ClauseDefaultValueAttr>(context,
                                         symbolizeClauseDefaultValue(text));
  case MaccReductionOperator:
    return build<ReductionOperatorAttr>(context,
                                        symbolizeReductionOperator(text));
  case MaccGangArgument:
    return build<GangArgTypeAttr>(context, symbolizeGangArgType(text));
  }
  return {};
}

template <typename... Attrs> static StringRef keywordOf(Attribute attribute) {
  StringRef keyword;
  auto read = [&](auto known) {
    if (known)
      keyword = stringifyEnum(known.getValue());
  };
  (read(dyn_cast<Attrs>(attribute)), ...);
  return keyword;
}

MlirStringRef maccAccEnumKeyword(MlirAttribute attribute) {
  return wrap(
      keywordOf<DeviceTypeAttr, DataClauseAttr, ClauseDefaultValueAttr,
                ReductionOperatorAttr, GangArgTypeAttr>(unwrap(attribute)));
}

bool maccAccModifiersContain(MlirAttribute attribute, MlirStringRef keyword) {
  auto modifiers = dyn_cast<DataClauseModifierAttr>(unwrap(attribute));
  auto wanted = symbolizeDataClauseModifier(unwrap(keyword));
  return modifiers && wanted &&
         bitEnumContainsAll(modifiers.getValue(), *wanted);
}

MaccDeclareActions maccDeclareActions(MlirAttribute attribute) {
  auto actions = dyn_cast<DeclareActionAttr>(unwrap(attribute));
  if (!actions)
    return {};
  return {bool(actions.getPostAlloc()), bool(actions.getPreDealloc()),
          bool(actions.getPostDealloc())};
}
