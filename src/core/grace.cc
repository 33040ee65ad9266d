#include "core/grace.h"

namespace retrodict::impl {

void Grace::poll() {
  const std::scoped_lock lock(mutex_);
  try {
    if (!reason_) run_.require(0);
  } catch (const Stopped& stop) {
    reason_ = stop.reason;
    end_ = run_.seconds() + seconds_;
  }
  if (reason_ && run_.seconds() >= end_) throw Stopped(*reason_);
}

}  // namespace retrodict::impl
