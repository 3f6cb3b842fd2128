#include "analysis/events/test_finder.h"

#include <random>
#include <set>

#include "analysis/policy/known_findings.h"
#include "names/test_functions.h"
#include "support/catch.h"
#include "support/trace_builder.h"

namespace heapscope::analysis {

TEST_CASE("a block goes to the test on its stack, or else to the only one that runs") {
  std::mt19937 random(GENERATE(range(1U, 21U)));
  test::TraceBuilder builder;
  std::set<int> running, begun;
  std::vector<trace::Block> blocks;
  std::vector<Test> expected;
  const auto name_of = [](int test) { return "Suite.test" + std::to_string(test); };
  for (int step = 0; step < 200; ++step) {
    const int test = static_cast<int>(random() % 4);
    const auto kind = random() % 4;
    if (kind == 0) {
      const bool begins = running.erase(test) == 0;
      if (begins) running.insert(test);
      begun.insert(test);
      builder.catalog.test_edges.push_back({0, name_of(test), begins, builder.writer.next_block()});
      continue;
    }
    const std::string body = name_of(test) + "()";
    const trace::StackId stack = builder.stack({"make", kind == 1   ? "work"
                                                        : kind == 2 ? body
                                                                    : "closure #1 in " + body});
    blocks.push_back({.number = builder.allocate(stack, 8), .stack = stack});
    if ((kind == 2 && running.contains(test)) || (kind == 3 && begun.contains(test))) {
      expected.push_back({Test::Kind::kNamed, name_of(test)});
    } else if (running.size() == 1) {
      expected.push_back({Test::Kind::kNamed, name_of(*running.begin())});
    } else {
      expected.push_back({running.empty() ? Test::Kind::kNone : Test::Kind::kOneOfSeveral});
    }
  }

  const trace::Reader reader(builder.finish());
  TestFinder finder(reader);
  std::vector<const trace::Block*> asked;
  asked.reserve(blocks.size());
  for (const trace::Block& block : blocks) asked.push_back(&block);
  std::vector<Test> found;
  for (const TestId id : finder.tests_of(0, asked)) found.push_back(finder.test(id));
  CHECK((found == expected));
}

TEST_CASE("every form of GoogleTest's names has the key of its function") {
  const std::string name = GENERATE("Shelf.Holds", "Sizes/Shelf.Holds/2", "Shelf/0.Holds", "My/Shelf/int.Holds");
  const std::string function = GENERATE("app::Shelf_Holds_Test::TestBody()", "Shelf_Holds_Test<int>::TestBody()");
  CHECK(names::test_keys_of_function(function) == std::vector{names::key_of_test(name)});
}

TEST_CASE("what a system library makes once is known, unless the program made it or called for it") {
  test::TraceBuilder builder;
  const std::string driver = "init|a.c:1|/usr/lib/dri/swrast_dri.so", once = "__pthread_once_slow|a.c:1|/lib/libc.so.6";
  const std::string own = "main|main.c:1|/home/app";
  const trace::StackId known = builder.stack({driver, once, own});
  const std::vector<trace::StackId> others = {builder.stack({driver, own}), builder.stack({own, once, own}),
                                              builder.stack({driver, own, once, own})};
  const Calls calls(builder.catalog);
  CHECK_FALSE(known_reason(calls, known, 0).empty());
  for (const trace::StackId stack : others) CHECK(known_reason(calls, stack, 0).empty());
}

}  // namespace heapscope::analysis
