#pragma once

// The whole C++ API. Bad input is reported by throwing InputError.

#include "retrodict/error.h"
#include "retrodict/options.h"
#include "retrodict/problem.h"
#include "retrodict/result.h"
#include "retrodict/synthetic.h"

namespace retrodict {

/// Ranks the candidates and gives the posterior. Writes nothing but a simulator's store.
Result run(const Problem& problem, const Options& options = {});

struct Comparison {
  std::string text, json;
  bool reliable = false;  ///< the reference run passed its checks, and nothing was interrupted
};

/// Runs each of `methods`, or all if there are none, against a reference run. Where the options
/// name a store, it also writes compare.html there.
Comparison compare(const Problem& problem, const Options& options = {},
                   const std::vector<std::string>& methods = {}, bool colour = false);

/// What was understood of a problem, as text. It starts no simulator.
std::string check(const Problem& problem, bool colour = false);

/// Writes a first problem file for a data file, by default beside it, and returns its path.
/// `keys` are those of [data] that say how to read the file. A name that ends in .pst is a PEST
/// control file; `unsupported` is then given a phrase for each part that was left out.
std::filesystem::path init(const std::filesystem::path& data,
                           const std::filesystem::path& problem = {}, const Table& keys = {},
                           std::vector<std::string>* unsupported = nullptr);

/// Calls `program` and returns its status. Under mpirun only rank 0 calls it; the other ranks run
/// the outside simulators of its problems until it ends, and return 0.
int with_mpi(const std::function<int()>& program);

/// The names that Options::method takes.
std::vector<std::string> method_names();

std::string version();

/// A message with every character that could steer a terminal spelled out.
std::string printable(std::string_view message);

}  // namespace retrodict
