// Everything that leans on LLVM internals, to check on an upgrade.
#ifndef MELIOR_ACC_INTERNALS_H
#define MELIOR_ACC_INTERNALS_H

#include "mlir/IR/ExtensibleDialect.h"

namespace macc {

// MLIR attaches interfaces only to a C++ class. This one borrows the TypeID of
// any type, those defined at run time included.
struct StandInType
    : mlir::Type::TypeBase<StandInType, mlir::Type, mlir::TypeStorage> {
  using Base::Base;
  static mlir::TypeID resolveTypeID() { return target; }

  template <typename Model> static void attach(mlir::Type type) {
    target = type.getTypeID();
    attachInterface<Model>(*type.getContext());
  }

private:
  static inline thread_local mlir::TypeID target;
};

// Returns null if the operation was not defined at run time.
inline mlir::DynamicOpDefinition *dynamicDefinition(mlir::OperationName name) {
  struct Access : mlir::OperationName {
    explicit Access(OperationName name) : OperationName(name) {}
    using OperationName::getImpl;
  };
  return dynamic_cast<mlir::DynamicOpDefinition *>(Access(name).getImpl());
}

// A run-time operation's verifier can be replaced but not read, and IRDL's must
// keep running. Explicit instantiation may name a private member.
using RegionVerifier = mlir::OperationName::VerifyRegionInvariantsFn;
RegionVerifier &regionVerifierOf(mlir::DynamicOpDefinition &definition);

template <RegionVerifier mlir::DynamicOpDefinition::*member>
struct ExposeRegionVerifier {
  friend RegionVerifier &
  regionVerifierOf(mlir::DynamicOpDefinition &definition) {
    return definition.*member;
  }
};
template struct ExposeRegionVerifier<
    &mlir::DynamicOpDefinition::verifyRegionFn>;

} // namespace macc

#endif
