data {
  int N, K;
  vector[N] y;
  matrix[N, K] X;
  matrix[N, N] noise_factor;
  vector[K] prior_mean;
  matrix[K, K] prior_factor;
}
parameters {
  vector[K] beta;
}
model {
  beta ~ multi_normal_cholesky(prior_mean, prior_factor);
  y ~ multi_normal_cholesky(X * beta, noise_factor);
}
