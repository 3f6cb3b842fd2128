#include "trace/file/compression.h"

#include <random>

#include "support/catch.h"
#include "trace/codec/quarters.h"
#include "trace/file/column.h"

namespace heapscope::trace {
namespace {

std::string random_varints(size_t count, int fewest_bits, int most_bits, std::mt19937_64& random) {
  Column column;
  for (; count > 0; --count) column.put(random() >> (64 - fewest_bits - random() % (most_bits - fewest_bits + 1)));
  return std::string(column.bytes());
}

TEST_CASE("a column gives back the values on both sides of each power of two") {
  Column column;
  for (int bits = 0; bits < 64; ++bits) {
    column.put((uint64_t{1} << bits) - 1);
    column.put(uint64_t{1} << bits);
  }
  ColumnCursor cursor(column.bytes());
  for (int bits = 0; bits < 64; ++bits) {
    REQUIRE(cursor.get() == (uint64_t{1} << bits) - 1);
    REQUIRE(cursor.get() == uint64_t{1} << bits);
  }
  CHECK(cursor.empty());
}

TEST_CASE("any number of quarters comes back from a fourth of the bytes") {
  std::mt19937 random(2);
  for (std::string values; values.size() < 50; values.push_back(static_cast<char>(random() % 4))) {
    const std::string packed = pack_quarters(values);
    REQUIRE(packed.size() == (values.size() + 3) / 4);
    REQUIRE(unpack_quarters(packed).starts_with(values));
  }
}

TEST_CASE("varints of every length come back from their planes") {
  std::mt19937_64 random(1);
  for (int most_bits = 1; most_bits <= 64; ++most_bits) {
    CAPTURE(most_bits);
    const std::string varints = random_varints(random() % 3000, 1, most_bits, random);
    REQUIRE(expand_planes(compress_in_planes(varints)) == varints);
  }
}

TEST_CASE("random numbers take hardly more than their entropy in planes") {
  std::mt19937_64 random(2);
  constexpr size_t kCount = 100000, kBits = 17;
  const std::string varints = random_varints(kCount, kBits, kBits, random);
  const auto bits_each = [](const std::string& stored) { return 8.0 * static_cast<double>(stored.size()) / kCount; };
  CHECK(bits_each(compress_in_planes(varints)) < kBits + 1.5);
  CHECK(bits_each(compress_column(varints)) > kBits + 2);
}

TEST_CASE("a column of one repeated byte stays within the limit on expansion in both forms") {
  const std::string zeros(8 << 20, '\0');
  CHECK(expand_column(compress_column(zeros)) == zeros);
  CHECK(expand_planes(compress_in_planes(zeros)) == zeros);
}

TEST_CASE("planes that do not fit together are refused") {
  const std::string none = compress_column(""), last = compress_column("\x01"), continued = compress_column("\x81");
  CHECK(expand_planes(continued + continued + last) == "\x81\x81\x01");
  CHECK_THROWS_AS(expand_planes(continued + none + none), Malformed);
  CHECK_THROWS_AS(expand_planes(continued + continued + continued), Malformed);
  CHECK_THROWS_AS(expand_planes(last + last + none), Malformed);
  CHECK_THROWS_AS(expand_planes(last + none + last), Malformed);
  CHECK_THROWS_AS(expand_planes(last + none), Malformed);
}

}  // namespace
}  // namespace heapscope::trace
