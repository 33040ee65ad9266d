/* A command, one-shot or persistent: g = (a, b - a^2 / 4), which crashes where a < -2.5.
 *
 * With LOG set, each run appends "process start time" and "process end time" to that file. With
 * SLEEP set to "least most" in milliseconds, it takes a time in that range. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void note(FILE* log, const char* event) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (log) fprintf(log, "%d %s %ld.%09ld\n", getpid(), event, now.tv_sec, now.tv_nsec);
  if (log) fflush(log);
}

int main(void) {
  FILE* log = getenv("LOG") ? fopen(getenv("LOG"), "a") : NULL;
  double least = 0, most = 0, a, b;
  if (getenv("SLEEP")) sscanf(getenv("SLEEP"), "%lf %lf", &least, &most);
  srand48(getpid());
  char line[256];
  while (fgets(line, sizeof line, stdin)) {
    if (sscanf(line, "{\"a\": %lf, \"b\": %lf", &a, &b) != 2) return 2;
    note(log, "start");
    if (most > 0) usleep(1000 * (least + (most - least) * drand48()));
    note(log, "end");
    if (a < -2.5) return fputs("out of range\n", stderr), 1;
    printf("{\"g\": [%.17g, %.17g]}\n", a, b - a * a / 4);
    fflush(stdout);
  }
  return 0;
}
