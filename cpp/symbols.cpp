// What compiled code needs from the process, and what the process has. The JIT
// links at the first call, and then does not say what it lacked.
#include "context.h"
#include "mlir-c/Target/LLVMIR.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm-c/Core.h"
#include "llvm-c/Support.h"
#include "llvm-c/TargetMachine.h"
#include "llvm/Object/ObjectFile.h"

using namespace mlir;
using llvm::object::SymbolRef;

namespace {

template <typename T> auto own(T *pointer, void (*dispose)(T *)) {
  return std::unique_ptr<T, void (*)(T *)>(pointer, dispose);
}

auto message(char *text) { return own(text, LLVMDisposeMessage); }

// LLVM's own handler would exit.
void forwardError(LLVMDiagnosticInfoRef info, void *op) {
  if (LLVMGetDiagInfoSeverity(info) == LLVMDSError)
    emitError(static_cast<Operation *>(op)->getLoc(),
              message(LLVMGetDiagInfoDescription(info)).get());
}

// Returns null, and sets `error`, if that fails.
LLVMMemoryBufferRef compile(LLVMModuleRef module, char **error) {
  [[maybe_unused]] static bool failed = LLVMInitializeNativeTarget() ||
                                        LLVMInitializeNativeAsmParser() ||
                                        LLVMInitializeNativeAsmPrinter();
  auto triple = message(LLVMGetDefaultTargetTriple());
  LLVMTargetRef target;
  if (LLVMGetTargetFromTriple(triple.get(), &target, error))
    return nullptr;
  auto machine =
      own(LLVMCreateTargetMachine(
              target, triple.get(), message(LLVMGetHostCPUName()).get(),
              message(LLVMGetHostCPUFeatures()).get(), LLVMCodeGenLevelNone,
              LLVMRelocStatic, LLVMCodeModelDefault),
          LLVMDisposeTargetMachine);
  LLVMSetTarget(module, triple.get());
  LLVMMemoryBufferRef object = nullptr;
  LLVMTargetMachineEmitToMemoryBuffer(machine.get(), module, LLVMObjectFile,
                                      error, &object);
  return object;
}

} // namespace

void maccModuleNeededSymbols(MlirOperation op, MaccTextSink push,
                             void *userData) {
  Location location = unwrap(op)->getLoc();
  auto context = own(LLVMContextCreate(), LLVMContextDispose);
  LLVMContextSetDiagnosticHandler(context.get(), forwardError, unwrap(op));
  auto module =
      own(mlirTranslateModuleToLLVMIR(op, context.get()), LLVMDisposeModule);
  if (!module)
    return (void)emitError(location, "it has no translation to LLVM");
  char *error = nullptr;
  auto bytes = own(compile(module.get(), &error), LLVMDisposeMemoryBuffer);
  if (error)
    return (void)emitError(location, message(error).get());
  StringRef contents(LLVMGetBufferStart(bytes.get()),
                     LLVMGetBufferSize(bytes.get()));
  auto object = llvm::object::ObjectFile::createObjectFile({contents, ""});
  if (!object)
    return (void)emitError(location, toString(object.takeError()));
  for (const SymbolRef &symbol : (*object)->symbols()) {
    uint32_t flags = expectedToOptional(symbol.getFlags()).value_or(0);
    if ((flags & SymbolRef::SF_Undefined) && !(flags & SymbolRef::SF_Weak))
      push(wrap(expectedToOptional(symbol.getName()).value_or("")), userData);
  }
}

bool maccProcessLoadLibrary(const char *path) {
  return !LLVMLoadLibraryPermanently(path);
}

bool maccProcessHasSymbol(const char *name) {
  // A null path stands for the process itself.
  return maccProcessLoadLibrary(nullptr) && LLVMSearchForAddressOfSymbol(name);
}
