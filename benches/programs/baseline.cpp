// Upstream's side of benches/calls.rs. Prints the seconds that the work takes.
// Usage: baseline category|private|firstprivate MODULE_TEXT COPIES ROUNDS
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/OpenACC/OpenACCUtils.h"
#include "mlir/Parser/Parser.h"

#include <chrono>

using namespace mlir;

// Names the recipe and reuses one of that name, as acc-implicit-data does.
template <typename Recipe, acc::RecipeKind kind>
static bool getRecipe(ModuleOp module, Value variable) {
  std::string name = acc::getRecipeName(kind, variable.getType());
  auto builder = OpBuilder::atBlockBegin(module.getBody());
  return module.lookupSymbol<Recipe>(name) ||
         Recipe::createAndPopulate(builder, variable.getLoc(), name,
                                   variable.getType());
}

static bool getCategory(ModuleOp, Value variable) {
  return acc::getTypeCategory(variable) !=
         acc::VariableTypeCategory::uncategorized;
}

int main(int argc, char **argv) {
  if (argc != 5)
    return 1;
  StringRef work = argv[1];
  auto *call =
      work == "category" ? getCategory
      : work == "private"
          ? getRecipe<acc::PrivateRecipeOp, acc::RecipeKind::private_recipe>
          : getRecipe<acc::FirstprivateRecipeOp,
                      acc::RecipeKind::firstprivate_recipe>;

  MLIRContext context;
  context.loadDialect<acc::OpenACCDialect, arith::ArithDialect,
                      func::FuncDialect, memref::MemRefDialect>();
  std::vector<OwningOpRef<ModuleOp>> modules;
  std::vector<std::pair<ModuleOp, Value>> variables;
  for (int copy = atoi(argv[3]); copy > 0; --copy) {
    modules.push_back(parseSourceString<ModuleOp>(argv[2], &context));
    ModuleOp module = *modules.back();
    module.walk([&](func::ReturnOp end) {
      for (Value variable : end.getOperands())
        variables.emplace_back(module, variable);
    });
  }

  auto start = std::chrono::steady_clock::now();
  for (int round = atoi(argv[4]); round > 0; --round)
    for (auto [module, variable] : variables)
      if (!call(module, variable))
        return 1;
  std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  llvm::outs() << time.count() << "\n";
}
