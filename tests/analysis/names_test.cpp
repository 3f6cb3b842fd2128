#include <random>

#include "names/brackets.h"
#include "names/known_code.h"
#include "names/names.h"
#include "names/type_names.h"
#include "support/catch.h"

namespace heapscope::test {
namespace {

TEST_CASE("Type names lose what their author did not write") {
  const std::string text = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
  CHECK(names::tidy_cpp_name("std::map<long unsigned int, " + text + ", std::less<long unsigned int>, " +
                             "std::allocator<std::pair<long unsigned int const, " + text + " > > >") ==
        "std::map<unsigned long, std::string>");
  CHECK(names::tidy_cpp_name("std::__1::set<(anonymous namespace)::Row *, ByName, std::__1::allocator<Row *> >") ==
        "std::set<Row*, ByName>");
  CHECK(names::tidy_cpp_name("std::set<int, std::less<int>, Pool<int> >") ==
        "std::set<int, std::less<int>, Pool<int>>");
  CHECK(names::tidy_rust_name(
            "alloc::vec::Vec<alloc::boxed::Box<fn() -> app::Row, alloc::alloc::Global>, alloc::alloc::Global>") ==
        "Vec<Box<fn() -> app::Row>>");
  CHECK(names::first_argument("pair<map<int, int> , int>") == "map<int, int>");
}

TEST_CASE("An arrow is no bracket") {
  CHECK(names::without_arguments("alloc::vec::Vec<fn() -> T, Global>") == "alloc::vec::Vec");
  CHECK(names::without_arguments("app.Box<(Int) -> ()>.Inner") == "app.Box.Inner");
  CHECK(names::first_argument("Vec<fn(u8, u8) -> T, Global>") == "fn(u8, u8) -> T");
  CHECK(names::split_scopes("a::Job<fn() -> b::T>::State") ==
        std::vector<std::string_view>{"a", "Job<fn() -> b::T>", "State"});
  CHECK(names::short_type("Map<fn() -> u8, Vec<AVeryLongName>>", 24) == "Map<fn() -> u8, Vec<…>>");
}

TEST_CASE("The parts of any name add up to it") {
  std::mt19937 random(5);
  const std::vector<std::string> pieces{"<", ">", "(", ")", "::", ":", "->", "a", ", ", "std::less<"};
  for (int round = 0; round < 3000; ++round) {
    std::string name;
    while (random() % 8 != 0) name += pieces[random() % pieces.size()];
    CAPTURE(name);
    std::string joined;
    for (const std::string_view scope : names::split_scopes(name)) joined.append("::").append(scope);
    CHECK(joined == "::" + name);
    CHECK(names::without_arguments(name).find('<') == std::string::npos);
    CHECK(name.find(names::first_argument(name)) != std::string::npos);
    CHECK(names::tidy_cpp_name(name).size() <= name.size());
  }
}

TEST_CASE("A path says whose code it is") {
  using names::CodeOwner;
  CHECK(names::owner_of_module("/lib/x86_64-linux-gnu/libc.so.6") == CodeOwner::kRuntime);
  CHECK(names::owner_of_module("/usr/lib/x86_64-linux-gnu/gconv/UTF-16.so") == CodeOwner::kRuntime);
  CHECK(names::owner_of_module("/usr/lib/depot/libdepot.so") == CodeOwner::kInstalled);
  CHECK(names::owner_of_module("/library/libdepot.so") == CodeOwner::kProgram);
  CHECK(names::owner_of_source("/usr/include/c++/12/vector") == CodeOwner::kRuntime);
  CHECK(names::owner_of_source("/usr/include/boost/any.hpp") == CodeOwner::kInstalled);
  CHECK(names::is_installed_library("/usr/lib64/libdepot.so.1"));
  CHECK_FALSE(names::is_installed_library("/usr/lib/depot/bin/server"));
}

}  // namespace
}  // namespace heapscope::test
