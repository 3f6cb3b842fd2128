#include "analysis/graph/ownership.h"
#include "graph/scene.h"
#include "support/catch.h"

namespace heapscope::analysis {
namespace {

struct Holders : Scene {
  // The root of the block's path, and the root that dominates the block: "none" if it is shared.
  std::pair<std::string, std::string> roots_of(NodeId node) const {
    const MemoryGraph graph = build();
    const Ownership found = find_ownership(graph, [&] { return judge(graph); });
    NodeId top = node;
    while (found.dominators.parent[top] != kNoNode) top = found.dominators.parent[top];
    return {found.paths.links_to(node).front().from, graph.is_root(top) ? graph.name(top) : "none"};
  }
  void check_held_by(NodeId node, const std::string& name) const { CHECK(roots_of(node) == std::pair(name, name)); }

  NodeId frame(const std::string& function) { return root(function, trace::RootKind::kStack); }
  NodeId library_root(const std::string& name) {
    const NodeId node = root(name);
    snapshot.roots.back().is_library = true;
    return node;
  }
};

}  // namespace

TEST_CASE_METHOD(Holders, "a declared pointer comes before a word, whose path is a guess and shows every block") {
  const NodeId chunk = block("deque storage", 512, kStorage), database = block("Database");
  edge(root("queue"), chunk, kUnknown);
  edge(chunk, database, kUnknown);
  const MemoryGraph guessed = build();
  CHECK(RootPaths(guessed).is_guess(database));
  const std::vector<Link> links = RootPaths(guessed).links_to(database);
  REQUIRE(links.size() == 2);
  CHECK(links[0].is_guess);

  edge(frame("get"), database, kRaw, "this");
  edge(frame("main"), database, kRaw, "benchmark.database");
  check_held_by(database, "main");
  CHECK(!RootPaths(build()).is_guess(database));
}

TEST_CASE_METHOD(Holders, "the program's holder comes before a library's registry") {
  const trace::Strength strength = GENERATE(kRaw, kUnknown);
  const NodeId window = block("Window"), dialog = block("Dialog");
  edge(library_root("all_widgets"), dialog, strength);
  edge(frame("main"), window, strength, "window");
  edge(window, dialog, strength, "dialog");
  check_held_by(dialog, "main");
}

TEST_CASE_METHOD(Holders, "a pointer from a part back to its whole is no holder") {
  const NodeId shelf = block("Shelf"), row = block("Row"), book = block("Book");
  const NodeId pages = block("vector storage", 16, kStorage), page = block("Page");
  edge(root("current_page"), page, kRaw);
  edge(page, book, kRaw, "book");
  edge(root("shelf"), shelf, kRaw);
  edge(shelf, row, kRaw, "row");
  edge(row, book, kRaw, "first");
  edge(book, pages, kStrong, "pages");
  edge(pages, page, kRaw, "[0]");
  check_held_by(book, "shelf");
}

TEST_CASE_METHOD(Holders, "two owners share a block, wherever they are") {
  const NodeId shared = object("Texture", {.strong = 2});
  edge(frame("draw"), shared, kStrong, "texture");
  edge(root("atlas"), shared, kStrong);
  CHECK(roots_of(shared) == std::pair<std::string, std::string>("atlas", "none"));
}

TEST_CASE_METHOD(Scene, "a cycle that a running program points at is self-owned, and a leak only at exit") {
  const NodeId list = block("vector storage", 16, kStorage);
  edge(root("open"), list, kStrong);
  for (int i = 0; i < 3; i++) {
    const NodeId connection = object("Connection", {.strong = 1});
    edge(connection, connection, kStrong, "self");
    edge(connection, block("", 100), kStrong, "buffer");
    edge(i < 2 ? list : root("stack", trace::RootKind::kStack), connection, i < 2 ? kRaw : kUnknown,
         i < 2 ? "[0]" : "");
  }
  CHECK(leaks().cycles.at(0).count == 3);

  snapshot.info.cause = trace::SnapshotCause::kTimer;
  const Leaks running = leaks();
  CHECK(running.cycles.at(0).count == 1);
  CHECK(running.leaked() == Amount{2, 116});
  REQUIRE(running.self_owned.size() == 1);
  CHECK(running.self_owned[0].count == 2);
  CHECK(running.self_owned[0].held == Amount{4, 232});
  CHECK(running.self_owned[0].pointer.from == "open");
}

}  // namespace heapscope::analysis
