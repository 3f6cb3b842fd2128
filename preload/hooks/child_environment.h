#pragma once

#include <alloca.h>

#include <cstddef>

namespace heapscope::preload {

// Makes an environment that keeps a new program in the recording. It uses the stack alone, as the child of a vfork
// must.
class ChildEnvironment {
 public:
  // A program that does not tolerate the library gets an environment without it.
  ChildEnvironment(char* const* given, bool tolerates_library);

  size_t bytes_needed() const;  // 0 if the given one will do
  char* const* build(void* room) const;

 private:
  char* const* given_;
  const char* preloaded_ = nullptr;
  const char* library_path_ = nullptr;
  size_t count_ = 0;
  bool drops_library_ = false;
  bool needs_library_ = false;
  bool needs_connection_ = false;
};

template <typename Start>
auto with_traced_environment(char* const* given, bool tolerates_library, Start start) {
  const ChildEnvironment environment(given, tolerates_library);
  const size_t size = environment.bytes_needed();
  return start(size == 0 ? given : environment.build(alloca(size)));
}

}  // namespace heapscope::preload
