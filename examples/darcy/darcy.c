/* Steady groundwater flow: -div(exp(u) grad p) = 10 on the unit square, with p = 0 on its edge.
 * The inputs are u on N x N cells, x fastest. The outputs are p at 7 x 7 sensors.
 * Compile with -DN=32; -DBLACK_BOX leaves the adjoint out. */
#include <math.h>
#include <string.h>

enum { CELLS = N * N, SIDE = 7, SENSORS = SIDE * SIDE };
static double band[CELLS][N + 1], k[CELLS], head[CELLS];

static int edges(int a) { return (a % N == 0) + (a % N == N - 1) + (a < N) + (a >= CELLS - N); }
static int has_neighbour(int a, int step) { return step == 1 ? a % N < N - 1 : a < CELLS - N; }
static double conductance(int a, int b) { return 2 * k[a] * k[b] / (k[a] + k[b]); }

/* One of the four cells around a sensor, and its bilinear weight. */
static double corner(int sensor, int which, int* cell) {
  const double x = (sensor % SIDE + 1) / 8.0 * N - 0.5, y = (sensor / SIDE + 1) / 8.0 * N - 0.5;
  const int i = (int)x, j = (int)y;
  *cell = (j + which / 2) * N + i + which % 2;
  return (which % 2 ? x - i : 1 - x + i) * (which / 2 ? y - j : 1 - y + j);
}

static void factorise(const double* u) {
  memset(band, 0, sizeof band);
  for (int a = 0; a < CELLS; ++a) k[a] = exp(u[a]);
  for (int a = 0; a < CELLS; ++a) {
    band[a][0] += 2 * k[a] * edges(a);
    for (int step = 1; step <= N; step += N - 1) {
      if (!has_neighbour(a, step)) continue;
      band[a][step] = -conductance(a, a + step);
      band[a][0] -= band[a][step];
      band[a + step][0] -= band[a][step];
    }
  }
  for (int a = 0; a < CELLS; ++a) {
    const double scale = 1 / sqrt(band[a][0]);
    for (int d = 0; d <= N; ++d) band[a][d] *= scale;
    for (int d = 1; d <= N && a + d < CELLS; ++d) {
      double* restrict below = band[a + d];
      const double* restrict row = band[a] + d;
      for (int e = 0; e <= N - d; ++e) below[e] -= row[0] * row[e];
    }
  }
}

static void solve(double* x) {
  for (int a = 0; a < CELLS; ++a) {
    x[a] /= band[a][0];
    for (int d = 1; d <= N && a + d < CELLS; ++d) x[a + d] -= band[a][d] * x[a];
  }
  for (int a = CELLS - 1; a >= 0; --a) {
    for (int d = 1; d <= N && a + d < CELLS; ++d) x[a] -= band[a][d] * x[a + d];
    x[a] /= band[a][0];
  }
}

/* Keeps the last solution, since an adjoint usually follows at the same point. */
static void find_head(const double* u) {
  static double last[CELLS];
  static int solved;
  if (solved && memcmp(last, u, sizeof last) == 0) return;
  factorise(u);
  for (int a = 0; a < CELLS; ++a) head[a] = 10.0 / CELLS;
  solve(head);
  memcpy(last, u, sizeof last);
  solved = 1;
}

int retrodict_model(int* inputs, int* outputs, int* batch) {
  *inputs = CELLS, *outputs = SENSORS, *batch = 8;
  return 1;
}

int retrodict_evaluate(int count, const double* u, double* out) {
  for (; count > 0; --count, u += CELLS, out += SENSORS) {
    find_head(u);
    for (int s = 0; s < SENSORS; ++s) {
      out[s] = 0;
      for (int c = 0, cell; c < 4; ++c) {
        const double weight = corner(s, c, &cell);
        out[s] += weight * head[cell];
      }
    }
  }
  return 0;
}

#ifndef BLACK_BOX
int retrodict_adjoint(int count, const double* u, const double* weights, double* gradient) {
  static double dual[CELLS];
  for (; count > 0; --count, u += CELLS, weights += SENSORS, gradient += CELLS) {
    find_head(u);
    memset(dual, 0, sizeof dual);
    for (int s = 0; s < SENSORS; ++s) {
      for (int c = 0, cell; c < 4; ++c) {
        const double weight = corner(s, c, &cell);
        dual[cell] += weight * weights[s];
      }
    }
    solve(dual);
    for (int a = 0; a < CELLS; ++a) gradient[a] = -2 * k[a] * edges(a) * head[a] * dual[a];
    for (int a = 0; a < CELLS; ++a) {
      for (int step = 1; step <= N; step += N - 1) {
        if (!has_neighbour(a, step)) continue;
        const int b = a + step;
        const double flux =
            -conductance(a, b) * (head[a] - head[b]) * (dual[a] - dual[b]) / (k[a] + k[b]);
        gradient[a] += flux * k[b];
        gradient[b] += flux * k[a];
      }
    }
  }
  return 0;
}
#endif
