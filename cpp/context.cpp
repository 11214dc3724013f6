// Ties Rust state and Rust set-up code to a context.
#include "context.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/DialectRegistry.h"

using namespace mlir;

namespace {

// MLIR frees interface models without running destructors, but it does destroy
// dialects, so an empty dialect owns the state.
struct StateDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StateDialect)

  explicit StateDialect(MLIRContext *context)
      : Dialect(getDialectNamespace(), context, TypeID::get<StateDialect>()) {}
  ~StateDialect() override { rust.callbacks.destroy(rust.state); }
  static constexpr StringLiteral getDialectNamespace() { return "melior_acc"; }

  macc::Rust rust;
};

struct HookExtension : DialectExtensionBase {
  HookExtension(StringRef dialect, MaccContextHook hook, const void *userData)
      : DialectExtensionBase(ArrayRef(dialect)), hook(hook),
        userData(userData) {}
  void apply(MLIRContext *context, MutableArrayRef<Dialect *>) const override {
    hook(wrap(context), userData);
  }
  std::unique_ptr<DialectExtensionBase> clone() const override {
    return std::make_unique<HookExtension>(*this);
  }

  MaccContextHook hook;
  const void *userData;
};

} // namespace

const macc::Rust &macc::rustOf(MLIRContext *context) {
  return context->getLoadedDialect<StateDialect>()->rust;
}

void maccContextSetState(MlirContext context, void *state,
                         MaccCallbacks callbacks) {
  unwrap(context)->getOrLoadDialect<StateDialect>()->rust = {state, callbacks};
}

void *maccContextState(MlirContext context) {
  auto *dialect = unwrap(context)->getLoadedDialect<StateDialect>();
  return dialect ? dialect->rust.state : nullptr;
}

bool maccContextHasLoaded(MlirContext context, MlirStringRef dialect) {
  return unwrap(context)->getLoadedDialect(unwrap(dialect));
}

void maccRegistryAfterLoad(MlirDialectRegistry registry, MlirStringRef dialect,
                           MaccContextHook hook, const void *userData) {
  unwrap(registry)->addExtension(
      TypeID::getFromOpaquePointer(userData),
      std::make_unique<HookExtension>(unwrap(dialect), hook, userData));
}

void maccRegistryLoadWith(MlirDialectRegistry registry, MlirStringRef dialect,
                          MaccContextHook hook, const void *userData) {
  StringRef name = unwrap(dialect);
  unwrap(registry)->insert(TypeID::getFromOpaquePointer(userData), name,
                           [=](MLIRContext *context) {
                             hook(wrap(context), userData);
                             return context->getLoadedDialect(name);
                           });
}
