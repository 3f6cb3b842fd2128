#pragma once

#include <alloca.h>

#include <cstddef>
#include <string_view>

#include "common/preloading.h"
#include "system/linker.h"

namespace heapscope::preload {

// Makes an environment that keeps a new program in the recording. It uses the stack alone, as the child of a vfork
// must.
class ChildEnvironment {
 public:
  // A program that does not tolerate the library gets an environment without it.
  ChildEnvironment(char* const* given, bool tolerates_library, const link_map* library = Image::own());

  size_t bytes_needed() const;  // 0 if the given one will do
  char* const* build(void* room) const;

 private:
  bool is_library(std::string_view entry) const { return entry.ends_with(file_name_); }

  char* const* given_;
  size_t count_ = 0;
  std::string_view file_name_, preloaded_, library_path_;
  protocol::Preloading added_;  // empty for a program that does not tolerate the library
  bool changes_preloaded_ = false;
  bool adds_folder_ = false;
  bool adds_connection_ = false;
  bool tells_filters_ = false;
};

template <typename Start>
auto with_traced_environment(char* const* given, bool tolerates_library, Start start) {
  const ChildEnvironment environment(given, tolerates_library);
  const size_t size = environment.bytes_needed();
  return start(size == 0 ? given : environment.build(alloca(size)));
}

}  // namespace heapscope::preload
