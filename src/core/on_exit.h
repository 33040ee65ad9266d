#pragma once

namespace retrodict::impl {

template <class Action>
class OnExit {
 public:
  explicit OnExit(Action action) : action_(action) {}
  ~OnExit() { action_(); }
  OnExit(const OnExit&) = delete;
  OnExit& operator=(const OnExit&) = delete;

 private:
  Action action_;
};

}  // namespace retrodict::impl
