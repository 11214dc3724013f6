// Ties Rust state and Rust set-up code to a context.
#include "context.h"
#include "internals.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;

namespace {

using StateDialect = macc::OwningDialect<macc::Rust>;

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

macc::Rust &macc::rustOf(MLIRContext *context) {
  return context->getLoadedDialect<StateDialect>()->state;
}

void maccContextSetState(MlirContext context, void *state,
                         MaccCallbacks callbacks) {
  macc::Rust &rust = unwrap(context)->getOrLoadDialect<StateDialect>()->state;
  rust.state = state;
  rust.callbacks = callbacks;
  if (unwrap(context)->hasActionHandler())
    return;
  unwrap(context)->registerActionHandler(
      [&rust](function_ref<void()> run, const tracing::Action &action) {
        if (!isa<PassExecutionAction>(action))
          return run();
        ++rust.runningPasses;
        run();
        --rust.runningPasses;
      });
}

bool maccContextIsRunningPass(MlirContext context) {
  auto *dialect = unwrap(context)->getLoadedDialect<StateDialect>();
  return dialect && dialect->state.runningPasses;
}

bool maccContextHasRegistered(MlirContext context, MlirStringRef dialect) {
  return bool(unwrap(context)->getDialectRegistry().getDialectAllocator(
      unwrap(dialect)));
}

void *maccContextState(MlirContext context) {
  auto *dialect = unwrap(context)->getLoadedDialect<StateDialect>();
  return dialect ? dialect->state.state : nullptr;
}

bool maccContextHasLoaded(MlirContext context, MlirStringRef dialect) {
  return unwrap(context)->getLoadedDialect(unwrap(dialect));
}

void maccRegistryAfterLoad(MlirDialectRegistry registry, MlirStringRef dialect,
                           MaccContextHook hook, const void *userData) {
  unwrap(registry)->addExtension(
      macc::identityOf(userData),
      std::make_unique<HookExtension>(unwrap(dialect), hook, userData));
}

void maccRegistryLoadWith(MlirDialectRegistry registry, MlirStringRef dialect,
                          MaccContextHook hook, const void *userData) {
  macc::loadWith(*unwrap(registry), unwrap(dialect), userData,
                 [=](MLIRContext *context) { hook(wrap(context), userData); });
}
