// What the shims share among themselves.
#ifndef MELIOR_ACC_CONTEXT_H
#define MELIOR_ACC_CONTEXT_H

#include "melior_acc.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"

#include <atomic>

namespace macc {

// The Rust side of a context.
struct Rust {
  ~Rust() { callbacks.destroy(state); }

  void *state = nullptr;
  MaccCallbacks callbacks = {};
  // The dialects whose fold interface calls Rust.
  llvm::SmallPtrSet<mlir::Dialect *, 4> foldingDialects;
  std::atomic<unsigned> runningPasses = 0;
};

// Requires that maccContextSetState has been called.
Rust &rustOf(mlir::MLIRContext *context);

inline mlir::Block::iterator iteratorOf(const MaccPosition &position) {
  mlir::Operation *before = unwrap(position.before);
  return before ? before->getIterator() : unwrap(position.block)->end();
}

template <typename List> MaccValueSink sinkInto(List &list) {
  return {[](MlirValue value, void *list) {
            static_cast<List *>(list)->push_back(unwrap(value));
          },
          &list};
}

} // namespace macc

#endif
