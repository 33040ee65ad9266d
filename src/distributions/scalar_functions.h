#pragma once

// The scalar functions behind distributions/special.h. Boost.Math stays behind them, since it is
// slow to compile. An argument out of range gives NaN.

namespace retrodict::impl::scalar {

double log_gamma(double x);
double digamma(double x);
double trigamma(double x);

double exponential_integral(double x);
double bessel_j(double order, double x);
double bessel_y(double order, double x);
double bessel_i(double order, double x);
double bessel_k(double order, double x);

/// For log p ≤ log ½.
double normal_left_quantile(double log_p);

double log_gamma_below(double x, double shape);
double log_gamma_above(double x, double shape);
double log_gamma_quantile(double log_below, double log_above, double shape);

double log_beta_below(double x, double a, double b);
double beta_quantile(double log_below, double a, double b);

/// For z ≥ 0.
double log_student_above(double z, double freedom);
double student_left_quantile(double log_p, double freedom);

double count_quantile(double score, double mean, double excess);

}  // namespace retrodict::impl::scalar
