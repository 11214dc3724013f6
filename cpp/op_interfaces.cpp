// Carries operation interface calls to Rust and from it.
#include "context.h"
#include "interfaces.h"
#include "internals.h"
#include "mlir/Interfaces/FoldInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;
using StackResource = SideEffects::AutomaticAllocationScopeResource;

namespace {

template <typename Callback, typename... Arguments>
auto callRust(Callback MaccCallbacks::*callback, Operation *op,
              Arguments... arguments) {
  const macc::Rust &rust = macc::rustOf(op->getContext());
  return (rust.callbacks.*callback)(rust.state, wrap(op), arguments...);
}

struct RustRematerialization
    : acc::OutlineRematerializationOpInterface::FallbackModel<
          RustRematerialization> {};

struct RustEffects : MemoryEffectOpInterface::FallbackModel<RustEffects> {
  struct Collector {
    Operation *op;
    Effects &effects;
  };

  static MemoryEffects::Effect *effectOf(MaccEffectKind kind) {
    if (kind == MaccRead)
      return MemoryEffects::Read::get();
    if (kind == MaccWrite)
      return MemoryEffects::Write::get();
    if (kind == MaccRelease)
      return MemoryEffects::Free::get();
    return MemoryEffects::Allocate::get();
  }

  static void push(MaccEffectKind kind, MlirValue handle, void *userData) {
    auto &[op, effects] = *static_cast<Collector *>(userData);
    SideEffects::Resource *resource = SideEffects::DefaultResource::get();
    if (kind == MaccAllocateStack)
      resource = StackResource::get();
    Value value = unwrap(handle);
    for (OpOperand &operand : op->getOpOperands())
      if (operand.get() == value)
        return (void)effects.emplace_back(effectOf(kind), &operand, resource);
    if (value)
      effects.emplace_back(effectOf(kind), cast<OpResult>(value), resource);
    else
      effects.emplace_back(effectOf(kind), resource);
  }

  void getEffects(Operation *op, Effects &effects) const {
    Collector collector{op, effects};
    callRust(&MaccCallbacks::effects, op, MaccEffectSink{push, &collector});
  }
};

struct RustPartialAccess
    : acc::PartialEntityAccessOpInterface::FallbackModel<RustPartialAccess> {
  Value getBaseEntity(Operation *op) const {
    bool isComplete = false;
    return unwrap(callRust(&MaccCallbacks::base, op, &isComplete));
  }
  bool isCompleteView(Operation *op) const {
    bool isComplete = false;
    callRust(&MaccCallbacks::base, op, &isComplete);
    return isComplete;
  }
};

struct RustGlobal : acc::GlobalVariableOpInterface::FallbackModel<RustGlobal> {
  bool isConstant(Operation *op) const {
    return callRust(&MaccCallbacks::isConstantGlobal, op);
  }
  Region *getInitRegion(Operation *op) const {
    return op->getNumRegions() ? &op->getRegion(0) : nullptr;
  }
};

struct RustAddressOf
    : acc::AddressOfGlobalOpInterface::FallbackModel<RustAddressOf> {
  SymbolRefAttr getSymbol(Operation *op) const {
    return cast<SymbolRefAttr>(
        unwrap(callRust(&MaccCallbacks::addressedGlobal, op)));
  }
};

struct RustFolder : DialectFoldInterface {
  using DialectFoldInterface::DialectFoldInterface;
  LogicalResult fold(Operation *op, ArrayRef<Attribute>,
                     SmallVectorImpl<OpFoldResult> &results) const override {
    callRust(&MaccCallbacks::fold, op, macc::sinkInto(results));
    return success(!results.empty());
  }
};

void forwardVerifier(DynamicOpDefinition &definition) {
  macc::RegionVerifier &verifier = macc::regionVerifierOf(definition);
  verifier = [first = std::move(verifier)](Operation *op) {
    return success(succeeded(first(op)) &&
                   callRust(&MaccCallbacks::verify, op));
  };
}

bool hasInterface(OperationName name, MaccOpInterface interface) {
  switch (interface) {
  case MaccRematerialization:
    return name.hasInterface<acc::OutlineRematerializationOpInterface>();
  case MaccMemoryEffects:
    return name.hasInterface<MemoryEffectOpInterface>();
  case MaccPartialAccess:
    return name.hasInterface<acc::PartialEntityAccessOpInterface>();
  case MaccGlobalVariable:
    return name.hasInterface<acc::GlobalVariableOpInterface>();
  case MaccAddressOfGlobal:
    return name.hasInterface<acc::AddressOfGlobalOpInterface>();
  case MaccViewLike:
    return name.hasInterface<ViewLikeOpInterface>();
  case MaccFold:
  case MaccVerify:
    break;
  }
  return false;
}

} // namespace

