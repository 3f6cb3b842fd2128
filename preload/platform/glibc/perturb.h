#pragma once

#include <cstring>
#include <string_view>

namespace heapscope::preload {

// Whether the environment has glibc fill new blocks with a pattern. The arguments are the values of MALLOC_PERTURB_ and
// GLIBC_TUNABLES, or null. The last tunable overrides the others and the variable.
inline bool asks_for_perturbation(const char* variable, const char* tunables) {
  constexpr std::string_view kTunable = "glibc.malloc.perturb=";
  const char* number = variable;
  while (tunables != nullptr && (tunables = std::strstr(tunables, kTunable.data())) != nullptr) {
    number = tunables += kTunable.size();
  }
  if (number == nullptr) return false;
  const char first_digit = number[std::strspn(number, " \t+0xX")];
  return std::string_view("123456789abcdefABCDEF").find(first_digit) != std::string_view::npos;
}

}  // namespace heapscope::preload
