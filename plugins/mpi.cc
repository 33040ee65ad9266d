// Messages between ranks through MPI.

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <mutex>

#include "forward/simulator/plugins.h"

namespace retrodict::impl {
namespace {

class MpiWorld final : public Communicator {
 public:
  MpiWorld() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    if (provided < MPI_THREAD_SERIALIZED) {
      throw std::runtime_error("this MPI library was built without support for threads");
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  ~MpiWorld() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(int to, const std::string& message) override {
    const std::lock_guard lock(mutex_);
    MPI_Send(message.data(), static_cast<int>(message.size()), MPI_BYTE, to, 0, MPI_COMM_WORLD);
  }

  std::optional<std::string> receive(int from) override {
    const std::lock_guard lock(mutex_);
    int arrived = 0, bytes = 0;
    MPI_Status status;
    MPI_Iprobe(from, 0, MPI_COMM_WORLD, &arrived, &status);
    if (arrived == 0) return std::nullopt;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    std::string message(bytes, '\0');
    MPI_Recv(message.data(), bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return message;
  }

 private:
  std::mutex mutex_;
  int rank_ = 0, size_ = 1;
};

}  // namespace
}  // namespace retrodict::impl

retrodict::impl::Communicator* retrodict_join_mpi() { return new retrodict::impl::MpiWorld; }
