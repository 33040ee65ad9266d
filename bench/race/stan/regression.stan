// A prior scale of zero stands for a flat prior.
data {
  int N, K;
  vector[N] y;
  matrix[N, K] X;
  vector[K] prior_mean, prior_sd;
  real noise_sd;
}
parameters {
  vector[K] beta;
  real<lower=0> sigma;
}
model {
  if (prior_sd[1] > 0) beta ~ normal(prior_mean, prior_sd);
  if (noise_sd > 0) sigma ~ normal(0, noise_sd);
  y ~ normal_id_glm(X, 0, beta, sigma);
}
