#pragma once

#include <string>
#include <string_view>
#include <vector>

// How test frameworks name their tests, and the functions that they generate for them. A key is what the two names have
// in common.
namespace heapscope::names {

// "Sizes/Reader.Skims/2" and "Reader.Skims" give "Reader_Skims". Swift Testing's "skims()" stays as it is.
std::string key_of_test(std::string_view printed_name);

// The keys that a test would have if this function were its body, or a closure that was written in its body.
std::vector<std::string> test_keys_of_function(std::string_view function);
bool is_closure(std::string_view function);

// Whether the function is the body of the test of this name, or of any test in C++.
bool is_body_of_test(std::string_view function, std::string_view printed_name);

// "Reader_Skims_Test::TestBody()" gives "Reader.Skims". Empty for a function outside any test of GoogleTest.
std::string google_test_of_function(std::string_view function);

// Rust's harness calls each test through a function that `is_rust_test_caller` recognises, and then through a closure
// that is named after the test. The function below gives "app::tests::skims" for that closure, and nothing for other
// functions.
bool is_rust_test_caller(std::string_view function);
std::string_view rust_test_of_closure(std::string_view function);

// The first is called before the closure of a Rust thread or test, and the second may lie between the two.
bool starts_rust_thread(std::string_view function);
bool passes_call_on(std::string_view function);

// Whether it is one of the framework's own functions that lie below every test.
bool is_test_runner(std::string_view function);

}  // namespace heapscope::names
