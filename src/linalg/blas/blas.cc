#include "linalg/blas/blas.h"

#include <blis.h>

#include "core/instruction_set.h"

namespace retrodict::impl::blas {
namespace {

/// The kernels follow our own instruction set, so that a run replays on another processor. BLIS
/// would choose by make and model, and gives one that it does not know its slowest.
cntx_t* kernels() {
  bli_init();
#ifdef __x86_64__
  const bool wide = instruction_set() != InstructionSet::baseline;
  return bli_gks_lookup_nat_cntx(wide ? BLIS_ARCH_HASWELL : BLIS_ARCH_PENRYN);
#else
  return nullptr;
#endif
}

}  // namespace

void gemm(double factor, MatrixView a, MatrixView b, MatrixView c) {
  assert(a.rows == c.rows && a.cols == b.rows && b.cols == c.cols);
  double one = 1;
  bli_dgemm_ex(BLIS_NO_TRANSPOSE, BLIS_NO_TRANSPOSE, c.rows, c.cols, a.cols, &factor, a.data,
               a.row_step, a.col_step, b.data, b.row_step, b.col_step, &one, c.data, c.row_step,
               c.col_step, kernels(), nullptr);
}

void syrk(MatrixView a, MatrixView c) {
  assert(a.rows == c.rows && c.rows == c.cols);
  double one = 1, minus_one = -1;
  bli_dsyrk_ex(BLIS_LOWER, BLIS_NO_TRANSPOSE, c.rows, a.cols, &minus_one, a.data, a.row_step,
               a.col_step, &one, c.data, c.row_step, c.col_step, kernels(), nullptr);
}

void trsm(MatrixView lower, bool transposed, MatrixView b) {
  assert(lower.rows == b.rows && lower.cols == b.rows);
  double one = 1;
  bli_dtrsm_ex(BLIS_LEFT, BLIS_LOWER, transposed ? BLIS_TRANSPOSE : BLIS_NO_TRANSPOSE,
               BLIS_NONUNIT_DIAG, b.rows, b.cols, &one, lower.data, lower.row_step, lower.col_step,
               b.data, b.row_step, b.col_step, kernels(), nullptr);
}

}  // namespace retrodict::impl::blas
