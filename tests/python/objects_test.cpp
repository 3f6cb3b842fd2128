#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "python/interpreters.h"
#include "services/service.h"
#include "support/checks.h"
#include "support/recording.h"
#include "trace/reader.h"

namespace heapscope::test {
namespace {

using nlohmann::json;

void build_extension(const Scratch& scratch, const std::string& python, const std::string& source,
                     const std::string& name, const Arguments& options = {}) {
  const std::string headers =
      output_of({python, "-S", "-c", "import sysconfig; print(sysconfig.get_path('include'), end='')"});
  Arguments command = {source.ends_with(".c") ? "cc" : "c++",
                       "-g",
                       "-w",
                       "-shared",
                       "-fPIC",
                       "-I" + headers,
                       source,
                       "-o",
                       scratch / (name + ".so")};
  command.insert(command.end(), options.begin(), options.end());
  output_of(command);
}

Recording record_python(const Scratch& scratch, const Arguments& command, const std::string& allocator = "pymalloc") {
  Recording recording = record(scratch, command, {}, {"PYTHONPATH=" + scratch.path(), "PYTHONMALLOC=" + allocator});
  INFO(recording.outcome.error);
  REQUIRE(recording.outcome.status == 0);
  return recording;
}

void check_is_clean(const Recording& recording, const Arguments& options = {}) {
  const Outcome leaks = recording.show("leaks", options);
  INFO(leaks.output);
  CHECK(leaks.status == 0);
}

void check_finds_the_prize(const Recording& recording) {
  const std::string why = recording.show("why", {"Prize"}).output;
  check_says(why,
             "serve: request -> Shelf.content -> closure wrap.<locals>.<lambda> captures captured -> list[1] -> "
             "dict[*] -> Prize");
  check_says(why, "Prize retains 3.00 MB");
  check_says(recording.show("why", {"bytearray"}).output, "Prize.pixels -> memoryview.obj");
  check_says(recording.show("why").output, "SAMPLES: list");
  const trace::Reader reader(recording.trace);
  CHECK(
      std::ranges::none_of(reader.catalog().strings, [](const std::string& text) { return contains(text, "hunter"); }));
}

}  // namespace

TEST_CASE("Python's references have names, and its dicts' keys stay private") {
  const Scratch scratch;
  for (const std::string& python : all_pythons()) {
    CAPTURE(python);
    check_finds_the_prize(record_python(scratch, {python, python_program("holders.py")}));
  }
  for (const char* allocator : {"malloc", "debug"}) {
    CAPTURE(allocator);
    check_finds_the_prize(record_python(scratch, {kSystemPython, python_program("holders.py")}, allocator));
  }
}

TEST_CASE("Ordinary programs leak nothing, while they run and at their end") {
  const Scratch scratch;
  for (const std::string& python : all_pythons()) {
    // Debian's is of the same version as one of the others.
    const char* const allocator = python == kSystemPython ? "malloc" : "pymalloc";
    CAPTURE(python);
    const Recording recording = record_python(scratch, {python, python_program("ordinary.py")}, allocator);
    check_is_clean(recording);
    check_is_clean(recording, {"--snapshot", "middle"});
    for (const char* end : {"exit", "thread"})
      check_is_clean(record_python(scratch, {python, python_program("standard_modules.py"), end}));
  }
}

TEST_CASE("inspect reads the objects of a Python process and of its core") {
  const Scratch scratch;
  const Service service({kSystemPython, python_program("holders.py"), "wait"});
  output_of({"gcore", "-o", scratch / "core", service.pid});
  for (const std::string& target : {service.pid, scratch / ("core." + service.pid)}) {
    const Recording inspected = {scratch / "trace", heapscope({"inspect", target, "-o", scratch / "trace", "--force"})};
    check_finds_the_prize(inspected);
    check_is_clean(inspected);
  }
}

TEST_CASE("Each class has as many objects as the collector knows") {
  const Scratch scratch;
  for (const std::string& python : {kSystemPython, all_pythons().back()}) {
    CAPTURE(python);
    const Recording recording = record_python(scratch, {python, python_program("census.py")});
    check_is_clean(recording);
    std::map<std::string, uint64_t> found;
    const json census = recording.ask("objects", {"--top", "100000"});
    for (const json& row : census["rows"]) {
      const std::string type = row["type"];
      found[type.starts_with("method ")    ? "method"
            : type.starts_with("closure ") ? "function"
                                           : type] += row["count"].get<uint64_t>();
    }
    std::istringstream lines(recording.outcome.output);
    uint64_t total = 0;
    std::string name;
    for (uint64_t count = 0; lines >> count && std::getline(lines >> std::ws, name); total += count) {
      CAPTURE(name);
      // The collector forgets those of these that hold nothing that it knows.
      const bool may_be_untracked = name == "tuple" || name == "dict" || name == "PyCapsule";
      if (may_be_untracked) {
        CHECK(found[name] >= count);
      } else {
        CHECK(found[name] == count);
      }
    }
    CHECK(total > 30'000);
  }
}

TEST_CASE("On random graphs, garbage and retain cycles are what Python's collector frees and leaves") {
  const Scratch scratch;
  int seed = 0;
  for (const std::string& python : all_pythons()) {
    CAPTURE(python, ++seed);
    build_extension(scratch, python, python_program("links.c"), "links");
    const Recording recording =
        record_python(scratch, {python, python_program("random_graph.py"), std::to_string(seed)});
    const json fates = json::parse(recording.outcome.output);
    const json nodes = recording.ask("why", {"Node", "--top", "10000", "--process", "python*"})["objects"];
    REQUIRE(nodes.size() == fates.size());
    std::map<std::string, size_t> right;
    size_t hidden = 0;
    for (const json& node : nodes) {
      const std::string verdict = node["verdict"], fate = fates.at(node["address"].get<std::string>());
      const std::string found = contains(verdict, "cycle")     ? "leaked"
                                : verdict == "still reachable" ? "reachable"
                                                               : verdict;
      // A stale word may hide a node, but nothing may make a leak of one.
      if (found != fate && found == "reachable") {
        ++hidden;
      } else {
        REQUIRE(found == fate);
        ++right[fate];
      }
    }
    CHECK(std::min({right["leaked"], right["garbage"], right["reachable"]}) > 50);
    CHECK(hidden < nodes.size() / 20);
    CHECK(recording.ask("leaks")["lost"].empty());
  }
}

TEST_CASE("A cycle through an extension has the names of its fields") {
  const Scratch scratch;
  build_extension(scratch, kSystemPython, python_program("widgets.cpp"), "widgets");
  const std::string leaks =
      record_python(scratch, {kSystemPython, python_program("dialogs.py"), "leak"}).show("leaks").output;
  for (const char* ring : {"Button.on_click -> method Dialog.close captures __self__ -> Dialog.ok -> Button",
                           "Menu.items[0] -> Window.menu -> Menu", "Watcher.menu.(keep_alive) -> Watcher"}) {
    check_says(leaks, ring);
  }
  check_says(leaks, "weaken: Menu.items[0]");
  check_is_clean(record_python(scratch, {kSystemPython, python_program("dialogs.py"), "fixed"}));

  output_of({"cython3", python_program("sensors.pyx"), "-o", scratch / "sensors.c"});
  build_extension(scratch, kSystemPython, scratch / "sensors.c", "sensors");
  build_extension(scratch, kSystemPython, python_program("links.c"), "links");
  const Recording others = record_python(scratch, {kSystemPython, python_program("stations.py")});
  CHECK(others.ask("leaks")["lost"].empty());
  const std::string text = others.show("leaks").output;
  for (const char* ring : {"Station.sensor -> sensors.Sensor.listener -> Station",
                           "Grid.cells -> numpy.ndarray[1] -> Grid", "Relay.link -> links.Hidden.target -> Relay"}) {
    check_says(text, ring);
  }
}

TEST_CASE("A cycle through nanobind has the names of its fields") {
  if (!have_tool("micromamba")) return;
  const Scratch scratch;
  const std::string python = all_pythons().back();
  const std::string home = output_of({python, "-c", "import nanobind; print(nanobind.__path__[0], end='')"});
  build_extension(scratch, python, python_program("widgets.cpp"), "widgets",
                  {"-DWITH_NANOBIND", home + "/src/nb_combined.cpp", "-I" + home + "/include",
                   "-I" + home + "/ext/robin_map/include"});
  const std::string leaks = record_python(scratch, {python, python_program("dialogs.py"), "leak"}).show("leaks").output;
  for (const char* ring :
       {"Dialog.ok -> widgets.Button.on_click -> method Dialog.close captures __self__ -> Dialog",
        "Window.menu -> widgets.Menu.items[0] -> Window", "Watcher.menu -> widgets.Menu.(keep_alive) -> Watcher"}) {
    check_says(leaks, ring);
  }
  check_is_clean(record_python(scratch, {python, python_program("dialogs.py"), "fixed"}));
}

TEST_CASE("An object that lacks a Py_DECREF is lost, with the extension's line and the test") {
  const Scratch scratch;
  scratch.write("test_points.py",
                "import links, unittest\nclass Points(unittest.TestCase):\n"
                "  def test_decodes(self):\n    for _ in range(7): links.lose_points()\n");
  for (const auto& [python, allocator] :
       {std::pair(kSystemPython, "pymalloc"), std::pair(all_pythons().back(), "malloc")}) {
    CAPTURE(python);
    build_extension(scratch, python, python_program("links.c"), "links");
    const Recording recording = record_python(scratch, {python, "-m", "unittest"}, allocator);
    const json lost = recording.ask("leaks")["lost"];
    REQUIRE(lost.size() == 1);
    CHECK(lost[0]["type"] == "list");
    CHECK(lost[0]["count"] == 7 * 102);
    check_says(lost[0]["tests"].dump(), "test_decodes");
    const std::string text = recording.show("leaks").output;
    check_says(text, "1 Py_DECREF is missing");
    check_says(text, "allocated in lose_points  links.c:");
  }
}

TEST_CASE("What an extension keeps or loses once is no finding, and what it loses in each call is") {
  const Scratch scratch;
  // Debian's has its heap at low addresses, where a number may happen to point at a block.
  const std::string python = all_pythons().back();
  build_extension(scratch, python, python_program("links.c"), "links");
  const auto record_calls = [&](const std::string& calls, const char* allocator = "pymalloc") {
    return record_python(scratch, {python, scratch.write("calls.py", "import links\n" + calls)}, allocator);
  };
  check_is_clean(record_calls("for each in range(200): links.watch(int, lambda _: each)"));

  const Recording once = record_calls("links.lose_set()");
  check_is_clean(once);
  check_says(once.outcome.error, "record with PYTHONMALLOC=malloc to be sure");
  CHECK(record_calls("links.lose_set()", "malloc").ask("leaks")["leaked_count"] == 1);
  CHECK(record_calls("for _ in range(50): links.lose_set()").ask("leaks")["leaked_count"] >= 45);

  // A pointer into its middle is not its holder.
  CHECK(record_calls("links.lose_text()").ask("leaks")["leaked_bytes"] > 100'000);
}

TEST_CASE("At a job's peak, its views and its cache have their variables' names") {
  const Scratch scratch;
  // That peak is in the middle of a resize of the cache's table.
  const Recording job = record(scratch, {kSystemPython, source_path("samples/batches.py")}, {"--snapshot", "peak"});
  CHECK(job.ask("why", {"SAMPLES"})["objects"][0]["retained_bytes"] >= 40'000'000);
  CHECK(job.ask("why", {"describe"})["objects"][0]["retained_bytes"] > 5'000'000);
  CHECK(!contains(job.outcome.error, "snapshots lack them"));
  check_is_clean(job);
}

TEST_CASE("A peak has its variable's name, though it ends as that is dropped") {
  const Scratch scratch;
  for (const std::string& python : all_pythons()) {
    for (const auto& [end, holder] :
         {std::pair("end", "__main__.ROWS -> list"), std::pair("return", "report: rows -> list")}) {
      CAPTURE(python, end);
      const Recording recording = record(scratch, {python, python_program("peaks.py"), end}, {"--snapshot", "peak"});
      check_says(recording.show("why", {"bytes", "--top", "1"}).output, holder);
      check_is_clean(recording, {"--snapshot", "peak"});
    }
  }
}

TEST_CASE("growth names the cache that grows") {
  const Scratch scratch;
  const Recording recording =
      record_python(scratch, {all_pythons().back(), "-c",
                              "import ctypes, functools\ndescribe = functools.cache(lambda key: [key] * 20)\n"
                              "for key in range(9000):\n  describe(key)\n"
                              "  if key % 3000 == 2999: ctypes.CDLL(None).heapscope_snapshot(b'batch')"});
  check_says(recording.show("growth").output, "__main__.describe.cache (global) grew by");
}

TEST_CASE("numpy, pandas, pytest and a daemon thread leak nothing") {
  const Scratch scratch;
  // The array, its object's class and the globals are a cycle that the collector cannot break.
  check_is_clean(record_python(scratch, {kSystemPython, "-c",
                                         "import numpy, pandas\nclass Cell:\n  def draw(self): pass\n"
                                         "CELLS = pandas.DataFrame({'cell': numpy.array([Cell()])})"}));

  scratch.write("test_sums.py",
                "import numpy, threading, time\n"
                "def work():\n  rows = [[each] for each in range(1000)]\n  while rows: time.sleep(0.0001)\n"
                "def test_sum(tmp_path):\n  threading.Thread(target=work, daemon=True).start()\n"
                "  assert numpy.arange(4).sum() == 6\n");
  check_is_clean(record_python(scratch, {kSystemPython, "-m", "pytest"}));
}

}  // namespace heapscope::test
