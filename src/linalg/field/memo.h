#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <typeindex>

namespace retrodict::impl {

/// The latest few results of costly work that candidates and hyperparameters have in common, found
/// by a digest of all that decides them. Safe from several threads, which may repeat the work.
class Memo {
 public:
  /// `make` gives a shared pointer to a T, which may be null.
  template <class T, class Make>
  std::shared_ptr<const T> get(std::uint64_t digest, Make make) {
    const auto of_type = [](const Entry& entry) { return entry.type == typeid(T); };
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        entries_, [&](const Entry& entry) { return entry.digest == digest && of_type(entry); });
    if (found != entries_.end()) {
      entries_.splice(entries_.end(), entries_, found);
      return std::static_pointer_cast<const T>(found->value);
    }
    lock.unlock();
    std::shared_ptr<const T> value = make();
    lock.lock();
    if (std::ranges::count_if(entries_, of_type) >= kKeptOfEachType)
      entries_.erase(std::ranges::find_if(entries_, of_type));
    entries_.push_back({typeid(T), digest, value});
    return value;
  }

 private:
  static constexpr int kKeptOfEachType = 3;
  struct Entry {
    std::type_index type;
    std::uint64_t digest;
    std::shared_ptr<const void> value;
  };
  std::mutex mutex_;
  std::list<Entry> entries_;  ///< the latest last
};

/// A value that is worked out when it is first wanted, from any thread.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(Make make) const {
    // NOLINTNEXTLINE(modernize-make-unique): a T need not be movable
    std::call_once(once_, [&] { value_.reset(new T(make())); });
    return *value_;
  }

 private:
  mutable std::once_flag once_;
  mutable std::unique_ptr<T> value_;
};

}  // namespace retrodict::impl
