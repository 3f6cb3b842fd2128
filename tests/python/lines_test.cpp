#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "abi/python_lines.h"
#include "python/interpreters.h"
#include "support/checks.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

using nlohmann::json;

bool is_python(const json& frame) { return frame["module"] == "[Python]"; }

std::string text_of(const json& frame) {
  return fmt::format("{} {}:{}", frame["function"].get<std::string>(), frame["file"].get<std::string>(),
                     frame["line"].get<int>());
}

// A stack without the interpreter's own calls: Python's as "function:line", and others by their module's name.
std::string outline_of(const json& stack) {
  std::string outline, last;
  for (const json& frame : stack) {
    const std::string module = std::filesystem::path(frame["module"].get<std::string>()).filename();
    const std::string part = is_python(frame)
                                 ? fmt::format("{}:{}", frame["function"].get<std::string>(), frame["line"].get<int>())
                                 : module.substr(0, module.find('.'));
    if (!contains(part, "python3") && part != "_ctypes" && part != "libffi" && std::exchange(last, part) != part)
      outline += " " + part;
  }
  return outline;
}

json rows_by_stack(const Recording& recording, const std::string& match) {
  return recording.ask("allocations", {"--by", "stack", "--top", "100000", "--match", match})["rows"];
}

// The stack that allocated so many bytes, and a terminator.
json stack_of_bytearray(const json& rows, uint64_t size) {
  const auto row = std::find_if(rows.begin(), rows.end(), [&](const json& one) { return one["bytes"] == size + 1; });
  CAPTURE(size);
  REQUIRE(row != rows.end());
  return (*row)["stack"];
}

std::map<std::string, int> tests_that_lose(const Recording& recording) {
  std::map<std::string, int> counts;
  const json leaks = recording.ask("leaks");
  for (const json& finding : leaks["lost"]) {
    if (!contains(finding.dump(), "losing.c")) continue;
    for (const json& test : finding["tests"]) counts[test["name"]] += test["count"].get<int>();
  }
  return counts;
}

}  // namespace

TEST_CASE("Stacks have the frames that Python itself reports") {
  const Scratch scratch;
  for (const std::string& python : all_pythons()) {
    // Only with this are stacks recorded between those that are compared.
    const std::string allocator = python == kSystemPython ? "PYTHONMALLOC=pymalloc" : "PYTHONMALLOC=malloc";
    CAPTURE(python);
    const Recording recording = record(scratch, {python, python_program("random_calls.py")}, {}, {allocator});
    REQUIRE(recording.outcome.status == 0);
    std::map<std::string, uint64_t> found;
    for (const json& row : rows_by_stack(recording, "ffi_call")) {
      std::string frames;
      for (const json& frame : row["stack"]) frames += is_python(frame) ? "\n" + text_of(frame) : "";
      if (frames.starts_with("\nallocate "))
        found[frames.substr(frames.find('\n', 1) + 1)] += row["bytes"].get<uint64_t>();
    }
    const std::map<std::string, uint64_t> expected = json::parse(recording.outcome.output);
    CHECK(expected.size() > 150);
    CHECK(found.size() == expected.size());
    const auto wrong = std::ranges::find_if(expected, [&](const auto& one) { return found[one.first] != one.second; });
    CHECK((wrong == expected.end() ? "" : wrong->first).empty());
  }
}

TEST_CASE("Python's frames stand among the native ones, and the user's line is responsible") {
  const Scratch scratch;
  std::filesystem::create_directory(scratch / "site-packages");
  scratch.write("site-packages/package.py",
                "import zlib\ndef make_cells():\n  return zlib.compress(bytearray(9_000_000))\n");
  for (const std::string& python : all_pythons()) {
    CAPTURE(python);
    const Recording recording =
        record(scratch, {python, python_program("through_qsort.py")}, {}, {"PYTHONPATH=" + scratch / "site-packages"});
    const std::string outline = outline_of(stack_of_bytearray(rows_by_stack(recording, "make_cells"), 9'000'000));
    CHECK(outline.starts_with(" make_cells:3 "));
    check_says(outline, " allocate:18 libc sort_rows:23 <module>:26 libc");

    const std::string text =
        recording.show("allocations", {"--by", "stack", "--match", "make_cells", "--top", "1"}).output;
    check_says(text, "allocate  through_qsort.py:18  via make_cells");
    check_says(text, "<module>  through_qsort.py:26");
    for (const char* folded : {"package.py", "<string>", "PyEval", "libffi"}) {
      CAPTURE(text, folded);
      CHECK(!contains(text, folded));
    }
  }
}

TEST_CASE("Without a line of the user's, Python's own is responsible, and not the interpreter") {
  const Scratch scratch;
  const Recording recording = record(
      scratch,
      {kSystemPython, "-m", "json.tool", scratch.write("text", '"' + std::string(8'000'000, 'a') + '"'), "/dev/null"});
  CHECK(recording.ask("allocations", {"--sort", "bytes"})["rows"][0]["file"].get<std::string>().ends_with(".py"));
}

