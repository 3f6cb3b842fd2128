#include "readers/qt/meta_objects.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "platform/common/idioms.h"

namespace heapscope::readers::qt {
namespace {

// A QMetaObject points at its base's, at its strings, and at an array of integers. These are indexes of that.
enum MetaInteger : uint64_t { kRevision, kClassName, kMethodData = 5, kSignalCount = 13 };
constexpr uint64_t kStringsSlot = 8, kIntegersSlot = 16;

}  // namespace

// Qt 5 has an array of QByteArrayData, and Qt 6 one of offsets and lengths.
std::string MetaObjects::text(uint64_t meta_object, uint64_t index) {
  constexpr uint64_t kArrayDataSize = 24, kOffsetSlot = 16, kLongestName = 1024;
  const uint64_t strings = word_at(heap_, meta_object + kStringsSlot), entry = strings + index * kArrayDataSize;
  const uint64_t address = version_ == 5 ? entry + word_at(heap_, entry + kOffsetSlot)
                                         : strings + half_word_at(heap_, strings + index * kWordSize);
  std::string name = heap_.module_at(address) != nullptr ? heap_.read_string(address, kLongestName) : "";
  const auto is_of_name = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_' || letter == ':'; };
  return std::ranges::all_of(name, is_of_name) ? name : "";
}

MetaObjects::Class MetaObjects::read_class(uint64_t meta_object) {
  constexpr size_t kDeepestBase = 64, kMostSignals = 4096;
  constexpr uint64_t kFirstRevision = 7, kRevisionOfQt6 = 9, kLastRevision = 99;
  std::vector<uint64_t> chain;
  for (; heap_.module_at(meta_object) && chain.size() < kDeepestBase; meta_object = word_at(heap_, meta_object)) {
    chain.insert(chain.begin(), meta_object);
  }
  Class found;
  for (const uint64_t each : chain) {
    const auto integer = [&, integers = word_at(heap_, each + kIntegersSlot)](uint64_t index) {
      return half_word_at(heap_, integers + index * sizeof(uint32_t));
    };
    const uint64_t revision = integer(kRevision), signal_count = integer(kSignalCount);
    if (revision < kFirstRevision || revision > kLastRevision || signal_count > kMostSignals) return {};
    found.name = text(each, integer(kClassName));
    if (each == chain.front() && found.name != "QObject") return {};
    // The signals are the first methods, and each method starts with its name.
    const uint64_t method_size = revision >= kRevisionOfQt6 ? 6 : 5;
    for (uint64_t index = 0; index < signal_count; ++index) {
      found.signal_names.push_back(text(each, integer(integer(kMethodData) + index * method_size)));
    }
  }
  return found;
}

// metaObject() is the first virtual function. moc's has one address in it, which a library may load from its table.
const MetaObjects::Class& MetaObjects::of_object(uint64_t address) {
  const uint64_t function = word_at(heap_, word_at(heap_, address));
  const auto [entry, is_new] = classes_.try_emplace(function);
  std::array<uint8_t, 128> code;  // leaves room for a build without optimisation
  if (!is_new || !heap_.module_at(function) || !heap_.read(function, std::as_writable_bytes(std::span(code)))) {
    return entry->second;
  }
  for (const platform::LoadedAddress loaded : platform::addresses_loaded_by(code, function)) {
    entry->second = read_class(loaded.is_slot ? word_at(heap_, loaded.address) : loaded.address);
    if (!entry->second.name.empty()) break;
  }
  return entry->second;
}

}  // namespace heapscope::readers::qt
