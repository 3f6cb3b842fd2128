#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/recording.h"
#include "trace/reader.h"

namespace heapscope::test {

TEST_CASE("A library under /usr/lib has its types and fields") {
  const Scratch library_folder, program_folder;
  const std::string source = source_path("tests/native/programs/depot.cpp");
  // This path begins as an installed library's does, and takes no privilege to make.
  const std::string library =
      "/usr/lib/../.." +
      compile(library_folder, source, "c++ -O1 -g -shared -fPIC $SRC -o $OUT.so && ln -s $OUT.so $OUT") + ".so";
  const std::string program = compile(program_folder, source, "c++ -DDEPOT_PROGRAM $SRC -o $OUT");
  const Recording recording = record(program_folder, {program, library});
  REQUIRE(recording.outcome.status == 0);

  const trace::Reader reader(recording.trace);
  const std::vector<trace::Module>& modules = reader.catalog().modules;
  REQUIRE(std::any_of(modules.begin(), modules.end(), [&](const trace::Module& one) { return one.path == library; }));
  const nlohmann::json edge = recording.ask("why", {"Shelf"}).at("objects").at(0).at("path").at(0);
  CHECK(edge["from"] == "depot");
  CHECK(edge["field"] == "spare_shelf");
}

}  // namespace heapscope::test
