// Builds and reads types that were defined at run time, as IRDL's are.
#include "context.h"
#include "internals.h"

using namespace mlir;

MlirType maccDynamicTypeGet(MlirLocation handle, MlirStringRef dialectName,
                            MlirStringRef name, const MlirAttribute *parameters,
                            size_t count) {
  Location location = unwrap(handle);
  auto *dialect = dyn_cast_if_present<ExtensibleDialect>(
      location.getContext()->getLoadedDialect(unwrap(dialectName)));
  DynamicTypeDefinition *definition =
      dialect ? dialect->lookupTypeDefinition(unwrap(name)) : nullptr;
  if (!definition)
    return {};
  SmallVector<Attribute> storage;
  return wrap(DynamicType::getChecked([&] { return emitError(location); },
                                      definition,
                                      unwrapList(count, parameters, storage)));
}

bool maccDynamicTypeParts(MlirType handle, MlirStringRef *dialect,
                          MlirStringRef *name, const MlirAttribute **parameters,
                          size_t *count) {
  auto type = dyn_cast<DynamicType>(unwrap(handle));
  if (!type)
    return false;
  *dialect = wrap(type.getDialect().getNamespace());
  *name = wrap(type.getTypeDef()->getName());
  *parameters = macc::handlesOf(type.getParams());
  *count = type.getParams().size();
  return true;
}
