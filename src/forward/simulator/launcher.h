#pragma once

// What started this process, as far as its environment tells.

#include <optional>
#include <string>
#include <string_view>

namespace retrodict::impl {

struct Launcher {
  enum class Kind {
    open_mpi,   ///< its ranks can join through the plug-in
    other_mpi,  ///< it speaks PMI, which Open MPI does not
    tasks       ///< it starts copies that need not be meant as one job
  };
  Kind kind;
  std::string name;
  std::string variable;  ///< the one that gave the number of ranks
  int ranks = 0;
};

/// Nothing unless this process is one of several ranks, which have not joined.
std::optional<Launcher> unjoined_launcher();
void note_ranks_joined(bool joined);

/// Whether an entry of our environment would make a child take itself for one of the ranks.
bool marks_a_rank(std::string_view entry);

}  // namespace retrodict::impl
