/* The interface of a model in a shared library, for `[simulator] library = "..."`.
 *
 * Define retrodict_model and retrodict_evaluate, and either derivative if you have it. The library
 * needs nothing else from retrodict. Each worker loads it in a process of its own and calls it from
 * one thread, so it may use global variables.
 *
 * Arrays hold `count` points, one after another: in Fortran, inputs(n, count). A function returns
 * 0, or another number if it failed; a batch that fails is then tried again point by point. What
 * the library prints is shown with a failure. */
#ifndef RETRODICT_MODEL_H
#define RETRODICT_MODEL_H

#define RETRODICT_MODEL_VERSION 1
#define RETRODICT_EXPORT __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Called once, first. Sets the numbers of inputs and outputs of one point, and may raise `batch`,
 * the most points in one call, from 1. Returns RETRODICT_MODEL_VERSION. */
RETRODICT_EXPORT int retrodict_model(int* input_count, int* output_count, int* batch);

RETRODICT_EXPORT int retrodict_evaluate(int count, const double* inputs, double* outputs);

/* Optional. Gives the outputs too. The derivative of output i with respect to input j at point p
 * is jacobians[(p * output_count + i) * input_count + j]: in Fortran, jacobians(j, i, p). */
RETRODICT_EXPORT int retrodict_jacobian(int count, const double* inputs, double* outputs,
                                        double* jacobians);

/* Optional. For each point, the gradient of the sum of weights[i] * outputs[i] with respect to the
 * inputs. */
RETRODICT_EXPORT int retrodict_adjoint(int count, const double* inputs, const double* weights,
                                       double* gradients);

#ifdef __cplusplus
}
#endif

#endif
