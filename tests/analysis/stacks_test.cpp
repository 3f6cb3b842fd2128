#include "output/stacks.h"

#include "analysis/events/refcounts.h"
#include "names/allocator_names.h"
#include "support/catch.h"
#include "support/trace_builder.h"

namespace heapscope::analysis {

TEST_CASE("a program's code is its own, also where its name starts like a runtime's") {
  test::TraceBuilder builder;
  const std::pair<std::string, std::string> innermost_and_responsible[] = {
      {"core::Engine::load", "core::Engine::load"},
      {"core::net::connect|net.cpp:3", "core::net::connect"},
      {"route|route.c:5|/opt/app/libdispatcher.so", "route"},
      {"core::fmt::write", "main"},
      {"alloc::string::String::push|string.rs:9", "main"},
      {"route_job|queue.c:2|/opt/swift/libdispatch.so", "main"}};
  for (const auto& [innermost, responsible] : innermost_and_responsible) {
    const trace::StackId stack = builder.stack({innermost, "main|main.cpp:1"});
    const Calls calls(builder.catalog);
    CHECK(calls.function_name(calls.responsible(stack).function) == responsible);
  }
}

TEST_CASE("the program's own code answers for what libraries and wrappers allocate") {
  test::TraceBuilder builder;
  const std::string start = "__libc_start_main||/lib/x86_64-linux-gnu/libc.so.6",
                    main = "main|/src/app.cpp:40|/home/a/app";
  const std::string walk = "walk(Node*)|/src/tree.cpp:9|/home/a/app";
  const auto own =
      builder.stack({"operator new(unsigned long)||/usr/lib/libstdc++.so.6",
                     "std::vector<int>::resize(unsigned long)|/usr/include/c++/12/bits/stl_vector.h:7|/home/a/app",
                     "Tree::grow()|/src/tree.cpp:14|/home/a/app", walk, walk, walk,
                     "g_main_loop_run||/usr/lib/libglib-2.0.so.0", main, start});
  const auto wrapped = builder.stack({"xmalloc|/src/util.c:3|/home/a/app", main, start});
  const auto installed = builder.stack({"||/usr/lib/libsqlite3.so.0", "sqlite3Malloc||/usr/lib/libsqlite3.so.0",
                                        "||/usr/lib/libsqlite3.so.0", "sqlite3_step||/usr/lib/libsqlite3.so.0",
                                        "||/usr/bin/sqlite3", start});
  const auto stripped = builder.stack({"||/home/a/app", start});
  const Calls calls(builder.catalog);

  using Lines = std::vector<std::string>;
  CHECK(output::stack_lines(calls, own) == Lines{"Tree::grow  tree.cpp:14  via std::vector<…>::resize",
                                                 "walk  tree.cpp:9  (3 deep)  (+1 folded)", "main  app.cpp:40"});
  CHECK(output::stack_lines(calls, own, 1).size() == 1);
  CHECK(output::site_text(calls, wrapped) == "main (app.cpp:40)");
  CHECK(output::stack_lines(calls, wrapped) == Lines{"xmalloc  util.c:3", "main  app.cpp:40"});
  CHECK(output::site_text(calls, installed) == "sqlite3_step (libsqlite3.so.0)");
  CHECK(output::site_text(calls, stripped).starts_with("app+0x"));
  CHECK(output::stack_lines(calls, 0) == Lines{"(no stack)"});
}

TEST_CASE("some names alone tell an allocator wrapper") {
  for (const char* name :
       {"xmalloc", "g_malloc0_n", "PyMem_RawRealloc", "luaM_realloc_", "jv_mem_alloc", "palloc0", "CRYPTO_zalloc",
        "Arena::Allocate", "llvm::BumpPtrAllocatorImpl<…>::AllocateSlow", "clang::Decl::operator new"}) {
    CAPTURE(name);
    CHECK(names::allocator_hint(name) == names::AllocatorHint::kConclusive);
  }
  for (const char* name :
       {"main", "test_malloc_failure", "allocate_session", "duplicate_rows", "item_alloc", "dealloc"}) {
    CAPTURE(name);
    CHECK(names::allocator_hint(name) != names::AllocatorHint::kConclusive);
  }
}

TEST_CASE("other wrappers are told by their many callers") {
  test::TraceBuilder builder;
  const auto called_by = [&](int callers, std::vector<std::string> frames) {
    trace::StackId stack = 0;
    frames.insert(frames.end(), {"", "main"});
    for (int caller = callers; caller > 0; --caller) {
      frames[frames.size() - 2] = "user" + std::to_string(caller);
      stack = builder.stack(frames);
    }
    return stack;
  };
  const std::pair<trace::StackId, std::string> expected[] = {
      {called_by(8, {"pool_alloc", "pool_alloc_large"}), "user1"},
      {called_by(2, {"zmalloc_usable"}), "user1"},
      {called_by(7, {"node_alloc"}), "node_alloc"},
      {called_by(1, {"test_malloc_failure"}), "test_malloc_failure"},
      {called_by(8, {"size_allocate"}), "size_allocate"},
      {called_by(1, {"lay_out_text", "size_allocate"}), "lay_out_text"}};
  const Calls calls(builder.catalog);
  for (const auto& [stack, name] : expected) CHECK(calls.function_name(calls.responsible(stack).function) == name);
}

TEST_CASE("a declared wrapper is passed over with all that it calls") {
  test::TraceBuilder builder;
  const trace::StackId stack =
      builder.stack({"new_slab", "db::Pool<int>::take(unsigned long)", "parse|p.c:7", "main|p.c:20"});
  CHECK(output::stack_lines(Calls(builder.catalog), stack).size() == 4);
  builder.catalog.wrappers = {"other", GENERATE(as<std::string>(), "take", "Pool::t*", "db::Pool*")};
  const Calls calls(builder.catalog);
  CHECK(output::site_text(calls, stack) == "parse (p.c:7)");
  CHECK(output::stack_lines(calls, stack) == std::vector<std::string>{"parse  p.c:7", "main  p.c:20"});
}

TEST_CASE("rows of one site are told apart by a caller") {
  test::TraceBuilder builder;
  const auto row = [&](const std::string& text, const std::string& caller) {
    return std::pair(text, builder.stack({"insert|menu.c:5", "add|menu.c:9", caller, "main|app.c:1"}));
  };
  const std::vector rows{row("insert", "files|app.c:30"), row("other", "tools|app.c:50"),
                         row("insert", "files|app.c:31")};
  CHECK(output::distinguishing_calls(Calls(builder.catalog), rows) ==
        std::vector<std::string>{"files (app.c:30)", "", "files (app.c:31)"});
}

TEST_CASE("a history pairs each release with the retain that is most like it") {
  test::TraceBuilder builder;
  const trace::TypeId type = builder.catalog.intern_type("C", "Page");
  const trace::BlockNumber page = builder.allocate(builder.stack({"make_page", "main"}), 64);
  builder.writer.name(page, type);
  const auto count = [&](const std::vector<std::string>& frames, int32_t change, uint32_t header) {
    builder.writer.count(0, builder.stack(frames), page, change, header);
  };
  count({"cache_add", "main"}, 1, 1);
  count({"show|ui.c:5", "main"}, 1, 2);
  count({"forget_to_release", "main"}, 1, 3);
  count({"show|ui.c:9", "main"}, -1, 4);
  count({"cache_drop", "main"}, -1, 5);
  count({"finish", "main"}, -1, 0);
  const trace::Reader reader(builder.finish());
  const Calls calls(reader.catalog());

  const std::vector<HistoryEntry> entries = histories(reader, calls, {page}).at(0).entries;
  REQUIRE(entries.size() == 7);
  CHECK(entries[4].partner == 2U);
  CHECK(entries[5].partner == 1U);
  CHECK(entries[6].partner == 0U);
  for (size_t index = 0; index < entries.size(); ++index) {
    CHECK(entries[index].unpaired == (index == 3 ? 1U : 0U));
    CHECK(entries[index].unseen == (index == 5 ? 2 : 0));
  }
  CHECK(entries.back().count == 3);
  CHECK(histories(reader, calls, {99}).at(0).entries.empty());

  const CountRanking ranking = rank_counts(reader, {});
  CHECK(ranking.sites.size() == 6);
  REQUIRE(ranking.survivors.size() == 1);
  CHECK(ranking.survivors[0].count == 3);
}

}  // namespace heapscope::analysis
