#include "system/environment.h"

#include <unistd.h>

#include <cstring>

extern "C" void* __libc_stack_end;

namespace heapscope::preload {

char** current_environment() {
  if (environ != nullptr) return environ;
  // The kernel leaves the count of arguments, the arguments and the environment at the start of the first stack.
  auto* start = static_cast<size_t*>(__libc_stack_end);
  return reinterpret_cast<char**>(start + 1 + *start + 1);
}

char* const* find_variable(char* const* environment, std::string_view name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (std::strncmp(*environment, name.data(), name.size()) == 0 && (*environment)[name.size()] == '=') {
      return environment;
    }
  }
  return nullptr;
}

const char* variable_value(char* const* environment, std::string_view name) {
  char* const* entry = find_variable(environment, name);
  return entry != nullptr ? *entry + name.size() + 1 : nullptr;
}

}  // namespace heapscope::preload
