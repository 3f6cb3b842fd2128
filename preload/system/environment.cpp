#include "system/environment.h"

#include <unistd.h>

#include <cstring>

#include "platform/glibc/process.h"

namespace heapscope::preload {

char** first_arguments() { return static_cast<char**>(start_of_first_stack()) + 1; }

char** current_environment() {
  return environ != nullptr ? environ : first_arguments() + *static_cast<size_t*>(start_of_first_stack()) + 1;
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
