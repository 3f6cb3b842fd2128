#include "names/test_functions.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "support/text.h"

namespace heapscope::names {
namespace {

std::string_view text_after_last(std::string_view text, std::string_view separator) {
  const size_t at = text.rfind(separator);
  return at == text.npos ? text : text.substr(at + separator.size());
}

// The class of a test is SUITE_NAME_Test, and a template if the test is typed.
std::string_view google_test_key(std::string_view function) {
  const size_t body = function.find("::TestBody");
  const size_t end = std::min(function.find("_Test::TestBody"), function.find("_Test<"));
  if (body == function.npos || end > body) return "";
  size_t begin = end;
  while (begin > 0 && (absl::ascii_isalnum(function[begin - 1]) || function[begin - 1] == '_')) --begin;
  return function.substr(begin, end - begin);
}

// Rust's two manglings give "path::{{closure}}" and "<path::{closure#0} as Trait>::function".
std::string_view rust_path(std::string_view function) {
  function.remove_prefix(function.starts_with('<'));
  return function.substr(0, function.find("::{"));
}

}  // namespace

std::string key_of_test(std::string_view printed_name) {
  const size_t dot = printed_name.find('.');
  if (dot == printed_name.npos) return std::string(printed_name);
  std::string_view suite = printed_name.substr(0, dot);
  const std::string_view test = printed_name.substr(dot + 1);
  // A value's index follows the test's name, and a type's follows the suite's.
  if (test.find('/') == test.npos) suite = suite.substr(0, suite.rfind('/'));
  return std::string(text_after_last(suite, "/")) + "_" + std::string(test.substr(0, test.find('/')));
}

std::vector<std::string> test_keys_of_function(std::string_view function) {
  if (const std::string_view key = google_test_key(function); !key.empty()) return {std::string(key)};
  if (function.find("::") != function.npos) return {std::string(rust_path(function))};
  // Swift writes "closure #1 in Reader.testSkims()". XCTest names the class too, and Swift Testing does not.
  const std::string_view method = text_after_last(function, " ");
  if (!method.ends_with(')')) return {};
  return {key_of_test(method.substr(0, method.find('('))), std::string(text_after_last(method, "."))};
}

bool is_closure(std::string_view function) { return contains_any(function, {"closure", "TestBody()::", "TestBody::"}); }

bool is_body_of_test(std::string_view function, std::string_view printed_name) {
  if (contains_any(function, {"::TestBody", "C_A_T_C_H", "CATCH2_INTERNAL_TEST"})) return true;
  const auto without_parameters = [](std::string_view name) { return name.substr(0, name.find('(')); };
  const std::string_view name = without_parameters(printed_name);
  return !name.empty() && without_parameters(rust_path(function)).ends_with(name);
}

std::string google_test_of_function(std::string_view function) {
  std::string name(google_test_key(function));
  // GoogleTest asks that the name of a suite have no underscore.
  if (const size_t at = name.find('_'); at != name.npos) name[at] = '.';
  return name;
}

bool is_rust_test_caller(std::string_view function) {
  return function.starts_with("test::__rust_begin_short_backtrace");
}

std::string_view rust_test_of_closure(std::string_view function) {
  const std::string_view path = rust_path(function);
  const bool is_plain =
      path.find_first_of("< ") == path.npos && path.find("::") != path.npos && function.find("::{") != function.npos;
  return is_plain ? path : "";
}

bool starts_rust_thread(std::string_view function) { return contains_any(function, {"__rust_begin_short_backtrace"}); }

bool passes_call_on(std::string_view function) { return contains_any(function, {"call_once"}); }

bool is_test_runner(std::string_view function) {
  constexpr std::string_view kStarts[] = {"testing::internal::Handle", "testing::Test::Run", "Catch::TestInvoker",
                                          "Catch::RunContext::invoke", "Catch::RunContext::runCurrentTest"};
  return is_rust_test_caller(function) || contains_any(function, {"__allTests__", "fMp_"}) ||
         std::ranges::any_of(kStarts, [&](std::string_view start) { return function.starts_with(start); });
}

}  // namespace heapscope::names
