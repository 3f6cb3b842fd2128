#include "support/text.h"

#include <sys/stat.h>

#include <nlohmann/json.hpp>
#include <random>

#include "names/names.h"
#include "output/writers/json_writer.h"
#include "output/writers/table.h"
#include "support/catch.h"
#include "support/command.h"
#include "support/error.h"
#include "support/output_file.h"
#include "support/scratch.h"
#include "support/units.h"

namespace heapscope::test {
namespace {

std::string random_bytes(std::mt19937& random) {
  static const std::vector<std::string> pieces{
      "a",        " ",    "'",        "\"",           "\\",       "$x", "\n", "\x1b[2J", "é", "日", "😀", "\xe2\x80\xae",
      "\xc2\x9b", "\xff", "\xe2\x80", "\xed\xa0\x80", "\xc0\xaf", "*",  "`",  "7"};
  std::string text;
  for (size_t count = random() % 12; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

}  // namespace

TEST_CASE("sizes, times and counts are read as people type them") {
  CHECK(parse_size("4096") == 4096);
  CHECK(parse_size("1.5G") == 1610612736);
  CHECK(parse_size("512MiB") == 536870912);
  CHECK(parse_size(" 200 kb ") == 200000);
  CHECK(parse_size("1,000,000") == 1000000);
  CHECK(parse_size("1e6") == 1000000);
  CHECK(parse_size("9007199254740993") == 9007199254740993);
  CHECK(parse_duration("200ms") == 200'000'000);
  CHECK(parse_duration("1m30s") == 90'000'000'000);
  CHECK(parse_duration(".5") == 500'000'000);
  CHECK(parse_count("2M") == 2'000'000);
  CHECK(parse_percent("2.5%") == 0.025);
  for (const char* wrong : {"", "G", "-1", "1,5G", "0,500G", "1.2.3", "12 parsecs", "inf", "nan", "99999999T", "1G5",
                            "0x10", "1 5", "1k2k"}) {
    CAPTURE(wrong);
    CHECK_THROWS_AS(parse_size(wrong), Error);
  }
  CHECK_THROWS_AS(parse_count("1.5"), Error);
}

TEST_CASE("figures are shown with three digits, and can be typed back") {
  // The page's tests read the same file.
  const auto examples = nlohmann::json::parse(test::read_file(test::source_path("tests/analysis/units.json")));
  for (const auto& [kind, format] :
       {std::pair("size", &format_size), {"duration", &format_duration}, {"count", &format_count}}) {
    for (const nlohmann::json& example : examples.at(kind)) CHECK(format(example[0]) == example[1]);
  }
  CHECK(format_size_change(-12'345) == "-12.3 kB");
  CHECK(counted(2, "process", "processes") == "2 processes");
  std::mt19937_64 random(1);
  for (int round = 0; round < 500; ++round) {
    const uint64_t value = random() >> (15 + random() % 49);
    CAPTURE(value);
    CHECK(std::abs(static_cast<double>(parse_size(format_size(value))) - value) <= value * 0.006);
    CHECK(std::abs(static_cast<double>(parse_duration(format_duration(value))) - value) <= value * 0.006);
    CHECK(parse_count(format_count(value)) == value);
  }
}

TEST_CASE("any bytes become safe text, valid JSON, and one word for a shell") {
  CHECK(printable("né\x1b[0m\n\xff") == "né\\x1b[0m\\x0a\\xff");
  std::mt19937 random(2);
  std::string script, expected;
  for (int round = 0; round < 500; ++round) {
    const std::string text = random_bytes(random), safe = printable(text);
    CAPTURE(safe);
    CHECK(printable(safe) == safe);
    CHECK(safe.find_first_of("\n\x1b") == std::string::npos);
    CHECK(nlohmann::json::parse(output::JsonWriter().value(safe).take()) == safe);
    CHECK(nlohmann::json::accept(output::JsonWriter().value(text).take()));

    const size_t width = 2 + random() % 20;
    CHECK(display_width(ellipsize(safe, width)) == std::min(width, display_width(safe)));
    CHECK(printable(ellipsize(safe, width)) == ellipsize(safe, width));

    script += "printf '%s|' " + shell_quote(text) + "\n";
    expected += text + "|";
  }
  CHECK(output_of({"bash"}, {.input = script}) == expected);
}

TEST_CASE("a mistyped word gets the nearest suggestion, and a strange one none") {
  const std::vector<std::string_view> words{"leaks", "layout", "allocations", "app::Orchard"};
  CHECK(suggestion("laeks", words) == "; did you mean 'leaks'?");
  CHECK(suggestion("alloc", words) == "; did you mean 'allocations'?");
  CHECK(suggestion("orchad", words) == "; did you mean 'app::Orchard'?");
  CHECK(suggestion("banana", words).empty());
}

TEST_CASE("long names are shortened") {
  const std::pair<const char*, const char*> functions[] = {
      {"main", "main"},
      {"void std::vector<int, std::allocator<int> >::_M_realloc_insert<int>(int*, int&&)",
       "std::vector<…>::_M_realloc_insert"},
      {"(anonymous namespace)::Tree::grow(int) const [clone .cold]", "Tree::grow"},
      {"std::ostream& operator<< <Foo>(std::ostream&, Foo const&)", "operator<<"},
      {"bool app::operator< <Foo>(Foo, Foo)", "app::operator<"},
      {"Screen::open() const::{lambda(int)#1}::operator()(int) const", "Screen::open::{lambda#1}::operator()"},
      {"operator new[](unsigned long)", "operator new[]"},
      {"Ptr<Foo>::operator->() const", "Ptr<…>::operator->"},
      {"<alloc::vec::Vec<T> as core::clone::Clone>::clone::h0123456789abcdef", "alloc::vec::Vec<…>::clone"},
      {"closure #1 (Swift.Int) -> () in app.run(count: Swift.Int) async throws -> Swift.String",
       "closure #1 in app.run"},
      {"-[Orchard initWithTrees:]", "-[Orchard initWithTrees:]"},
      {"broken<name(", "broken<name("}};
  for (const auto& [whole, brief] : functions) CHECK(names::short_function(whole) == brief);

  const std::string text = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
  const std::string list = "std::vector<" + text + ", std::allocator<" + text + " > >";
  CHECK(names::short_type(list) == "std::vector<std::string>");
  CHECK(names::short_type(list, 20) == "std::vector<string>");
  CHECK(names::short_type(list, 15) == "std::vector<…>");
  CHECK(names::names_type("vector<std::string>", list));
  CHECK(names::names_type("Orchard", "app.Orchard"));
  CHECK(names::names_type("Orch*", "farm::Orchard"));
  CHECK_FALSE(names::names_type("Orchard", "BigOrchard"));
  CHECK_FALSE(names::names_type("Orchard>", "std::vector<farm::Orchard>"));

  std::mt19937 random(3);
  const std::vector<std::string> pieces{
      "<", ">", "(", ")", "operator", "::", " ", " -> ", " as ", "a", ", std::less<", "decltype "};
  for (int round = 0; round < 3000; ++round) {
    std::string name = pieces[random() % pieces.size()];
    while (random() % 8 != 0) name += pieces[random() % pieces.size()];
    CAPTURE(name);
    CHECK_FALSE(names::short_function(name).empty());
    CHECK(names::short_type(name, 0).size() <= 3 * name.size());
  }
}

TEST_CASE("a table aligns its columns and fits the line") {
  output::Table table({{"Bytes"}, {"Name", output::Table::kLeft}});
  table.add_row({"1 B", "né\n"});
  table.add_detail("below");
  CHECK(table.text() == "Bytes  Name\n  1 B  né\\x0a\n       below\n");
  table.add_row({"2 B", std::string(5000, 'x')});
  const std::string text = table.text();
  CHECK(display_width(text.substr(text.rfind("  2 B"))) == output::line_width() + 1);
}

TEST_CASE("an output file is private, and replaces an older one only when it is whole") {
  const Scratch scratch;
  const std::string path = scratch.write("out", "old"), input = scratch.write("input", "trace");
  OutputFile(path, {}).write("abandoned");
  CHECK(read_file(path) == "old");

  OutputFile file(path, {input});
  file.write("new");
  file.commit();
  CHECK(read_file(path) == "new");
  struct stat status {};
  REQUIRE(stat(path.c_str(), &status) == 0);
  CHECK((status.st_mode & 0777) == 0600);
  CHECK(output_of({"ls", "-A", scratch.path()}) == "input\nout\n");

  REQUIRE(symlink("input", (scratch / "link").c_str()) == 0);
  CHECK_THROWS_AS(OutputFile(scratch / "link", {input}), Error);
  CHECK_THROWS_AS(OutputFile(scratch / "no/folder", {}), Error);
  CHECK_THROWS_AS(OutputFile(scratch.path(), {}), Error);

  OutputFile full("/dev/full", {});
  full.write("x");
  CHECK_THROWS_AS(full.commit(), Error);
}

}  // namespace heapscope::test
