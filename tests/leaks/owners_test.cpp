#include <absl/strings/match.h>

#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

Recording record_cpp(const Scratch& scratch, const std::string& options, const std::string& source) {
  const std::string declaration = "extern \"C\" __attribute__((weak)) void heapscope_snapshot(const char*);\n";
  const std::string path = scratch.write("program.cpp", declaration + source);
  return record(scratch, {compile(scratch, path, "c++ -std=c++17 " + options + " $SRC -o $OUT")});
}

}  // namespace

TEST_CASE("connections that own themselves are leaks only at exit") {
  const Scratch scratch;
  const Recording recording = record_cpp(scratch, GENERATE("-O1 -g", "-O1"), R"cpp(
#include <memory>
#include <vector>
    struct Connection {
      std::shared_ptr<Connection> self;
    };
    std::vector<Connection*> open_connections;
    [[gnu::noinline]] void accept_one() {
      const auto connection = std::make_shared<Connection>();
      open_connections.push_back((connection->self = connection).get());
    }
    int main() {
      for (int i = 0; i < 3; i++) accept_one();
      heapscope_snapshot("running");
      open_connections[0]->self.reset();
    })cpp");
  const nlohmann::json running = recording.ask("leaks", {"--snapshot", "running"});
  CHECK(running["leaked_count"] == 0);
  const Outcome text = recording.show("leaks", {"--snapshot", "running"});
  CHECK(text.status == 0);
  CHECK(running["self_owned"].at(0)["count"] == 3);
  CHECK(absl::StrContains(text.output, "3 self-owned cycles"));
  CHECK(recording.ask("leaks")["leaked_count"] == 2);
}

}  // namespace heapscope::test
