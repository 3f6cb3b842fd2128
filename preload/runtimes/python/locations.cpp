#include "runtimes/python/locations.h"

#include <algorithm>

#include "runtimes/python/tests.h"

namespace heapscope::preload::python {
namespace {

uint64_t hash_of(std::string_view text, uint64_t hash) {
  hash = mix(hash, text.size());
  for (size_t at = 0; at < text.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, text.data() + at, std::min(sizeof word, text.size() - at));
    hash = mix(hash, word);
  }
  return hash;
}

}  // namespace

Locations::Names Locations::names_of(uintptr_t code) {
  const abi::Layout::Code& at = interpreter.layout.code;
  const std::string_view function = interpreter.text_of(field(code, at.qualified_name), {text_, kLongestName});
  return {function, interpreter.text_of(field(code, at.file), {text_ + function.size(), kLongestPath})};
}

Locations::Location Locations::look_up(uintptr_t code, uintptr_t instruction, RingWriter& ring) {
  const Interpreter::ReadingNames reading;
  if (!reading) return {};
  const abi::Layout::Code& at = interpreter.layout.code;
  Location location = {instruction, code, 0, interpreter.frees_at(code)};
  if (code == 0 || field(code, abi::kObjectType) != interpreter.code_type) return location;
  const intptr_t unit = static_cast<intptr_t>(instruction - (code + at.instructions)) / abi::kCodeUnitBytes;
  if (unit < field<int32_t>(code, at.first_traceable) || unit >= field<intptr_t>(code, abi::kObjectSize))
    return location;

  Function& function = functions_[mix(0, code) % kFunctions];
  if (function.code != code || function.frees != location.frees) {
    constexpr uint64_t kSeed = 0x452821e638d01377;
    const Names names = names_of(code);
    function = {code, hash_of(names.file, hash_of(names.function, kSeed)), location.frees,
                test_method_offset(code, names.function, names.file)};
  }
  const uintptr_t table = field(code, at.line_table);
  const auto line = static_cast<protocol::Word>(
      std::max(0, function.lines.line_of(
                      unit, {reinterpret_cast<const uint8_t*>(table + abi::kBytesData), field(table, abi::kObjectSize)},
                      field<int32_t>(code, at.first_line))));
  location.frame = mix(function.hash, line);
  location.test_method = function.test_method;
  if (std::exchange(sent_[location.frame % kLocations], location.frame) != location.frame) {
    const Names names = names_of(code);
    ring.write(protocol::InterpretedFrame{location.frame, line, names.function.size()},
               {text_, names.function.size() + names.file.size()});
  }
  return location;
}

}  // namespace heapscope::preload::python
