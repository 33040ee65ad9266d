functions {
  vector change(real t, vector n, vector rates) {
    return [(rates[1] - rates[2] * n[2]) * n[1], (rates[4] * n[1] - rates[3]) * n[2]]';
  }
}
data {
  int N;
  array[N] real t;
  vector[N] hare, lynx;
}
parameters {
  vector<lower=0>[4] rates;
  vector<lower=0>[2] first, noise;
}
model {
  array[N] vector[2] n;
  n[1] = first;
  n[2:] = ode_rk45_tol(change, first, t[1], t[2:], 1e-5, 1e-3, 1000, rates);
  rates ~ normal([1, 0.05, 1, 0.05], [0.5, 0.05, 0.5, 0.05]);
  first ~ lognormal(log(10), 1);
  noise ~ lognormal(-1, 1);
  hare ~ lognormal(log(n[:, 1]), noise[1]);
  lynx ~ lognormal(log(n[:, 2]), noise[2]);
}
