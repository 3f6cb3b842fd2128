#include <random>

#include "readers/blocks/captures.h"
#include "readers/objc/encoding.h"
#include "support/catch.h"
#include "symbols/demangle.h"

namespace heapscope::readers {
namespace {

std::string described(std::string_view encoding) {
  const std::optional<objc::EncodedType> type = objc::decode_type(encoding);
  return type ? type->name + " " + std::to_string(type->size) : "none";
}

TEST_CASE("type encodings give names and sizes") {
  CHECK(described(R"(@"NSString")") == "NSString * 8");
  CHECK(described("^^i") == "int ** 8");
  CHECK(described("[3s]") == "short[3] 6");
  CHECK(described(R"({Pair="flag"c"first"@"second"@"NSArray""tail"c})") == "struct Pair 32");
  CHECK(described(R"({?="wide"b0I1"hash"b4I28})") == "struct 4");
  CHECK(described(R"((Either="small"c"large"[3i]))") == "union Either 12");
  CHECK(described("{Open=i") == "none");
  CHECK(described(std::string(100000, '^') + "i") == "none");
}

TEST_CASE("the size of a struct of any members is a multiple of its alignment") {
  constexpr std::string_view kLetters = "{}()[]=\"@^b19cidD?";
  std::mt19937 random(6);
  int understood = 0;
  for (int round = 0; round < 20000; round++) {
    std::string text = "{S=";
    for (size_t left = random() % 8; left > 0; left--) text += kLetters[random() % kLetters.size()];
    const std::optional<objc::EncodedType> type = objc::decode_type(text + "}");
    if (!type) continue;
    understood++;
    if (type->size % type->alignment != 0) FAIL(text);
  }
  CHECK(understood > 1000);
}

TEST_CASE("a copy helper's name gives the kinds of capture") {
  using blocks::Capture;
  using Captures = std::map<uint64_t, Capture>;
  CHECK(blocks::captures_in_helper_name("__copy_helper_block_ea8_32s40w48rc56b") ==
        Captures{{32, Capture::kStrong}, {40, Capture::kWeak}, {48, Capture::kCell}, {56, Capture::kBlock}});
  CHECK(blocks::captures_in_helper_name("__copy_helper_block_8_32o40c8_ZTS2s548s") == Captures{{32, Capture::kObject}});
  CHECK(blocks::captures_in_helper_name("__copy_helper_block_").empty());
}

TEST_CASE("methods have the names that their authors gave them") {
  CHECK(symbols::demangle("_i_Kettle__pour_into_") == "-[Kettle pour:into:]");
  CHECK(symbols::demangle("_c_Kettle___shared_one") == "+[Kettle _shared_one]");
  CHECK(symbols::demangle("_i_count") == "_i_count");
}

}  // namespace
}  // namespace heapscope::readers
