#include "analysis/policy/suppressions.h"

#include <absl/strings/str_replace.h>

#include "support/catch.h"
#include "support/error.h"
#include "support/trace_builder.h"

namespace heapscope::analysis {
namespace {

bool list_covers_session(const std::string& list) {
  static test::TraceBuilder builder;
  const trace::StackId stack =
      builder.stack({"__GI___strdup||/lib/libc.so.6", "net::Cache::add(int)|/src/cache.cpp:14|/opt/libnet.so.2",
                     "serve|/src/main.c:8|/opt/app", "main|/src/main.c:20|/opt/app"});
  const trace::TypeId type = builder.catalog.intern_type("C++", "net::Session");
  return Suppressions(parse_suppressions(list, "list")).match(Calls(builder.catalog), stack, type) != nullptr;
}

std::string valgrind_entry(const std::string& frames, const std::string& error = "Memcheck:Leak") {
  return "{\n   a name\n   " + error + "\n" + absl::StrReplaceAll(frames, {{", ", "\n   "}}) + "\n}\n";
}

}  // namespace

TEST_CASE("LeakSanitizer's patterns match functions, files and modules") {
  for (const char* line : {"leak:serve", "leak:^net::Cache", "leak:net::*::add", "leak:cache.cpp$", "leak:libnet.so",
                           "leak:serve(char const*)", "type:Session", "type:net::S*"}) {
    CAPTURE(line);
    CHECK(list_covers_session(line));
  }
  for (const char* line : {"leak:^Cache", "leak:libnet.so$", "leak:server", "leak:serv()", "leak:*(long)", "type:Sess",
                           "# leak:serve", ""}) {
    CAPTURE(line);
    CHECK_FALSE(list_covers_session(line));
  }
}

TEST_CASE("Valgrind's entries match from the allocator outward") {
  for (const char* frames : {"fun:malloc, fun:strdup, fun:_ZN3net5Cache3addEi, fun:serve", "fun:*alloc, ..., fun:main",
                             "..., obj:*/libnet.so*", "..., obj:/opt/libnet.so.2.0.13", "..., obj:/usr/lib/libc.so.*",
                             "match-leak-kinds: definite,possible, fun:calloc, obj:*, src:cache.cpp:14",
                             "..., fun:_ZN3net5Cache3add*", "..., fun:_ZN3net5Ca*, ..., fun:serve"}) {
    CAPTURE(frames);
    CHECK(list_covers_session(valgrind_entry(frames)));
  }
  for (const char* frames :
       {"fun:malloc, fun:serve", "..., fun:main, fun:serve", "..., fun:_ZN3net5Cache3addEl",
        "..., fun:_ZN3net4Cach3add*", "..., src:cache.cpp:15", "..., obj:/opt/libnet.so.3.0", "..., fun:add",
        "match-leak-kinds: reachable, fun:malloc, ...", "fun:*, fun:*, fun:serve"}) {
    CAPTURE(frames);
    CHECK_FALSE(list_covers_session(valgrind_entry(frames)));
  }
  CHECK_FALSE(list_covers_session(valgrind_entry("write(buf), ...", "Memcheck:Param")));
}

TEST_CASE("a list from any editor works like a clean one") {
  for (const char* list :
       {"\xef\xbb\xbfleak:^serve$\r\n", "\n\n \t leak : ^serve$ \t\n\n", "# one\rLeak:^serve$\r",
        "leak:^serve$\xc2\xa0 # why", "{\r\n n\r\n Memcheck:Leak \r\n\r\n ... \r\n fun: serve\r\n }"}) {
    CAPTURE(list);
    CHECK(list_covers_session(list));
  }
}

TEST_CASE("an entry that can hide no leak says why, and a kind of leak is understood or refused") {
  for (const char* kinds : {"Definite", "ALL", "possible , DEFINITE"}) {
    CAPTURE(kinds);
    CHECK(list_covers_session(std::string("{\nn\nMemcheck:Leak\nMatch-Leak-Kinds: ") + kinds + "\n...\nfun:serve\n}"));
  }
  for (const std::string& entry :
       {valgrind_entry("match-leak-kinds: possible, fun:malloc"), valgrind_entry("fun:malloc", "Memcheck:Leek")}) {
    CHECK_FALSE(parse_suppressions(entry, "f").at(0).unusable.empty());
  }
  for (const char* kinds : {"definitely", "definit", ""}) {
    CHECK_THROWS_AS(parse_suppressions(valgrind_entry(std::string("match-leak-kinds: ") + kinds + ", fun:a"), "f"),
                    Error);
  }
}

TEST_CASE("a line that cannot be understood is named") {
  CHECK_THROWS_WITH(
      parse_suppressions("leak:a\r\n\r\nlaek:b\r\n", "known.txt"),
      "known.txt:3: cannot understand 'laek:b'; expected leak:PATTERN, type:NAME or the { of a Valgrind entry");
  CHECK_THROWS_WITH(parse_suppressions("\n{\nname\nMemcheck:Leak\nfun:a\n", "f"), "f:2: this { has no }");
  for (const std::string& list :
       {std::string("leak:"), std::string("l\0e\0", 4), valgrind_entry("malloc"), valgrind_entry("")}) {
    CHECK_THROWS_AS(parse_suppressions(list, "f"), Error);
  }
}

TEST_CASE("of cycles that look alike, only those from a suppressed stack go") {
  test::TraceBuilder builder;
  const trace::TypeId node = builder.catalog.intern_type("C", "Node");
  const trace::StackId plain = builder.stack({"plain"}), known = builder.stack({"known"}),
                       fresh = builder.stack({"fresh"});
  trace::Snapshot snapshot;
  for (const trace::StackId stack : {plain, known, fresh, fresh}) {
    const trace::NodeId id = snapshot.blocks.size();
    snapshot.blocks.push_back(
        {.address = 64 * (id + 1), .size = 10, .number = builder.allocate(stack, 10), .stack = stack, .type = node});
    snapshot.counts.push_back({.node = id, .strong = 1});
    snapshot.first_edge.push_back(id);
    snapshot.edges.push_back({id ^ 1, builder.catalog.intern("peer"), 0, trace::Strength::kStrong});
  }
  snapshot.first_edge.push_back(4);
  builder.add_snapshot(snapshot);
  const trace::Reader reader(builder.finish());

  TraceLeaks leaks = find_leaks(reader);
  Suppressions suppressions(parse_suppressions("leak:unused\nleak:known", "list"));
  suppressions.apply(Calls(reader.catalog()), leaks);
  REQUIRE(leaks.cycles.size() == 1);
  CHECK(leaks.cycles[0].count == 1);
  CHECK(leaks.cycles[0].stack == fresh);
  CHECK(leaks.leaked() == Amount{2, 20});
  CHECK(suppressions.entries()[0].used == Amount{});
  CHECK(suppressions.entries()[1].used == Amount{2, 20});
}

}  // namespace heapscope::analysis
