#include "readers/dwarf/type_names.h"

#include "support/catch.h"

namespace heapscope::test {
namespace {

TEST_CASE("Type names lose what their author did not write") {
  using readers::native::tidy_cpp_name;
  using readers::native::tidy_rust_name;
  const std::string text = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
  CHECK(tidy_cpp_name("std::map<long unsigned int, " + text + ", std::less<long unsigned int>, " +
                      "std::allocator<std::pair<long unsigned int const, " + text + " > > >") ==
        "std::map<unsigned long, std::string>");
  CHECK(tidy_cpp_name("std::__1::set<(anonymous namespace)::Row *, ByName, std::__1::allocator<Row *> >") ==
        "std::set<Row*, ByName>");
  CHECK(tidy_cpp_name("std::set<int, std::less<int>, Pool<int> >") == "std::set<int, std::less<int>, Pool<int>>");
  CHECK(tidy_rust_name(
            "alloc::vec::Vec<alloc::boxed::Box<fn() -> app::Row, alloc::alloc::Global>, alloc::alloc::Global>") ==
        "Vec<Box<fn() -> app::Row>>");
  CHECK(readers::native::first_argument("pair<map<int, int> , int>") == "map<int, int>");
}

}  // namespace
}  // namespace heapscope::test
