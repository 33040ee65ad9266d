#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>

#include "core/linalg.h"

namespace retrodict::impl {
namespace {

using ByRows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::MatrixXd to_eigen(const Matrix& a) {
  return Eigen::Map<const ByRows>(a.data(), a.rows(), a.cols());
}

Matrix from_eigen(const Eigen::MatrixXd& a) {
  Matrix result(a.rows(), a.cols());
  Eigen::Map<ByRows>(result.data(), a.rows(), a.cols()) = a;
  return result;
}

}  // namespace

Matrix qr_factor(const Matrix& a) {
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr(to_eigen(a));
  Matrix upper(std::min(a.rows(), a.cols()), a.cols());
  for (size_t r = 0; r < upper.rows(); ++r) {
    for (size_t c = r; c < upper.cols(); ++c) upper(r, c) = qr.matrixQR()(r, c);
  }
  return upper;
}

Spectrum symmetric_spectrum(const Matrix& a) {
  if (a.empty()) return {};
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(to_eigen(a));
  return {from_eigen(solver.eigenvalues()).values(), from_eigen(solver.eigenvectors())};
}

SingularValues singular_values(const Matrix& a) {
  const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::HouseholderQRPreconditioner> svd(
      to_eigen(a), Eigen::ComputeThinU | Eigen::ComputeThinV);
  return {from_eigen(svd.matrixU()), from_eigen(svd.singularValues()).values(),
          from_eigen(svd.matrixV())};
}

}  // namespace retrodict::impl
