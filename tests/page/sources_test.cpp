#include "web/sources.h"

#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "support/catch.h"
#include "support/error.h"
#include "support/trace_builder.h"

namespace heapscope::web {
namespace {

struct SourceTree {
  // Makes a file that the trace names at line 1.
  std::string named(const std::string& name, const std::string& text) {
    std::string path = folder + "/" + name;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path());
    if (!text.empty()) std::ofstream(path) << text;
    builder.stack({"f|" + path + ":1"});
    return path;
  }

  std::string excerpts(const std::string& only_in = "") {
    std::vector<std::string> included;
    return Sources(builder.catalog, only_in).excerpts_answer(included);
  }

  test::TraceBuilder builder;
  std::string folder = std::filesystem::path(builder.path).parent_path();
};

bool mentions(const std::string& text, const char* word) { return text.find(word) != std::string::npos; }

}  // namespace

TEST_CASE("a file that is not source code is not read, although the trace names it") {
  SourceTree tree;
  tree.named("main.c", "int shown;");
  const std::string key = tree.named("id_ed25519", "secret");
  std::filesystem::create_symlink(key, tree.named("link.c", ""));
  tree.named("binary.c", std::string("secret\0", 7));
  REQUIRE(mkfifo(tree.named("pipe.c", "").c_str(), 0600) == 0);

  CHECK(mentions(tree.excerpts(), "int shown;"));
  CHECK_FALSE(mentions(tree.excerpts(), "secret"));
  CHECK_FALSE(mentions(Sources(tree.builder.catalog, "").file_answer(key), "secret"));
}

TEST_CASE("a report holds only the lines near those that the trace names") {
  SourceTree tree;
  const std::string path = tree.named("long.c", "int near;" + std::string(50, '\n') + "int distant;");
  CHECK(mentions(tree.excerpts(), "int near;"));
  CHECK_FALSE(mentions(tree.excerpts(), "int distant;"));
  CHECK(mentions(Sources(tree.builder.catalog, "").file_answer(path), "int distant;"));
}

TEST_CASE("a source folder finds moved files, and confines the search") {
  SourceTree tree;
  tree.named("outside.c", "secret");
  tree.named("checkout/src/moved.c", "");
  tree.builder.stack({"f|/build/machine/src/moved.c:1", "g|../outside.c:1"});
  std::ofstream(tree.folder + "/checkout/src/moved.c") << "int moved;";

  const Sources sources(tree.builder.catalog, tree.folder + "/checkout");
  CHECK(mentions(sources.file_answer("/build/machine/src/moved.c"), "int moved;"));
  CHECK_FALSE(mentions(tree.excerpts(tree.folder + "/checkout"), "secret"));
  CHECK_THROWS_AS(Sources(tree.builder.catalog, tree.folder + "/missing"), Error);
}

}  // namespace heapscope::web
