#include <gtest/gtest.h>

#include <memory>
#include <thread>

struct Page {
  std::shared_ptr<Page> bookmark;
};

// An optimised test ends by jumping here, so that its own function is on no stack.
[[gnu::noinline]] void open_page(bool marked) {
  const auto page = std::make_shared<Page>();
  if (marked) page->bookmark = page;
}

void open_on_a_thread() { std::thread(open_page, true).join(); }

TEST(Reader, Resumes) { open_page(true); }
TEST(Reader, Skims) { open_page(false); }
TEST(Reader, Delegates) { open_on_a_thread(); }

class Shelf_Life : public testing::Test {
  void SetUp() override { open_page(true); }
};
TEST_F(Shelf_Life, Sets_Up) {}

class Writer : public testing::TestWithParam<int> {};
TEST_P(Writer, Revises) {
  for (int page = 0; page < GetParam(); ++page) open_page(true);
}
INSTANTIATE_TEST_SUITE_P(Drafts, Writer, testing::Values(0, 2));

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  open_page(true);
  return status;
}
