// An object that prints its address when it is made and when it dies.
#pragma once

#include <cstdio>

namespace {

class Witness {
public:
  explicit Witness(void (*last_wish)() = nullptr) : last_wish_(last_wish) {
    std::printf("made %p\n", static_cast<void *>(this));
  }
  Witness(const Witness &) = delete;
  Witness &operator=(const Witness &) = delete;
  ~Witness() {
    std::printf("died %p\n", static_cast<void *>(this));
    if (last_wish_ != nullptr) last_wish_();
  }

private:
  void (*last_wish_)();
};

} // namespace
