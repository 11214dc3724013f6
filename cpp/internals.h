// Everything that leans on LLVM internals, to check on an upgrade.
#ifndef MELIOR_ACC_INTERNALS_H
#define MELIOR_ACC_INTERNALS_H

#include "mlir-c/IR.h"
#include "mlir/IR/DialectRegistry.h"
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

// The table of methods that all types of one definition share. MLIR keeps a
// type's first table for good, so replacing a model means overwriting it. Any
// state that follows the methods stays where it is.
template <typename Interface>
typename Interface::Concept *modelOf(mlir::Type type) {
  return type.getAbstractType().getInterface<Interface>();
}

template <typename Model>
typename Model::Interface::Concept overwriteModel(mlir::Type type) {
  return std::exchange(*modelOf<typename Model::Interface>(type), Model());
}

// An array of attributes is an array of their C handles.
inline const MlirAttribute *handlesOf(llvm::ArrayRef<mlir::Attribute> array) {
  static_assert(sizeof(mlir::Attribute) == sizeof(MlirAttribute));
  return reinterpret_cast<const MlirAttribute *>(array.data());
}

// Any address that is aligned to 8 bytes and never reused serves as a TypeID.
inline mlir::TypeID identityOf(const void *address) {
  return mlir::TypeID::getFromOpaquePointer(address);
}

// Has the registry run `load` when it is asked for the dialect. It then takes
// whatever dialect of that name is loaded, or none, whichever its TypeID.
template <typename Load>
void loadWith(mlir::DialectRegistry &registry, llvm::StringRef name,
              const void *identity, Load load) {
  registry.insert(identityOf(identity), name, [=](mlir::MLIRContext *context) {
    load(context);
    return context->getLoadedDialect(name);
  });
}

// A context frees interface models without running destructors. It does destroy
// dialects, and while operations can still be freed, so this one owns `State`.
template <typename State> struct OwningDialect : mlir::Dialect {
  static mlir::TypeID resolveTypeID() {
    static mlir::SelfOwningTypeID identity;
    return identity;
  }
  static constexpr llvm::StringLiteral getDialectNamespace() {
    return "melior_acc";
  }
  explicit OwningDialect(mlir::MLIRContext *context)
      : Dialect(getDialectNamespace(), context, resolveTypeID()) {}

  State state;
};

// Returns null if the operation was not defined at run time. All those of a
// dialect that has no C++ class were.
inline mlir::DynamicOpDefinition *dynamicDefinition(mlir::OperationName name) {
  struct Access : mlir::OperationName {
    explicit Access(OperationName name) : OperationName(name) {}
    using OperationName::getImpl;
  };
  if (!name.isRegistered() || !mlir::DynamicDialect::classof(name.getDialect()))
    return nullptr;
  return static_cast<mlir::DynamicOpDefinition *>(Access(name).getImpl());
}

// A run-time operation's verifier can be replaced but not read, and IRDL's must
// keep running. Explicit instantiation may name a private member.
using RegionVerifier = mlir::OperationName::VerifyRegionInvariantsFn;
namespace {
[[maybe_unused]] inline RegionVerifier &
regionVerifierOf(mlir::DynamicOpDefinition &definition);

template <RegionVerifier mlir::DynamicOpDefinition::*member>
struct ExposeRegionVerifier {
  friend RegionVerifier &
  regionVerifierOf(mlir::DynamicOpDefinition &definition) {
    return definition.*member;
  }
};
template struct ExposeRegionVerifier<
    &mlir::DynamicOpDefinition::verifyRegionFn>;
} // namespace

} // namespace macc

#endif
