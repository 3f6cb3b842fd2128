#include "symbols/perf_map.h"

#include <fcntl.h>

#include <filesystem>
#include <fstream>

#include "support/catch.h"
#include "support/scratch.h"

namespace heapscope::test {
namespace {

// A process with a root folder of its own.
struct MappedProcess {
  MappedProcess() { std::filesystem::create_directory(scratch / "tmp"); }

  symbols::PerfMap map(time_t started = 0) const {
    const std::string root = scratch / ".";
    return symbols::PerfMap({7, geteuid(), started, std::make_shared<Descriptor>(open(root.c_str(), O_PATH))});
  }
  void write(const std::string& text, std::ios::openmode mode = std::ios::app) const {
    std::ofstream(path, mode) << text;
  }

  Scratch scratch;
  std::string path = scratch / "tmp/perf-7.map";
};

std::string mapped_name(symbols::PerfMap& map, uint64_t return_address) {
  map.catch_up();
  return map.locate(return_address).value_or(symbols::SourceLocation{}).function;
}

TEST_CASE("A perf map is followed as it grows, and when it is written anew") {
  const MappedProcess process;
  symbols::PerfMap map = process.map();
  CHECK(mapped_name(map, 0x1008).empty());
  process.write("1000 10 first one\r\n\nno numbers here\nffffffffffffffff 9 wraps\n  0x2000\t0x10 sec");
  CHECK(mapped_name(map, 0x1000).empty());
  CHECK(mapped_name(map, 0x1010) == "first one");
  CHECK(mapped_name(map, 0x2008).empty());
  process.write("ond\n1008 4 later\n");
  CHECK(mapped_name(map, 0x2008) == "second");
  CHECK(mapped_name(map, 0x1009) == "later");
  process.write("3000 10 void app.Shop.open(int, long)\n", std::ios::trunc);
  CHECK(mapped_name(map, 0x3008) == "app.Shop.open(int, long)");
  CHECK(mapped_name(map, 0x2008).empty());
}

TEST_CASE("A JavaScript function in a perf map has a file and a line") {
  const MappedProcess process;
  symbols::PerfMap map = process.map();
  process.write(
      "10 8 JS:*get size file:///my app/a.mjs:12:3\n20 8 JS:~ /b.js:4:1\n30 8 Builtin:ArrayMap\n"
      "40 8 LazyCompile:~serve /c.js:7\n");
  CHECK(mapped_name(map, 0x14) == "get size");
  CHECK(map.locate(0x14)->file == "/my app/a.mjs");
  CHECK(map.locate(0x14)->line == 12);
  CHECK(mapped_name(map, 0x24) == "anonymous function at b.js:4");
  CHECK(mapped_name(map, 0x34) == "Builtin:ArrayMap");
  CHECK(mapped_name(map, 0x44) == "serve");
  CHECK(map.locate(0x44)->line == 7);
}

TEST_CASE("A perf map that is older than its process, or a link, gives no names") {
  const MappedProcess process;
  process.write("10 8 name\n");
  symbols::PerfMap of_later_process = process.map(time(nullptr) + 60);
  CHECK(mapped_name(of_later_process, 0x14).empty());

  std::filesystem::rename(process.path, process.scratch / "other");
  std::filesystem::create_symlink(process.scratch / "other", process.path);
  symbols::PerfMap linked = process.map();
  CHECK(mapped_name(linked, 0x14).empty());
}

}  // namespace
}  // namespace heapscope::test
