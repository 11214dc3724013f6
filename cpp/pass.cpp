// Passes that run Rust, and mlir-opt's driver. The C API's external passes take
// no options and cannot be registered by name.
#include "mlir/CAPI/Pass.h"
#include "context.h"
#include "internals.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

#include <deque>

using namespace mlir;

namespace {

struct Definition : MaccPassDefinition {
  explicit Definition(const MaccPassDefinition &borrowed)
      : MaccPassDefinition(borrowed),
        ownedOptions(options, options + optionCount) {}
  std::vector<MaccPassOption> ownedOptions;
};

class RustPass : public OperationPass<ModuleOp> {
public:
  explicit RustPass(const Definition &definition)
      : OperationPass(macc::identityOf(definition.userData)),
        definition(definition) {
    for (const MaccPassOption &option : definition.ownedOptions) {
      llvm::cl::desc help(unwrap(option.help));
      if (option.isFlag)
        flags.emplace_back(*this, unwrap(option.name), help,
                           llvm::cl::init(bool(option.value)));
      else
        numbers.emplace_back(*this, unwrap(option.name), help,
                             llvm::cl::init(option.value));
    }
  }

  StringRef getName() const override { return getArgument(); }
  StringRef getArgument() const override { return unwrap(definition.argument); }
  StringRef getDescription() const override {
    return unwrap(definition.description);
  }
  std::unique_ptr<Pass> clonePass() const override {
    return std::make_unique<RustPass>(definition);
  }
  LogicalResult initialize(MLIRContext *context) override {
    return success(definition.initialize(wrap(context), definition.userData));
  }

  void runOnOperation() override {
    SmallVector<uint64_t> values;
    auto flag = flags.begin();
    auto number = numbers.begin();
    for (const MaccPassOption &option : definition.ownedOptions)
      values.push_back(option.isFlag ? flag++->getValue()
                                     : number++->getValue());
    if (!definition.run(wrap(getOperation().getOperation()), values.data(),
                        definition.userData))
      signalPassFailure();
  }

private:
  Definition definition;
  // Options register their own address, so they must not move.
  std::deque<Option<bool>> flags;
  std::deque<Option<uint64_t>> numbers;
};

} // namespace

MlirPass maccPassCreate(const MaccPassDefinition *definition) {
  return wrap(new RustPass(Definition(*definition)));
}

void maccPassRegister(const MaccPassDefinition *borrowed) {
  registerPass([definition = Definition(*borrowed)] {
    return std::make_unique<RustPass>(definition);
  });
}

bool maccOptMain(int argc, char **argv, MlirStringRef title,
                 MlirDialectRegistry registry) {
  return succeeded(MlirOptMain(argc, argv, unwrap(title), *unwrap(registry)));
}
