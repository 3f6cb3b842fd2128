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
                     const std::string& name) {
  const std::string headers =
      output_of({python, "-S", "-c", "import sysconfig; print(sysconfig.get_path('include'), end='')"});
  output_of({source.ends_with(".c") ? "cc" : "c++", "-g", "-w", "-shared", "-fPIC", "-I" + headers, source, "-o",
             scratch / (name + ".so")});
}

Recording record_python(const Scratch& scratch, const Arguments& command, const std::string& allocator = "pymalloc") {
  Recording recording = record(scratch, command, {}, {"PYTHONPATH=" + scratch.path(), "PYTHONMALLOC=" + allocator});
  INFO(recording.outcome.error);
  REQUIRE(recording.outcome.status == 0);
  return recording;
}

void check_is_clean(const Recording& recording) {
  const Outcome leaks = recording.show("leaks");
  INFO(leaks.output);
  CHECK(leaks.status == 0);
}

void check_finds_the_prize(const Recording& recording) {
  const std::string why = recording.show("why", {"Prize"}).output;
  check_says(why,
             "serve: request -> Shelf.content -> closure wrap.<locals>.<lambda> captures captured -> list[1] -> "
             "dict[*] -> Prize");
  check_says(why, "Prize retains 3.00 MB");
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
    check_says(text, "links.c:");
  }
}

TEST_CASE("A view holds its base, and numpy, pytest and a daemon thread leak nothing") {
  const Scratch scratch;
  const Recording views = record_python(
      scratch, {kSystemPython, "-c",
                "import numpy, os\nSAMPLES = [numpy.ones((1000, 1000))[:2] for _ in range(5)]\nos._exit(0)"});
  check_says(views.show("why", {"SAMPLES"}).output, "40.0 MB");
  check_is_clean(views);

  scratch.write("test_sums.py",
                "import numpy, threading, time\n"
                "def work():\n  rows = [[each] for each in range(1000)]\n  while rows: time.sleep(0.0001)\n"
                "def test_sum(tmp_path):\n  threading.Thread(target=work, daemon=True).start()\n"
                "  assert numpy.arange(4).sum() == 6\n");
  check_is_clean(record_python(scratch, {kSystemPython, "-m", "pytest"}));
}

}  // namespace heapscope::test
