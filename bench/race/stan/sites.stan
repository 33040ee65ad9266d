data {
  int N;
  vector[N] y, sigma;
}
parameters {
  real mu;
  real<lower=0> tau;
  vector[N] eta;
}
model {
  mu ~ normal(0, 5);
  tau ~ cauchy(0, 5);
  eta ~ std_normal();
  y ~ normal(mu + tau * eta, sigma);
}
