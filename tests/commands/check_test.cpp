#include "commands/shop.h"

namespace heapscope::test {
namespace {

// Tests, failures and errors, as a reader of JUnit files counts them.
std::string junit_counts(const std::string& path) {
  return output_of({"/usr/bin/python3", "-c",
                    "import sys, junitparser; x = junitparser.JUnitXml.fromfile(sys.argv[1]); x.update_statistics(); "
                    "print(x.tests, x.failures, x.errors)",
                    path});
}

}  // namespace

TEST_CASE("check fails on a leak, and on a figure above its limit") {
  CHECK(leaky_shop().show("check").status == 1);
  const Recording clean = record_shop(0, 0, 1000);
  CHECK(clean.show("check").status == 0);
  CHECK(clean.show("check", {"--max-peak", "1320", "--max-allocations", "11", "--max-growth", "320"}).status == 0);
  CHECK(clean.show("check", {"--max-peak", "1319"}).status == 1);
  CHECK(clean.show("check", {"--max-allocations", "10"}).status == 1);
  CHECK(clean.show("check", {"--max-growth", "319"}).status == 1);
  check_refused(clean.show("check", {"--ignore", "leaks"}), "nothing is left");
}

TEST_CASE("a baseline excuses what it had, also after a rebuild") {
  const std::string baseline = leaky_shop().trace;
  const Scratch scratch;
  const std::string moved = scratch.write("moved.c", "\n\n\n" + read_file(source_path("tests/commands/shop.c")));
  const std::string rebuilt = compile(scratch, moved, "cc -O0 -g $SRC -o $OUT");
  CHECK(record(scratch, {rebuilt, "5", "3", "1000000"}).show("check", {"--baseline", baseline}).status == 0);
  CHECK(record_shop(2, 0, 1'050'000).show("check", {"--baseline", baseline}).status == 0);
  CHECK(record_shop(5, 3, 2'000'000).show("check", {"--baseline", baseline}).status == 1);

  const Recording worse = record_shop(6, 3, 1'000'000);
  const Outcome verdict = worse.show("check", {"--baseline", baseline});
  CHECK(verdict.status == 1);
  check_says(verdict.output, "600 B in 6 blocks (was 500 B in 5 blocks)");
  CHECK(worse.show("check", {"--baseline", baseline, "--tolerance", "25%"}).status == 0);

  const Recording without_cycles = record_shop(50, 0, 1'000'000);
  CHECK(leaky_shop().show("check", {"--baseline", without_cycles.trace, "--tolerance", "500%"}).status == 1);
}

TEST_CASE("suppressions of all three kinds hide leaks from check and leaks") {
  const std::string valgrind = shop_folder().write(
      "valgrind.supp", "{\n receipts\n Memcheck:Leak\n fun:calloc\n fun:lose_receipt\n fun:main\n}\n");
  const std::string others = shop_folder().write("lsan.supp", "leak:libnothing.so\r\ntype:Cart\r\n");
  CHECK(leaky_shop().ask("leaks", {"--suppressions", valgrind})["leaked_bytes"] == 192);
  const Outcome verdict = leaky_shop().show("check", {"--suppressions", valgrind, "--suppressions", others});
  CHECK(verdict.status == 0);
  check_says(verdict.output, "2 used, 1 unused");
  check_refused(leaky_shop().show("check", {"--suppressions", "missing"}), "cannot read missing");
}

TEST_CASE("moving a closure to another line changes nothing for check or diff") {
  const Scratch scratch;
  const auto record_screens = [&](const std::string& first_lines) {
    const std::string source =
        scratch.write("screens.cpp", first_lines + read_file(source_path("samples/screens.cpp")));
    return record(scratch, {compile(scratch, source)});
  };
  const Recording before = record_screens(""), after = record_screens("\n\n\n");
  CHECK(after.show("check", {"--baseline", before.trace}).status == 0);
  CHECK(before.ask("diff", {after.trace})["types"].empty());
}

TEST_CASE("the entries that Valgrind writes for a C++ program hide its leaks") {
  const Scratch scratch;
  const std::string compiler = GENERATE("g++ -O0", "g++ -O2", "clang++ -O2");
  CAPTURE(compiler);
  const std::string program =
      compile(scratch, source_path("samples/screens.cpp"), compiler + " -std=c++20 -gdwarf-4 $SRC -o $OUT");
  const std::string entries =
      run_shell("valgrind -q --leak-check=full --gen-suppressions=all " + program + " 2>&1 | sed -n '/^{/,/^}/p'")
          .output;
  CAPTURE(entries);
  const Recording screens = record(scratch, {program});
  CHECK(screens.show("check").status == 1);
  CHECK(screens.show("check", {"--suppressions", scratch.write("screens.supp", entries)}).status == 0);
}

TEST_CASE("JUnit has the verdict, or the reason why there is none") {
  const std::string xml = shop_folder() / "verdict.xml";
  CHECK(leaky_shop().show("check", {"--max-peak", "1G", "--junit", xml}).status == 1);
  CHECK(junit_counts(xml) == "3 2 0\n");  // the leaks come before a mark, which has a case too

  const std::string whole = read_file(record_shop(0, 0, 1).trace);
  const std::string cut = shop_folder().write("cut", whole.substr(0, whole.size() - 20));
  check_refused(heapscope({"check", cut, "--junit", xml}), "incomplete");
  CHECK(junit_counts(xml) == "1 0 1\n");
  check_refused(heapscope({"check", cut, "--ignore", "leaks", "--max-peak", "1G"}), "incomplete");
  check_refused(leaky_shop().show("check", {"--baseline", cut}), cut + ": ");
}

}  // namespace heapscope::test