bool maccOperationAcceptsInterface(MlirContext context, MlirStringRef text,
                                   MaccOpInterface interface) {
  OperationName name(unwrap(text), unwrap(context));
  if (interface == MaccVerify)
    return macc::dynamicDefinition(name);
  if (interface == MaccFold)
    return !name.getDialect()->getRegisteredInterface<DialectFoldInterface>() ||
           macc::rustOf(unwrap(context))
               .foldingDialects.contains(name.getDialect());
  return !hasInterface(name, interface);
}

void maccOperationForwardInterface(MlirContext context, MlirStringRef text,
                                   MaccOpInterface interface) {
  OperationName name(unwrap(text), unwrap(context));
  switch (interface) {
  case MaccRematerialization:
    return name.attachInterface<RustRematerialization>();
  case MaccMemoryEffects:
    return name.attachInterface<RustEffects>();
  case MaccPartialAccess:
    return name.attachInterface<RustPartialAccess>();
  case MaccGlobalVariable:
    return name.attachInterface<RustGlobal>();
  case MaccAddressOfGlobal:
    return name.attachInterface<RustAddressOf>();
  case MaccFold:
    macc::rustOf(unwrap(context)).foldingDialects.insert(name.getDialect());
    return name.getDialect()->addInterfaces<RustFolder>();
  case MaccVerify:
    return forwardVerifier(*macc::dynamicDefinition(name));
  case MaccViewLike:
    return;
  }
}

bool maccOperationHasInterface(MlirOperation op, MaccOpInterface interface) {
  return hasInterface(unwrap(op)->getName(), interface);
}

bool maccOperationEffects(MlirOperation op, MaccEffectSink sink) {
  auto interface = dyn_cast<MemoryEffectOpInterface>(unwrap(op));
  if (!interface)
    return unwrap(op)->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
  SmallVector<MemoryEffects::EffectInstance> effects;
  interface.getEffects(effects);
  for (const MemoryEffects::EffectInstance &instance : effects) {
    MemoryEffects::Effect *effect = instance.getEffect();
    MaccEffectKind kind = isa<MemoryEffects::Read>(effect)    ? MaccRead
                          : isa<MemoryEffects::Write>(effect) ? MaccWrite
                          : isa<MemoryEffects::Free>(effect)  ? MaccRelease
                          : isa<StackResource>(instance.getResource())
                              ? MaccAllocateStack
                              : MaccAllocateHeap;
    sink.push(kind, wrap(instance.getValue()), sink.userData);
  }
  return true;
}

MlirValue maccOperationPartialAccess(MlirOperation op, bool *isComplete) {
  auto access = dyn_cast<acc::PartialEntityAccessOpInterface>(unwrap(op));
  if (!access)
    return {};
  *isComplete = access.isCompleteView();
  return wrap(access.getBaseEntity());
}

MlirValue maccOperationViewSource(MlirOperation op) {
  auto view = dyn_cast<ViewLikeOpInterface>(unwrap(op));
  return wrap(view ? view.getViewSource() : Value());
}

MlirAttribute maccOperationAddressedGlobal(MlirOperation op) {
  auto address = dyn_cast<acc::AddressOfGlobalOpInterface>(unwrap(op));
  return wrap(address ? Attribute(address.getSymbol()) : Attribute());
}

MlirAttribute maccVariableNameAttributeGet(MlirContext context,
                                           MlirStringRef name) {
  return wrap(acc::VarNameAttr::get(unwrap(context), unwrap(name)));
}

MlirStringRef maccVariableNameAttributeText(MlirAttribute attribute) {
  auto name = dyn_cast<acc::VarNameAttr>(unwrap(attribute));
  return wrap(name ? name.getName() : StringRef());
}
