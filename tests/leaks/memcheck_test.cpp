#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

// The number that follows a heading of memcheck's leak summary, which is left out if every block was freed.
uint64_t memcheck_bytes(const std::string& summary, const std::string& heading) {
  const size_t at = summary.find(heading);
  if (at == std::string::npos) return 0;
  const size_t start = at + heading.size();
  uint64_t bytes = 0;
  REQUIRE(absl::SimpleAtoi(
      absl::StrReplaceAll(summary.substr(start, summary.find(" bytes", start) - start), {{",", ""}}), &bytes));
  return bytes;
}

}  // namespace

TEST_CASE("real programs leak what Valgrind's memcheck says they do") {
  const Scratch scratch;
  const Arguments command = GENERATE(

      Arguments{"/usr/bin/python3", "-S", "-c", "import threading; t = threading.Thread(); t.start(); t.join()"},
      Arguments{"sqlite3", ":memory:", "create table t(a); insert into t values (1); select * from t"},
      Arguments{"bash", "-c", "words=(a b c); say() { echo $1; }; for word in ${words[@]}; do say $word; done"},
      Arguments{"perl", "-e", "my %seen = map { $_ => 1 } 1..1000"},
      Arguments{"tar", "-cf", "/dev/null", "-C", source_path(""), "samples"},
      Arguments{"sort", source_path("samples/leak.c")});
  INFO(command.front());
  Arguments memcheck{"valgrind", "--undef-value-errors=no", "--leak-check=summary"};
  memcheck.insert(memcheck.end(), command.begin(), command.end());
  const std::string summary = run(memcheck).error;
  INFO(summary);
  REQUIRE(summary.find("HEAP SUMMARY") != std::string::npos);
  const uint64_t lost = memcheck_bytes(summary, "definitely lost: ") + memcheck_bytes(summary, "indirectly lost: ");

  // memcheck's heap lies at low addresses, where a number often passes for a pointer into a lost block.
  const nlohmann::json leaks = record(scratch, command).ask("leaks");
  const auto leaked = leaks["leaked_bytes"].get<uint64_t>();
  CHECK(leaked >= lost);
  CHECK(leaked <= (lost == 0 ? 0 : lost + memcheck_bytes(summary, "possibly lost: ")));
  CHECK(leaks["cycles"].empty());
}

}  // namespace heapscope::test
