#pragma once

#include <memory>
#include <string_view>

#include "../../cases/wipe_stack.h"

// With the argument "fixed", a program runs the same code but leaks nothing.
inline bool is_fixed = false;

// `link` makes an object hold itself, and `unlink` is the fix.
template <typename Pointer>
[[gnu::noinline]] void make_loop(Pointer self, auto link, auto unlink) {
  link(self->held, self);
  if (is_fixed) unlink(self->held);
}

template <typename Holder>
void make_loop(auto link) {
  make_loop(std::make_shared<Holder>(), link, [](auto& held) { held = std::decay_t<decltype(held)>(); });
}

template <typename Pointer, typename Object>
Pointer make_pointer() {
  return Pointer(new Object);
}

inline int run(int argc, char** argv, void (*scenes)()) {
  is_fixed = std::string_view(argv[argc - 1]) == "fixed";
  scenes();
  wipe_stack();
  return 0;
}
