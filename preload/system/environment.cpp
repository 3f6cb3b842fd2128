#include "system/environment.h"

#include <unistd.h>

#include <cstring>

extern "C" void* __libc_stack_end;

namespace heapscope::preload {

// The kernel leaves the count of arguments, the arguments and the environment at the start of the first stack.
char** first_arguments() { return static_cast<char**>(__libc_stack_end) + 1; }

char** current_environment() {
  return environ != nullptr ? environ : first_arguments() + *static_cast<size_t*>(__libc_stack_end) + 1;
}

bool sets_variable(const char* entry, std::string_view name) {
  return std::strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '=';
}

char* const* find_variable(char* const* environment, std::string_view name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (sets_variable(*environment, name)) return environment;
  }
  return nullptr;
}

const char* variable_value(char* const* environment, std::string_view name) {
  char* const* entry = find_variable(environment, name);
  return entry != nullptr ? *entry + name.size() + 1 : nullptr;
}

}  // namespace heapscope::preload
