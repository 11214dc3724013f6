// Systems of linear constraints on integers.
#include "melior_acc.h"
#include "mlir/Analysis/Presburger/IntegerRelation.h"

using namespace mlir::presburger;

bool maccIntegerSystemIsEmpty(size_t variables, const int64_t *rows,
                              size_t equalities, size_t inequalities) {
  IntegerPolyhedron system(PresburgerSpace::getSetSpace(variables));
  for (size_t index = 0; index < equalities + inequalities; ++index) {
    llvm::ArrayRef<int64_t> row(rows + index * (variables + 1), variables + 1);
    index < equalities ? system.addEquality(row) : system.addInequality(row);
  }
  return system.isEmptyByGCDTest() || system.isIntegerEmpty();
}
