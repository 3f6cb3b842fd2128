#pragma once

#include <string_view>

namespace heapscope::preload {

// Both work before libc has set `environ`.
char** first_arguments();
char** current_environment();

bool sets_variable(const char* entry, std::string_view name);

// The entry "NAME=value" of an environment, or null.
char* const* find_variable(char* const* environment, std::string_view name);

// The value of a variable, or null.
const char* variable_value(char* const* environment, std::string_view name);

}  // namespace heapscope::preload
