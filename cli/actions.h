#pragma once

// The subcommands. Each returns the exit status.

#include "arguments.h"
#include "retrodict/problem.h"

namespace retrodict::cli {

/// The problem file, with --set and --data applied.
Problem read_problem(const Arguments& arguments);

int run_action(const Arguments& arguments);
int compare_action(const Arguments& arguments);
int simulate_action(const Arguments& arguments);
int asymptotics_action(const Arguments& arguments);
int init_action(const Arguments& arguments);
int check_action(const Arguments& arguments);
int completion_action(const Arguments& arguments);
int manual_action(const Arguments& arguments);

}  // namespace retrodict::cli
