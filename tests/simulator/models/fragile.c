/* g = 2x, which fails in a different way at each of -1, -2, -3 and -4. Its Jacobian
 * fails at 7 too. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "retrodict/model.h"

int retrodict_model(int* input_count, int* output_count, int* batch) {
  *input_count = *output_count = 1;
  *batch = 3;
  puts("A banner, which must not disturb the answers");
  return RETRODICT_MODEL_VERSION + VERSIONS_AHEAD;
}

int retrodict_evaluate(int count, const double* inputs, double* outputs) {
  for (int i = 0; i < count; ++i) {
    if (inputs[i] == -1) return puts("no convergence"), 5;
    if (inputs[i] == -2) abort();
    if (inputs[i] == -3) exit(9);
    if (inputs[i] == -4) pause();
    outputs[i] = 2 * inputs[i];
  }
  return 0;
}

int retrodict_jacobian(int count, const double* inputs, double* outputs, double* jacobians) {
  for (int i = 0; i < count; ++i) {
    if (inputs[i] == 7) return puts("singular"), 6;
    jacobians[i] = 2;
  }
  return retrodict_evaluate(count, inputs, outputs);
}