TEST_CASE("Deep recursion, a fork, daemon threads and the interpreter's end are traced") {
  const Scratch scratch;
  for (const std::string& python : all_pythons()) {
    CAPTURE(python);
    const Recording recording = record(scratch, {python, python_program("hazards.py")});
    REQUIRE(recording.outcome.status == 0);
    const json rows = recording.ask("allocations", {"--by", "stack", "--sort", "bytes", "--top", "10"})["rows"];
    CHECK(outline_of(stack_of_bytearray(rows, 7'000'001)).starts_with(" descend:22 descend:20"));
    CHECK(stack_of_bytearray(rows, 7'000'001).back()["function"] == "(stack cut short)");
    CHECK(outline_of(stack_of_bytearray(rows, 7'000'002)).starts_with(" Last.__del__:33 libc"));
    CHECK(outline_of(stack_of_bytearray(rows, 7'000'003)).starts_with(" <module>:39 libc"));
  }
}

TEST_CASE("A program may load libpython, restart it, lend its thread state and unload it") {
  const Scratch scratch;
  const std::string library =
      output_of({kSystemPython, "-c", "import sysconfig; print(sysconfig.get_config_var('INSTSONAME'), end='')"});
  const Recording recording = record(scratch, {compile(scratch, python_program("embeds.c")), library});
  REQUIRE(recording.outcome.status == 0);
  const json rows = recording.ask("allocations", {"--by", "stack", "--sort", "bytes", "--top", "10"})["rows"];
  CHECK(outline_of(stack_of_bytearray(rows, 2 * 7'000'000 + 1)).starts_with(" grow:2 <module>:3 embeds"));
  CHECK(stack_of_bytearray(rows, 5'000'000 - 1)[0]["function"] == "main");
  check_says(recording.show("summary").output, "one Python thread state on several threads");
}

TEST_CASE("Another version, or a free-threaded one, is named in a note") {
  const Scratch scratch;
  const auto summary_of = [&](const std::string& version, const std::string& variables) {
    const std::string source = scratch.write(
        "other.c", fmt::format("const char* Py_GetVersion(void) {{ return \"{} (main)\"; }}\n{}\nint main() {{}}",
                               version, variables));
    return record(scratch, {compile(scratch, source, "cc -rdynamic $SRC -o $OUT")}).show("summary").output;
  };
  check_says(summary_of("3.9.2", ""), "Python 3.9.2 is traced as a plain program");
  check_says(summary_of("3.14.1", "long Py_Version = 0x030e01f0, _PyRuntime[8] = {0, 0, 1};"),
             "free-threaded Python 3.14.1 is traced as a plain program");
}

TEST_CASE("Findings name their test of unittest or pytest") {
  const Scratch scratch;
  const std::string library =
      compile(scratch, scratch.write("losing.c", "#include <stdlib.h>\nint lose(void) { return malloc(100) != 0; }"),
              "cc -g -shared -fPIC $SRC -o $OUT");
  scratch.write("test_store.py", read_file(python_program("test_store.py")));
  const Arguments environment = {"LOSING_LIBRARY=" + library};
  for (const std::string& python : all_pythons()) {
    CAPTURE(python);
    CHECK(tests_that_lose(record(scratch, {python, "-m", "unittest"}, {}, environment)) ==
          std::map<std::string, int>{{"test_saves (test_store.DiskTest.test_saves)", 1},
                                     {"test_on_a_thread (test_store.MemoryTest.test_on_a_thread)", 2}});
  }
  CHECK(tests_that_lose(record(scratch, {kSystemPython, "-m", "pytest"}, {}, environment)) ==
        std::map<std::string, int>{{"test_store.py::DiskTest::test_saves", 1},
                                   {"test_store.py::MemoryTest::test_on_a_thread", 2}});
}

TEST_CASE("A table of lines is read as Python reads it") {
  const char* const program =
      "import json, argparse as module\n"
      "def within(code): return [code] + [c for k in code.co_consts if type(k) is type(code) for c in within(k)]\n"
      "codes = within(compile(open(module.__file__).read(), '', 'exec'))\n"
      "print(json.dumps([[c.co_firstlineno, list(c.co_linetable), [p[0] for p in c.co_positions()]] for c in codes]))";
  for (const std::string& python : all_pythons()) {
    size_t right = 0, wrong = 0;
    for (const json& code : json::parse(output_of({python, "-c", program}))) {
      const std::vector<uint8_t> table = code[1];
      protocol::python::LineCursor cursor;
      // It steps forwards, and now and then wraps around.
      for (size_t step = 0, units = code[2].size(); step < units; ++step) {
        const size_t unit = step * 7 % units;
        if (!code[2][unit].is_null()) ++(cursor.line_of(unit, table, code[0]) == code[2][unit] ? right : wrong);
      }
    }
    CAPTURE(python);
    CHECK(right > 10'000);
    CHECK(wrong == 0);
  }
}

}  // namespace heapscope::test
