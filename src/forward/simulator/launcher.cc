#include "forward/simulator/launcher.h"

#include <atomic>
#include <cstdlib>

namespace retrodict::impl {
namespace {

std::atomic<bool> ranks_are_joined = false;

}  // namespace

std::optional<Launcher> unjoined_launcher() {
  using enum Launcher::Kind;
  if (ranks_are_joined) return std::nullopt;
  const bool has_pmix = getenv("PMIX_RANK") != nullptr;
  // Slurm comes last, since an mpiexec within a job starts its own daemons through it.
  for (Launcher launcher : {
           Launcher{open_mpi, "Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE"},
           Launcher{other_mpi, "a PMI launcher, such as the mpiexec of MPICH or Intel MPI",
                    "PMI_SIZE"},
           Launcher{other_mpi, "MVAPICH's mpirun", "MV2_COMM_WORLD_SIZE"},
           Launcher{has_pmix ? open_mpi : tasks, "Slurm's srun", "SLURM_STEP_NUM_TASKS"},
       }) {
    const char* size = getenv(launcher.variable.c_str());
    if (size == nullptr) continue;
    launcher.ranks = static_cast<int>(std::strtol(size, nullptr, 10));
    return launcher.ranks > 1 ? std::optional(launcher) : std::nullopt;
  }
  return std::nullopt;
}

void note_ranks_joined(bool joined) { ranks_are_joined = joined; }

bool marks_a_rank(std::string_view entry) {
  if (entry.starts_with("PMI_")) return getenv("PMI_RANK") != nullptr;
  const bool is_open_mpis = entry.starts_with("PMIX_") ||
                            (entry.starts_with("OMPI_") && !entry.starts_with("OMPI_ALLOW_"));
  return is_open_mpis && getenv("PMIX_RANK") != nullptr;
}

}  // namespace retrodict::impl
