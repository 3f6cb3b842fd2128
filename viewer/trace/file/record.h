#pragma once

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "trace/file/format.h"

// Structs as Protocol Buffers messages. A struct takes part through one function that serves both directions:
//
//   void fields(Is<Module> auto& module, auto&& field) {
//     field(1, module.path);
//     field(2, module.build_id);
//   }
//
// A member is a number, a string, such a struct, a vector of those, or an enum with a `last_value` function.
// A reader passes over numbers that it does not know.
namespace heapscope::trace {

template <typename Given, typename Wanted>
concept Is = std::same_as<std::remove_const_t<Given>, Wanted>;

template <typename Value>
concept Repeated = std::same_as<Value, std::vector<typename Value::value_type>>;

template <typename Value>
void write_field(protozero::pbf_writer& out, uint32_t number, const Value& value) {
  if constexpr (std::is_scalar_v<Value>) {
    out.add_uint64(number, static_cast<uint64_t>(value));
  } else if constexpr (std::same_as<Value, std::string>) {
    out.add_string(number, value);
  } else if constexpr (Repeated<Value>) {
    for (const auto& element : value) write_field(out, number, element);
  } else {
    protozero::pbf_writer inner(out, number);
    fields(value, [&](uint32_t inner_number, const auto& member) { write_field(inner, inner_number, member); });
  }
}

template <typename Record>
std::string write_record(const Record& record) {
  std::string bytes;
  protozero::pbf_writer out(bytes);
  fields(record, [&](uint32_t number, const auto& member) { write_field(out, number, member); });
  return bytes;
}

// A value from a later release reads as the enumeration's last, unless it has an `other_value` function of its own.
// Where the last is `kOther`, which no recorder writes, new values go just before it.
template <typename Enum>
constexpr Enum other_value(Enum value) {
  return last_value(value);
}

template <typename Enum>
Enum open_enum(uint64_t number) {
  return number <= static_cast<uint64_t>(last_value(Enum{})) ? static_cast<Enum>(number) : other_value(Enum{});
}

inline std::string_view read_bytes(protozero::pbf_reader& in) {
  require(in.wire_type() == protozero::pbf_wire_type::length_delimited, "a field of the wrong type");
  const protozero::data_view bytes = in.get_view();
  return {bytes.data(), bytes.size()};
}

template <typename Record>
Record read_record(std::string_view bytes);

template <typename Value>
void read_field(protozero::pbf_reader& in, Value& value) {
  if constexpr (std::is_scalar_v<Value>) {
    require(in.wire_type() == protozero::pbf_wire_type::varint, "a field of the wrong type");
    if constexpr (std::is_enum_v<Value>) {
      value = open_enum<Value>(in.get_uint64());
    } else {
      value = static_cast<Value>(in.get_uint64());
    }
  } else if constexpr (std::same_as<Value, std::string>) {
    value = read_bytes(in);
  } else if constexpr (Repeated<Value>) {
    read_field(in, value.emplace_back());
  } else {
    value = read_record<Value>(read_bytes(in));
  }
}

template <typename Record>
Record read_record(std::string_view bytes) {
  Record record{};
  for (protozero::pbf_reader in(bytes.data(), bytes.size()); in.next();) {
    bool known = false;
    fields(record, [&, wanted = in.tag()](uint32_t number, auto& member) {
      if (number != wanted) return;
      read_field(in, member);
      known = true;
    });
    if (!known) in.skip();
  }
  return record;
}

// An entry of a table with its id. It replaces an earlier one with that id.
template <typename Entry>
struct Numbered {
  uint32_t id = 0;
  Entry entry;
};

template <typename Record>
requires Is<Record, Numbered<decltype(Record::entry)>>
void fields(Record& numbered, auto&& field) {
  field(1, numbered.id);
  field(2, numbered.entry);
}

}  // namespace heapscope::trace
